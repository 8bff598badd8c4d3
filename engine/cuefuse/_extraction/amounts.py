"""How much input a lane had for a recording. No classifier sees these numbers; the evaluation audits them."""

import math
import re
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from cuefuse.features import Features
from cuefuse.signals import Skeleton, Table, Text, Waveform
from cuefuse.signals.scripts import UNSPACED
from cuefuse.signals.timed import covered, extent

_BETWEEN_WORDS = '\\s.,;:!?"()/|\u3001\u3002\uff01\uff0c\uff1f'
_WORD = re.compile(f"[{UNSPACED}]|[^{UNSPACED}{_BETWEEN_WORDS}]+")
# The spectrum is judged in bands of this many Hz, up to where a resampler to 16 kHz begins to cut.
BAND_HZ, MAX_BANDWIDTH_HZ = 250, 7500
# A cliff is a fall of this many dB within two bands, with no return. Speech falls by about 6 dB an octave.
CLIFF_DB = 25
# Frames of this many seconds are taken from the first so many seconds of sound.
FRAME_SECONDS, SPECTRUM_SECONDS = 0.032, 5


def amounts(pieces: Sequence[Any], features: Sequence[Features]) -> dict[str, float]:
    """Count one recording's input to one extractor, in each unit that its kind of signal has.

    Args:
        pieces: The signal of each window, within the recording's span and segments.
        features: What the extractor gave, for the windows in which it found anything.

    Returns:
        Some of these keys.
        `seconds`: without gaps.
        `words`: in a script without spaces, each character counts as one.
        `rows`, `frames`: of a table or another signal without a clock, and of one with a clock.
        `tracked`: the share of rows or frames that hold any value, from 0 to 1.
        `filled`: the share of their cells, such as joints or columns, that hold one.
        `categories`: the cells of text that are filled in, per row of a table.
        `level`: a sound's mean power, in dB below full scale.
        `bandwidth`: the kHz at which a sound's spectrum falls off a cliff, as after a telephone or a codec.
    """
    first, found = pieces[0], {}
    timed = extent(first) is not None
    if timed:
        found["seconds"] = float(sum(covered(piece) for piece in pieces))
    if isinstance(first, Text):
        return found | {"words": float(sum(len(_WORD.findall(piece.text)) for piece in pieces))}
    # A window in which the extractor found nothing counts as lost.
    kept = len(features) / len(pieces)
    if isinstance(first, Waveform):
        return found | {"tracked": kept} | _level(pieces) | _bandwidth(pieces[0])

    steps = sum(map(_steps, pieces)) or sum(len(each.frames) for each in features if each.frames is not None)
    if steps:
        found["frames" if timed and not isinstance(first, Table) else "rows"] = float(steps)
    tracked, filled = _shares([own_cells(piece, features[0]) for piece in pieces])
    # A skeleton shows all that was lost. What else its features lack, such as steps of a sitter, is behaviour.
    if not isinstance(first, Skeleton):
        measured = _shares([_measured_cells(each) for each in features])
        tracked, filled = min(tracked, kept * measured[0]), min(filled, kept * measured[1])
    if isinstance(first, Table):
        found["categories"] = _categories(pieces, features)
    return found | {"tracked": tracked, "filled": filled}


def _steps(signal: Any) -> int:
    if isinstance(signal, Table):
        return len(signal.data)
    steps = signal if isinstance(signal, Sized) else getattr(signal, "times", None)
    return len(steps) if isinstance(steps, Sized) else 0


def _level(sounds: Sequence[Waveform]) -> dict[str, float]:
    energy = sum(float(block @ block) for sound in sounds for block in sound.blocks())
    return {"level": 10 * math.log10(energy / sum(map(len, sounds)))} if energy else {}


def _bandwidth(sound: Waveform) -> dict[str, float]:
    width = max(round(FRAME_SECONDS * sound.rate), 1)
    samples = next(sound.even_blocks(round(SPECTRUM_SECONDS * sound.rate) + 1), np.empty(0))
    frames = samples[: len(samples) // width * width].reshape(-1, width)
    if not frames.any():
        return {}
    power = np.square(np.abs(np.fft.rfft(frames * np.blackman(width).astype(np.float32)))).sum(axis=0)
    bands = np.bincount((np.fft.rfftfreq(width, 1 / sound.rate) // BAND_HZ).astype(int), power)
    loudest_above = np.maximum.accumulate(bands[::-1])[::-1]
    cliffs = np.flatnonzero(loudest_above[2:] * 10 ** (CLIFF_DB / 10) < loudest_above[:-2])
    hertz = BAND_HZ * (cliffs[-1] + 1) if len(cliffs) else sound.rate / 2
    return {"bandwidth": min(float(hertz), MAX_BANDWIDTH_HZ) / 1000}


def own_cells(signal: Any, features: Features) -> np.ndarray | None:
    """Steps × cells: which are empty in the largest array that the signal has per step."""
    if isinstance(signal, Table):
        # Features that are the table's own columns show the empty cells of just those that the lane uses.
        name = next(iter(features.columns or features.summary or features.counts), "")
        return None if name.partition("=")[0] in signal.data.columns else signal.data.isna().to_numpy()
    steps = _steps(signal)
    arrays = [
        value
        for name, value in getattr(signal, "__dict__", {}).items()
        if name != "times" and isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.shape[:1] == (steps,)
    ]
    return np.isnan(max(arrays, key=np.size)) if arrays else None


def _measured_cells(features: Features) -> np.ndarray:
    """Steps × columns: which are empty in the series, or without one in the summary."""
    return np.isnan([list(features.summary.values())] if features.frames is None else features.frames)


def _shares(empty: Sequence[np.ndarray | None]) -> tuple[float, float]:
    """The share of steps with any value and of cells with one, over all windows. Without cells, nothing is lost."""
    masks = [mask.reshape(len(mask), -1) for mask in empty if mask is not None and mask.size]
    if not any(mask.any() for mask in masks):
        return 1.0, 1.0
    lost_steps = sum(np.count_nonzero(mask.all(axis=1)) for mask in masks) / sum(map(len, masks))
    lost_cells = sum(map(np.count_nonzero, masks)) / sum(mask.size for mask in masks)
    return float(1 - lost_steps), float(1 - lost_cells)


def _categories(tables: Sequence[Table], features: Sequence[Features]) -> float:
    """Filled cells per row, in the columns whose values are counted as `column=value`."""
    used = {name.partition("=")[0] for each in features for name, count in each.counts.items() if count > 0}
    columns = [column for column in tables[0].data.columns.tolist() if str(column).strip() in used] if used else []
    rows = sum(len(table.data) for table in tables)
    if not columns or rows <= 1:
        return float(len(columns))
    cells = (table.data[column].to_numpy(object, na_value="") for table in tables for column in columns)
    return sum(int(np.count_nonzero(part != "")) for part in cells) / rows
