"""For how much of a recording's time an extractor had something to measure, and when.

The recording is sampled at fixed instants. An instant is due if it lies in the span and the subject's turns, and
measured if both the signal and the series have a value there.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cuefuse._extraction.amounts import own_cells
from cuefuse._extraction.cutting import OVERHANG, WINDOW_FILL, Excerpt
from cuefuse._study.rates import JITTER, usual_rate
from cuefuse.features import Features
from cuefuse.signals import Text, Turns, Waveform
from cuefuse.signals.timed import GAP_SECONDS, GAP_STEPS, extent

# A strip has this many cells, each of so many instants. A share is then right to about 0.01.
CELLS, INSTANTS_PER_CELL = 100, 24
# In a strip, the cell in which nothing was due. Any other is a digit, from 0 for unmeasured to 9 for measured.
NOT_DUE = " "
# Steps up to this many seconds apart have no gap between them, as when a sensor sends its rows in packets.
MAX_BRIDGED_SECONDS = 0.11
# The shortest step is taken for a camera's from this many seconds, if the steps up to so many of it are multiples.
MIN_TICK, MAX_TICKS = 0.005, 5
# Sound is judged in frames of this many seconds. One is silence if it is this many dB below the loud percentile.
FRAME_SECONDS, SILENCE_DB, LOUD_PERCENTILE = 0.05, 20, 95

_COUNT = CELLS * INSTANTS_PER_CELL
# From 0 to 1. Each is shifted by another multiple of the golden ratio, so that they keep step with no frame rate.
_INSTANTS = (np.arange(_COUNT) + (np.arange(1, _COUNT + 1) * (math.sqrt(5) - 1) / 2) % 1) / _COUNT


class Coverage(NamedTuple):
    """How much of a recording's time was measured.

    Attributes:
        share: Of the time that was due, from 0 to 1.
        strip: `CELLS` characters from `start` to `stop`, as `NOT_DUE` describes. It is empty without a clock.
        start: Seconds on the clock of the file.
        cells: How full the measured steps of the series are, from 0 to 1.
    """

    share: float
    strip: str = ""
    start: float = 0.0
    stop: float = 0.0
    cells: float = 1.0


def coverage(
    signal: Any,
    selection: Excerpt,
    pieces: Mapping[int, Any],
    found: Mapping[int, Features],
    filmed: tuple[float, float] | None = None,
) -> Coverage | None:
    """Work out when a recording was measured.

    Args:
        signal: The recording's span of the signal.
        pieces: By its number, the signal of each window that was cut.
        found: The features of those in which the extractor found anything.
        filmed: When the video begins and ends of which the signal was made, if that is known.

    Returns:
        None where nothing tells, as for a text or a table's single row.
    """
    limits = extent(signal)
    series = [features for features in found.values() if features.frames is not None]
    # A sound's features are undefined by their nature at times, as pitch is in a hiss.
    cells = 1.0 if isinstance(signal, Waveform) else _filled_cells(series)
    # The time between words or turns is silence, so their rows count and not their seconds.
    spoken = isinstance(signal, Text | Turns)
    if spoken or not limits or limits[0] >= limits[1] or any(features.times is None for features in series):
        rows = [_filled_rows(features) for features in series]
        return Coverage(float(np.concatenate(rows).mean()), cells=cells) if sum(map(len, rows)) else None

    start, stop = _widened(limits, selection, filmed)
    instants = start + _INSTANTS * (stop - start)
    due = np.ones(_COUNT, bool) if selection.segments is None else _within(instants, selection.segments)
    measured = np.zeros(_COUNT, bool)
    for number, features in found.items():
        begins, ends = extent(pieces[number]) or limits
        inside = slice(*np.searchsorted(instants, [begins, ends]))
        measured[inside] = _measured(instants[inside], pieces[number], features, begins, ends)
    if selection.window:
        due &= measured | _in_full_window(instants, (start, stop), selection)
    if isinstance(signal, Waveform) and (due & ~measured).any():
        due &= measured | _sounding(instants, signal, due)
    if not due.any():
        return None
    return Coverage(float(measured[due].mean()), _strip(due, measured), start, stop, cells)


def _widened(
    limits: tuple[float, float], selection: Excerpt, filmed: tuple[float, float] | None
) -> tuple[float, float]:
    """A signal that leaves out unseen steps may begin later than its span or its video, or end sooner."""
    start, stop = limits
    first, last = filmed or (-math.inf, math.inf)
    first, last = max(first, selection.start), min(last, selection.stop)
    if -math.inf < first < start - OVERHANG:
        start = first
    if stop + OVERHANG < last < math.inf:
        stop = last
    return start, stop


def _within(instants: np.ndarray, spans: Any) -> np.ndarray:
    return np.searchsorted(np.ravel(spans), instants, side="right") % 2 == 1


def _in_full_window(instants: np.ndarray, limits: tuple[float, float], selection: Excerpt) -> np.ndarray:
    """Which instants lie in a window that is long enough to be cut. The stub at a turn's end is no fault."""
    assert selection.window
    spans = np.clip(selection.segments or [limits], *limits)
    lengths = spans[:, 1] - spans[:, 0]
    elapsed = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()]).ravel()
    starts = selection.origin + (instants - selection.origin) // selection.window * selection.window
    before, after = np.interp([starts, starts + selection.window], spans.ravel(), elapsed)
    return np.asarray(after - before >= WINDOW_FILL * selection.window)


def _filled_rows(features: Features) -> np.ndarray:
    assert features.frames is not None
    return np.asarray(~np.isnan(features.frames).all(axis=1))


def _filled_cells(series: list[Features]) -> float:
    """The share of cells with a value. Empty rows count as lost time instead, and empty columns as lost summaries."""
    filled = possible = 0
    for features in series:
        assert features.frames is not None
        known = ~np.isnan(features.frames)
        filled += int(known.sum())
        possible += int(known.any(axis=1).sum() * known.any(axis=0).sum())
    return filled / possible if possible else 1.0


def _measured(instants: np.ndarray, piece: Any, features: Features, begins: float, ends: float) -> np.ndarray:
    """Which instants of one window have a value, in its series and in its signal.

    The signal counts too, since a series may hold zeros where nobody was seen, or bridge the gap.
    """
    measured = np.ones(len(instants), bool)
    if features.frames is not None and features.times is not None:
        measured &= _covered(instants, features.times, _filled_rows(features), begins, ends)
    empty = None if isinstance(piece, Waveform) else own_cells(piece, features)
    if empty is not None and empty.size and hasattr(piece, "times"):
        filled = np.asarray(~empty.reshape(len(empty), -1).all(axis=1))
        measured &= _covered(instants, piece.times, filled, begins, ends)
    return measured


def _covered(instants: np.ndarray, times: np.ndarray, filled: np.ndarray, begins: float, ends: float) -> np.ndarray:
    """Which instants lie in a `filled` step. A step lasts until the next, unless there is a gap between them."""
    if not filled.any():
        return np.zeros(len(instants), bool)
    # Rows that share a time, as of several faces, are one step.
    times, step_of_row = np.unique(times, return_inverse=True)
    filled = np.bincount(step_of_row, filled) > 0
    usual = _usual_step(times)
    longest = max(GAP_STEPS * usual, MAX_BRIDGED_SECONDS)
    lengths = np.diff(times, append=max(ends, times[-1]))
    stops = times + np.where(lengths > longest, usual, lengths)
    latest = np.maximum(np.searchsorted(times, instants, side="right") - 1, 0)
    begun = (instants >= times[0]) | (times[0] - begins <= longest)
    return np.asarray(filled[latest] & begun & (instants < stops[latest]))


def _usual_step(times: np.ndarray) -> float:
    """The seconds of one step, however many were left out. It is infinite for irregular events, which have no gaps."""
    steps = np.diff(times)
    if not len(steps):
        return math.inf
    tick = float(steps[steps < (1 + JITTER) * steps.min()].mean())
    ticks = steps[steps <= MAX_TICKS * tick] / tick
    if MIN_TICK <= tick <= GAP_SECONDS and np.abs(ticks - ticks.round()).max() < JITTER / 2:
        return tick
    rate = usual_rate([times])
    return 1 / rate if rate else math.inf


def frame_powers(sound: Waveform, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """The time at which each frame of so many `seconds` begins, and its mean power."""
    size = max(round(seconds * sound.rate), 1)
    powers = []
    for block in sound.even_blocks(size * CELLS):
        firsts = np.arange(0, len(block), size)
        powers.append(np.add.reduceat(np.square(block), firsts) / np.diff(firsts, append=len(block)))
    joined = np.concatenate(powers)
    return sound.clock(np.arange(len(joined)) * size / sound.rate), joined


def _sounding(instants: np.ndarray, sound: Waveform, due: np.ndarray) -> np.ndarray:
    times, powers = frame_powers(sound, FRAME_SECONDS)
    power = powers[np.maximum(np.searchsorted(times, instants, side="right") - 1, 0)]
    audible = power[due & (power > 0)]
    floor = np.percentile(audible, LOUD_PERCENTILE) * 10 ** (-SILENCE_DB / 10) if len(audible) else 0
    return np.asarray(power > floor)


def _strip(due: np.ndarray, measured: np.ndarray) -> str:
    wanted, got = (mask.reshape(CELLS, -1).sum(axis=1).tolist() for mask in (due, due & measured))
    return "".join(str(round(9 * some / each)) if each else NOT_DUE for some, each in zip(got, wanted, strict=True))
