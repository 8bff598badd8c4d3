"""Speech rate and pauses, from the times of a transcript's words."""

import math

import numpy as np

from cuefuse.signals import Text

# Seconds. A shorter gap belongs to articulation. This is the usual threshold in research on pauses.
MIN_PAUSE = 0.25
# Seconds. A longer gap ends the turn, since a transcript may leave out the question that filled it.
MAX_PAUSE = 5.0
# Seconds within which two times are the same. Subtitle files round theirs to the millisecond.
TOLERANCE = 0.0015
# Neighbouring words with their own times seldom both touch and last equally long; in subtitles, most do.
MAX_EVEN_SHARE = 0.5

CUES = ("speech_rate", "articulation_rate", "pause_rate", "pause_length", "pause_share")


def pace(text: Text, spoken: np.ndarray, count: int) -> dict[str, float]:
    """Measure how fast someone speaks within their turns.

    Args:
        text: The transcript.
        spoken: Shape (words,). False for each of `text.words` that is a filler or a note. Its time counts as a pause.
        count: The number of words that are spoken.

    Returns:
        Each of `CUES`: words a minute with pauses and without, pauses a minute, their mean seconds, and their
        percentage of the time. All are NaN without times, or unless some turn has two words. The times of whole
        phrases hide the pauses within them, and so give only the first.
    """
    unmeasured = dict.fromkeys(CUES, math.nan)
    if text.starts is None or text.stops is None or spoken.sum() < 2:
        return unmeasured
    starts, stops = text.starts[spoken], text.stops[spoken]
    gaps = starts[1:] - stops[:-1]
    within_turn = (np.diff(_turn_numbers(text)[spoken]) == 0) & (gaps <= MAX_PAUSE)
    gaps = gaps[within_turn]
    seconds = np.sum(stops - starts) + gaps.sum()
    pauses = gaps[gaps >= MIN_PAUSE - TOLERANCE]
    if not within_turn.any() or seconds - pauses.sum() < TOLERANCE:
        return unmeasured
    if _evenly_shared(text.starts, text.stops):
        return unmeasured | {"speech_rate": 60 * count / seconds}
    return {
        "speech_rate": 60 * count / seconds,
        "articulation_rate": 60 * count / (seconds - pauses.sum()),
        "pause_rate": 60 * len(pauses) / seconds,
        "pause_length": pauses.mean() if len(pauses) else math.nan,
        "pause_share": 100 * pauses.sum() / seconds,
    }


def _evenly_shared(starts: np.ndarray, stops: np.ndarray) -> bool:
    """Whether the times are those of phrases, divided equally among their words."""
    touching = np.abs(starts[1:] - stops[:-1]) < TOLERANCE
    equally_long = np.abs(np.diff(stops - starts)) < TOLERANCE
    return bool(np.mean(touching & equally_long) >= MAX_EVEN_SHARE)


def _turn_numbers(text: Text) -> np.ndarray:
    """A number for each word of a timed text, which rises at each cut and each change of speaker."""
    breaks = [*text.interruptions, *(start for start, _ in text.covers or ())]
    numbers = np.searchsorted(np.sort(breaks), np.asarray(text.times), side="right")
    if text.speakers is not None:
        speakers = np.array(text.speakers)
        numbers[1:] += np.cumsum(speakers[1:] != speakers[:-1])
    return numbers
