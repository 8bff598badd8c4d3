"""The slow (tonic) level of skin conductance, and the quick responses on top of it."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.ndimage import gaussian_filter1d, grey_opening
from scipy.signal import find_peaks

import cuefuse
from cuefuse.contracts import Extractor
from cuefuse.signals.timed import step
from cuefuse_skin_conductance.conductance import SkinConductance

# Below this many microsiemens the electrodes are taken to be off the skin.
CONTACT = 0.05
# Seconds. A response takes one to three to rise, so this smoothing removes noise and leaves the response.
SMOOTHING = 0.25
# Seconds before a peak from which its rise is measured, at most.
LONGEST_RISE = 4.0
# Seconds within which a response has mostly died away. Whatever lasts longer is tonic.
RECOVERY = 20.0


def stretches(signal: SkinConductance, interval: float) -> list[np.ndarray]:
    """The runs of samples with contact. Between two runs the level may jump, and that is no response."""
    worn = np.isfinite(signal.microsiemens) & (signal.microsiemens >= CONTACT)
    breaks = np.flatnonzero(np.diff(signal.times[worn]) > 1.5 * interval) + 1
    return [run for run in np.split(signal.microsiemens[worn], breaks) if len(run) * interval >= LONGEST_RISE]


def tonic(values: np.ndarray, interval: float) -> np.ndarray:
    """The level under the responses, for microsiemens that are `interval` seconds apart."""
    return grey_opening(values, max(round(RECOVERY / interval), 1), mode="nearest")


def rises(values: np.ndarray, interval: float) -> np.ndarray:
    """Each peak's microsiemens above the trough before it."""
    peaks = find_peaks(values)[0]
    troughs = np.append(0, find_peaks(-values)[0])
    preceding = troughs[np.searchsorted(troughs, peaks) - 1]
    onsets = np.maximum(preceding, peaks - round(LONGEST_RISE / interval))
    return values[peaks] - values[onsets]


class Arousal(Extractor[SkinConductance]):
    """Tonic level, and the rate and size of responses that rise by `threshold` microsiemens or more."""

    reads = SkinConductance

    def __init__(self, threshold: Annotated[float, Field(gt=0)] = 0.05) -> None:
        self.threshold = threshold

    def extract(self, signal: SkinConductance) -> cuefuse.Features:
        interval = step(signal.times)
        runs = [gaussian_filter1d(run, SMOOTHING / interval, mode="nearest") for run in stretches(signal, interval)]
        if not runs:
            raise cuefuse.NoSignal(f"the sensor never touches the skin for {LONGEST_RISE:g} s")
        level = np.concatenate([tonic(run, interval) for run in runs])
        amplitudes = np.concatenate([rises(run, interval) for run in runs])
        amplitudes = amplitudes[amplitudes >= self.threshold]
        return cuefuse.Features(
            summary={
                "tonic_level": float(np.median(level)),
                "responses_per_minute": 60 * len(amplitudes) / (len(level) * interval),
                # Without a response there is no amplitude, which is not an amplitude of zero.
                "response_amplitude": amplitudes.mean() if len(amplitudes) else np.nan,
            }
        )
