"""Points as a sheet or an array holds them, and the words by which files name their parts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse_mocap.readers.placement import Axis

TIME = re.compile(r"(?:# ?)?(?:time|time[ _]?stamp|t|seconds)[ _]?[(\[]?(s|secs?|seconds|ms|)[)\]]?", re.I)
FRAME = re.compile(r"frame[ _]?(#|index|idx|number|num|no|id)?", re.I)
CONFIDENCE = "visibility|confidence|likelihood|score|conf|vis"
# What files call their frames a second, as `name_key` spells it. A take may be exported at another rate than it had.
RATES = ("exportframerate", "framerate", "frameratehz", "fps", "frequency", "samplerate", "rate", "captureframerate")


@dataclass
class Points:
    """A file's numbers, with what it says about them.

    Attributes:
        values: Frames × points × (x, y, z, [confidence]) where the file tells its points apart. Otherwise its bare
            numbers, with two or three axes.
        names: The points' names, if any.
        times: Seconds from the first frame, if it has them.
        frames: Frame numbers from zero, if it has them.
        rate: The frames a second that it states.
        unit: The unit of length that it states.
        up: The axis that usually points up in such files.
        fixed_up: Whether the format leaves no doubt of that.
    """

    values: np.ndarray
    names: list[str] = field(default_factory=list)
    times: np.ndarray | None = None
    frames: np.ndarray | None = None
    rate: float | None = None
    unit: str = ""
    up: Axis = "y"
    fixed_up: bool = False


def stated_rate(numbers: Mapping[str, float | None]) -> float | None:
    """The frames a second among a file's settings, whose names are as `name_key` spells them."""
    return next(filter(None, map(numbers.get, RATES)), None)


def ticks_per_second(heading: re.Match[str]) -> int:
    """How many units of a time column make a second, from the match of `TIME` on its heading."""
    return 1000 if heading[1].lower() == "ms" else 1


def from_zero(values: np.ndarray, column: str) -> np.ndarray:
    """Times or frame numbers, counted from the first. Raises `InputError`, naming `column`, unless they rise."""
    wrong = ~np.isfinite(values)
    wrong[1:] |= values[1:] <= values[:-1]
    if wrong.any():
        raise InputError(
            f"the column '{column}' is empty or does not go up in data row {listing(np.flatnonzero(wrong) + 1)}. "
            "Keep one row for each frame, in order, and one person to a file."
        )
    return values - values[:1]
