"""Where the marks of an explanation's charts go. Places are percentages of a chart's width."""

import math
from typing import NamedTuple

import numpy as np

from cuefuse._report.explanation_media import Track

# Seconds between a time line's ticks, in steps that a clock makes round.
TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
MAX_TICKS = 10
# A tick beyond this place has no room for its label.
LAST_TICK = 92
# Columns of the sound's outline: about one for every two pixels.
OUTLINE_COLUMNS = 450


class Axis(NamedTuple):
    """A time line from `first` to `last` seconds, on the recording's clock."""

    first: float
    last: float

    def place(self, seconds: float) -> float:
        """The place of a time."""
        return round(100 * (seconds - self.first) / (self.last - self.first), 3)

    def ticks(self) -> list[float]:
        """Round times to label, in seconds."""
        least = (self.last - self.first) / MAX_TICKS
        step = next((step for step in TICK_STEPS if step >= least), 3600 * math.ceil(least / 3600))
        times = step * np.arange(math.ceil(self.first / step), math.floor(self.last / step) + 1)
        return [time for time in times.tolist() if self.place(time) <= LAST_TICK]


def clock(seconds: float, tenths: bool = False) -> str:
    """A time as a player shows it: "0:02.5", or "1:00:00". A tenth that is zero is shown only with `tenths`."""
    minutes, rest = divmod(round(abs(seconds) * 10), 600)
    hours, minutes = divmod(minutes, 60)
    sign = "−" if round(seconds, 1) < 0 else ""
    text = f"{sign}{hours}:{minutes:02}" if hours else f"{sign}{minutes}"
    text += f":{rest / 10:04.1f}"
    return text if tenths else text.removesuffix(".0")


def outline(sound: Track, axis: Axis) -> str:
    """The sound's peaks as the points of an SVG polygon, which is 100 wide and reaches from -1 to 1."""
    edges = np.linspace(axis.first, axis.last, OUTLINE_COLUMNS + 1) - sound.offset
    peaks = np.zeros(OUTLINE_COLUMNS)
    for column in range(OUTLINE_COLUMNS):
        peaks[column] = np.abs(sound.signal.cut(edges[column], edges[column + 1]).samples).max(initial=0)
    heights = peaks / (peaks.max() or 1)
    places = np.linspace(0, 100, OUTLINE_COLUMNS)
    around = zip([*places, *places[::-1]], [*heights, *-heights[::-1]], strict=True)
    return " ".join(f"{place:.2f},{height:.2f}" for place, height in around)


def range_places(value: float, low: float, median: float, high: float) -> dict[str, float] | None:
    """The places of a value and of its training range, by those names, or None if the range is not known.

    The range takes the middle half of the chart, unless the value lies so far out that it must make room.
    """
    if not np.isfinite([low, median, high]).all():
        return None
    points = {"low": low, "median": median, "high": high} | ({"value": value} if np.isfinite(value) else {})
    margin = (high - low) / 2
    left, right = min(low - margin, *points.values()), max(high + margin, *points.values())
    if left == right:
        return dict.fromkeys(points, 50.0)
    return {name: round(100 * (point - left) / (right - left), 1) for name, point in points.items()}
