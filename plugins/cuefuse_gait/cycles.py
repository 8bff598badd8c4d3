"""Gait cycles, from the way in which the feet pass each other. Lengths are in statures."""

from collections.abc import Iterator
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from cuefuse.geometry import length
from cuefuse.signals.timed import runs
from cuefuse_gait.series import smoothed

# Seconds: from a sprint's cycle to that of a very slow walk, at 35 steps a minute.
MIN_CYCLE, MAX_CYCLE = 0.5, 3.5
# Seconds of smoothing, which takes out a tracker's jitter and leaves 90% of the shortest cycle.
SMOOTHING = 0.035
# A reversal of less than this share of the range nearby is a wobble within a stroke.
WOBBLE = 0.3
# Each foot leads by half of the swing in an even walk. A limping one may stop just short of the other.
MIN_LEAD = -0.1
# A lunge looks like one limping cycle, and jitter like one faint cycle. So fewer than `BOUT` in a row count only
# where each foot leads by `EVEN`, and the swing is `CLEAR` times the minimum or the view has no room for more.
BOUT, EVEN, CLEAR = 4, 0.25, 2.5
# Each foot makes half of the swing in an even walk, and at least this share in any: one leg swinging is no walk.
MIN_FOOT_SHARE = 0.2
# The ankles pass within this distance: 35 cm for an adult, twice the usual width of a step.
MAX_PASSING_DISTANCE = 0.2
# The share of the swing's variance that a sine of the cycle's length must explain. A square wave has 0.81.
MIN_SINE_SHARE = 0.6
# The pelvis is 0.49 above the feet in standing, over 0.37 in a crouched walk and 0.27 on a chair.
MIN_PELVIS_HEIGHT = 0.35
# A cycle that differs by more than this factor from the median of so many around it has a pause or a lost step.
IRREGULAR, NEIGHBOURS = 1.3, 9
# A swing of this much is beyond any tracker's jitter: steps of 25 cm for an adult.
PLAIN = 0.3
# In smooth noise, one chance cycle is followed by another less often than this. Movements of this share of a
# cycle's swing may have the same cause.
CHANCE, ALIKE = 0.8, 1 / 3

# One rise or fall of a foot's lead over the other: its first and last frame.
Stroke = tuple[int, int]


class Cycle(NamedTuple):
    """One gait cycle: a step with each foot.

    Attributes:
        start, stop: Frame numbers, with fractions.
        shared: The range of lead, in statures, that its two strokes share and by which it was timed.
    """

    start: float
    stop: float
    shared: float

    @property
    def frames(self) -> slice:
        """The cycle's whole frames."""
        return slice(round(self.start), round(self.stop))


def find_cycles(feet: np.ndarray, axis: int, rate: float, min_swing: float) -> list[Cycle]:
    """Find the gait cycles in the tracks of the ankles. One begins at every step, so they overlap.

    One foot's lead over the other rises and falls in strokes, from foot strike to foot strike. A cycle runs from the
    middle of a stroke to that of the next in the same direction. That is as long as from strike to strike, but is
    timed where the feet move fastest, needs no ground, and is found in little more than one cycle of any phase.

    Args:
        feet: The left and right ankle from the pelvis, shape (frames, 2, 3), in statures. NaN where unseen.
        axis: The coordinate along which the feet swing.
        rate: Frames a second.
        min_swing: The smallest swing that counts, from one foot's greatest lead to the other's, in statures.

    Returns:
        The cycles in order of time; none if nobody walks.
    """
    cycles = []
    convincing = []  # For each cycle, whether it counts outside a bout.
    tried = []  # The swing of every movement to and fro, cycle or not.
    for first, end in runs(~np.isnan(feet).any(axis=(1, 2))):
        if end - first <= MIN_CYCLE * rate:
            continue
        steady = _steady(feet[first:end], SMOOTHING * rate)
        lead = steady[:, 0, axis] - steady[:, 1, axis]
        tried += [high - low for _, _, low, high in _repeats(lead, rate, ALIKE * min_swing)]
        for repeat in _repeats(lead, rate, min_swing):
            cycle = _timed(lead, *repeat)
            frames = cycle.stop - cycle.start
            if MIN_CYCLE <= frames / rate <= MAX_CYCLE and _walks(steady[cycle.frames], axis, min_swing):
                cycles.append(Cycle(first + cycle.start, first + cycle.stop, cycle.shared))
                clear = np.ptp(lead[cycle.frames]) >= CLEAR * min_swing or len(lead) < BOUT * frames
                convincing.append(clear and _lesser_lead(lead[cycle.frames]) >= EVEN)
    if not cycles:
        return cycles
    starts, stops, swings = np.transpose(cycles)
    usual = median_filter(stops - starts, min(NEIGHBOURS, len(cycles) | 1), mode="reflect")
    regular = np.abs(np.log((stops - starts) / usual)) <= np.log(IRREGULAR)
    bouts = np.cumsum(starts > np.roll(stops, 1))
    in_a_row = np.bincount(bouts, regular)[bouts]
    kept = regular & ((in_a_row >= BOUT) | convincing)
    return list(compress(cycles, kept & _beyond_chance(swings, in_a_row, swings[kept], np.array(tried))))


def _beyond_chance(swings: np.ndarray, in_a_row: np.ndarray, passed: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Which cycles are more than jitter, which given time will pass any test of a few cycles.

    Where most movements like a cycle or larger were no cycles, its bout must be longer than the longest
    that so many tries would give by luck.

    Args:
        passed, tried: The swings of the cycles that passed every other test, and of all movements to and fro.
    """
    hits = len(passed) - np.searchsorted(np.sort(passed), ALIKE * swings)
    tries = len(tried) - np.searchsorted(np.sort(tried), ALIKE * swings)
    return (swings >= PLAIN) | ((tries - 2 * hits) * CHANCE**in_a_row < 1)


def _steady(feet: np.ndarray, frames: float) -> np.ndarray:
    """Smoothed as if the feet moved on beyond the ends, so that a stroke which is cut short keeps its timing."""
    margin = round(4 * frames)
    padded = np.pad(feet, ((margin, margin), (0, 0), (0, 0)), "reflect", reflect_type="odd")
    return smoothed(padded, frames)[margin:-margin]


def _repeats(lead: np.ndarray, rate: float, min_swing: float) -> Iterator[tuple[Stroke, Stroke, float, float]]:
    """Each stroke with the next in its direction, and the lowest and highest lead that both reach."""
    window = round(MAX_CYCLE * rate)
    nearby = maximum_filter1d(lead, window) - minimum_filter1d(lead, window)
    turns = _reversals(lead, np.maximum(min_swing, WOBBLE * nearby))
    # A stroke that the end of the view cuts short still serves. One that is slow to go anywhere is standing.
    if turns and 0 < turns[0] < (turns[1] - turns[0]) / 2:
        turns.insert(0, 0)
    if turns and 0 < len(lead) - 1 - turns[-1] < (turns[-1] - turns[-2]) / 2:
        turns.append(len(lead) - 1)
    strokes = list(pairwise(turns))
    spans = [sorted(ends) for ends in pairwise(lead[turns].tolist())]
    for one, other, first, second in zip(strokes, strokes[2:], spans, spans[2:], strict=False):
        low, high = max(first[0], second[0]), min(first[1], second[1])
        if high > low:
            yield one, other, low, high


def _timed(lead: np.ndarray, one: Stroke, other: Stroke, low: float, high: float) -> Cycle:
    """From one stroke to the other, timed in the middle half of the range that they share."""
    band = low + (high - low) / 4, high - (high - low) / 4
    return Cycle(_crossing(lead, *one, *band), _crossing(lead, *other, *band), high - low)


def _reversals(lead: np.ndarray, min_swing: np.ndarray) -> list[int]:
    """Alternate peaks and troughs that are at least `min_swing` apart."""
    turns: list[int] = []
    values = lead.tolist()
    high = low = 0
    rising = None  # Unknown until the first reversal.
    for index, (value, needed) in enumerate(zip(values, min_swing.tolist(), strict=True)):
        if value > values[high]:
            high = index
        if value < values[low]:
            low = index
        if rising is not False and values[high] - value > needed:
            turns.append(high)
            low, rising = index, False
        elif not rising and value - values[low] > needed:
            turns.append(low)
            high, rising = index, True
    if turns:
        turns.append(high if rising else low)
    return turns


def _crossing(lead: np.ndarray, start: int, stop: int, low: float, high: float) -> float:
    """The mean time at which a stroke passes the levels from `low` to `high`, which one bad frame hardly moves."""
    below = np.clip((high - lead[start : stop + 1]) / (high - low), 0, 1)
    return start + float(np.trapezoid(below if lead[stop] > lead[start] else 1 - below))


def _lesser_lead(lead: np.ndarray) -> float:
    """The greatest lead of the foot that leads less, as a share of the swing."""
    return min(lead.max(), -lead.min()) / np.ptp(lead)


def _walks(feet: np.ndarray, axis: int, min_swing: float) -> bool:
    """Whether one cycle of the feet is a walker's."""
    apart = feet[:, 0] - feet[:, 1]
    swing = np.ptp(apart[:, axis])
    power = np.abs(np.fft.rfft(apart[:, axis])[1:]) ** 2
    return bool(
        swing >= min_swing
        and _lesser_lead(apart[:, axis]) >= MIN_LEAD
        and np.ptp(feet[..., axis], axis=0).min() >= MIN_FOOT_SHARE * swing
        and length(apart).min() <= MAX_PASSING_DISTANCE
        and power[0] >= MIN_SINE_SHARE * power.sum()
        and -np.median(feet[..., 2].min(axis=1)) >= MIN_PELVIS_HEIGHT
    )
