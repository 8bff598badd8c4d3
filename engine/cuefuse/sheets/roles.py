"""The columns that describe a recording and measure nothing in it, known by their headings."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

from cuefuse.sheets import headings

CLOCK, COUNTER, ID, FILE = "a clock or a date", "a counter", "an id or a name", "a file name"
FLAG, QUALITY, BOX = "a validity flag", "a tracker's confidence", "a box in the picture"
SETTING, EVENT, SURVEY = "a setting of the recording", "a marker of events", "a survey's own record"

_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
# The words that may stand beside "time" in a clock's heading. Any other, as in `reaction time`, makes it a duration.
_OF_A_CLOCK = (
    r"video|media|recording|elapsed|approx|system|device|sensor|computer|unix|posix|epoch|utc|local|iso|relative|rel"
    r"|absolute|frame|sample|signal|date|tick|code|cal|raw|in|since|start|(milli|micro|nano)? ?sec(ond)?s?|[mnuμ]?s"
    r"|millis|micros|min(ute)?s?"
)
_STAMP = re.compile(r".*\btime ?stamps?\b.*|this row t")
_TIME = re.compile(rf"(({_OF_A_CLOCK}) )*(time|frametime|timetick|timecode|datetime|unixtime|zeit)( ({_OF_A_CLOCK}))*")
_PERHAPS_TIME = re.compile(rf"(t|ts|elapsed|clock|uptime|ticks?|onset|start|date|unix|epoch)( ({_OF_A_CLOCK}))*")
_UNIT_ALONE = re.compile(r"(milli|micro|nano|m)? ?sec(ond)?s?|ms|millis|micros|min(ute)?s?|hours|hrs")

_FILE = r"((audio|video|wav|input|source) )?(file|file ?name|file ?path|path)"
_VALIDITY = re.compile(r"\b(is )?(valid|validity)\b")
_WHOLE_ROW_FLAG = re.compile(r"success|worn|(is )?tracked|face (detected|found)")
_NUMBERED = r"row|sample|packet|frame|world|sequence|fixation|saccade|blink|face|analysis|event|segment|movement type"
_NUMBERED += r"|trial|fix|sac"
_NAMED = r"participant|respondent|subject|recording|project|study|stimul(us|i)|media|timeline|device|sensor|filter"

# Patterns are for a heading's words in lower case, without what it has in brackets.
_ANYWHERE = {
    CLOCK: r"(start|end|stop)|(end|stop) time|(.* )?date( utc)?|(fixation|saccade) (start|end)",
    COUNTER: rf"index|unnamed \d+|row|cnt|counter|n seq( \d)?|(vid |video )?frame"
    rf"|(.* )?({_NUMBERED}) (index|idx|no|nr|num|number|counter|seq)( by stimulus)?",
    ID: rf"(.* )?(id|uuid|guid)|subject|(.* )?({_NAMED}) name|ip( ?address)?|e ?mail( address)?",
    FILE: _FILE,
    QUALITY: r"face (score|count)|(no|number) of faces|(detection|tracking) (score|confidence)|missing value reason",
    BOX: r"(face ?rect|face box|bbox|bounding box)( .*)?|frame (width|height)",
}
# In a questionnaire, these may be answers.
_IN_A_SERIES = {
    QUALITY: r"(.* )?(confidence|likelihood)|quality|(signal|image|model) quality",
    SETTING: r"(.* )?(battery|batt|gsr range|packet reception rate|emg status)( .*)?|(sampling|sample|frame) rate|fps",
    EVENT: r"(.* )?event marker( cal)?",
}
# Everyday words are bookkeeping only beside a heading that shows what kind of program wrote the table.
_BESIDE = {
    r"response id|recorded date|distribution channel|ip address": {
        SURVEY: r"status|progress|duration|finished|recipient .*|external (data )?reference|location (lat|long)itude"
        r"|distribution channel|user language|q (recaptcha|relevant|total|url|ballot|duplicate).*|.* do( .*)?"
        r"|.* (browser|version|operating system|resolution)"
    },
    r"[fb]pog[xyv]": {
        CLOCK: r"fpogs",
        COUNTER: r"fpogid|bkid",
        EVENT: r"user( data)?|cs|kbs?|ttl \d",
        SETTING: r"pix[sxy]",
    },
    r"event source( \d+)?|slide event|stim type|source stimuli name": {
        SETTING: r"event source( \d+)?|stim type|slide type|duration|collection phase|scene (type|output|parent)",
        EVENT: r"slide event|(live|post) marker|marker (text|name|type|description)|key stroke|annotations?",
        ID: r"name|age|gender",
    },
    r"(computer|eyetracker|eye tracker|recording) timestamp|eye movement type|gaze event type|recording name": {
        SETTING: r"(recording|presented|original|viewport|client area|full page) .*|sensor|width|height"
        r"|average (calibration|validation) .*|media (pos .*|width|height)|studio .*",
        EVENT: r"event( value)?",
    },
    r"recording session label|current (fix|sac) .*|(left|right|average) pupil size|eye (used|tracked)": {
        CLOCK: r".* (start|end)( time)?",
        COUNTER: r"(ip|ia) index",
        ID: r".* label",
        SETTING: r"eye (used|tracked)|data file",
        EVENT: r"sample (message|button|input)",
    },
    r"psychopy version|.* this (rep|trial) n": {
        CLOCK: r".* (started|stopped)|exp start",
        COUNTER: r"(.* )?this (n|rep n|trial n|index)",
        SETTING: r"exp (name|version)|psychopy version|frame rate|.* ran",
    },
    r"redcap .*|record id": {SURVEY: r"redcap .*|.* complete"},
    r"n seq": {EVENT: r"(di|do|[io] \d)( \d)?"},
    r"norm pos x": {SETTING: r"method|base data|model .*"},
    r"face ?rect x": {ID: r"identity( \d+)?"},
    r"event marker": {EVENT: r"stimulus"},
    r"wc": {COUNTER: r"segment", ID: r"source|text"},
}


class ClockHeading(IntEnum):
    """How surely a heading names a clock."""

    NO = 0
    PERHAPS = 1
    SURELY = 2


@lru_cache(maxsize=2**14)
def bare_heading(heading: str) -> str:
    """A heading's words in lower case, without what it has in brackets: `GazeX [px]` gives "gaze x"."""
    return " ".join(headings.words(_BRACKETS.sub(" ", heading)))


def names_a_clock(heading: str) -> ClockHeading:
    """Say whether a heading names a clock: surely `pupil_timestamp`, perhaps `t`, and not `reaction_time`."""
    words = bare_heading(heading)
    if _STAMP.fullmatch(words) or _TIME.fullmatch(words):
        return ClockHeading.SURELY
    return ClockHeading.PERHAPS if _PERHAPS_TIME.fullmatch(words) or _UNIT_ALONE.fullmatch(words) else ClockHeading.NO


def names_a_file(heading: str) -> bool:
    """Whether a heading names the file that a row was measured in, as `Filename` does."""
    return bool(re.fullmatch(_FILE, bare_heading(heading)))


def word_categories(names: Collection[str]) -> set[str]:
    """The headings that look like a clock's in a table of word counts, where `time` is the share of words about it."""
    return {"time", "Time"}.intersection(names) if "WC" in names else set()


def validity_flags(names: Collection[str]) -> dict[str, list[str]]:
    """By each column that says whether a tracker's values are valid, the other columns that it speaks for.

    `valid` speaks for all, `Validity left` for those with "left" in their names, and `LPMMV` for `LPMM`.
    """
    flags = {}
    for name in names:
        words = bare_heading(name)
        if _WHOLE_ROW_FLAG.fullmatch(words):
            flags[name] = list(names)
        elif "valid" in words and _VALIDITY.search(words):
            scope = set(_VALIDITY.sub("", words).split()) - {"eye", "flag", "code", "is", "data", "frame", "sample"}
            flags[name] = [other for other in names if all(word in other.casefold() for word in scope)]
    if any(re.fullmatch(r"[FB]POG[XY]|[LR]PMMV", name) for name in names):
        # Elsewhere, HRV is the heart rate's variability.
        stems = sorted((name[:-1] for name in names if re.fullmatch(r"[A-Z]{2,}V", name)), key=len, reverse=True)
        flags |= {f"{stem}V": [] for stem in stems}
        for name in names:
            if stem := next((stem for stem in stems if name.startswith(stem)), None):
                flags[f"{stem}V"].append(name)
    return {flag: [name for name in scope if name not in flags] for flag, scope in flags.items()}


def bookkeeping(names: Collection[str], series: bool) -> dict[str, str]:
    """Find the columns whose headings show that they measure nothing.

    Args:
        names: All the headings of a table.
        series: Whether its rows are time steps.

    Returns:
        By heading, what the column is, such as "a counter".
    """
    spoken = {name: bare_heading(name) for name in names if not name.isdecimal()}
    lines = "\n".join(spoken.values())
    rules = [*_ANYWHERE.items(), *(_IN_A_SERIES.items() if series else ())]
    for sign, own in _BESIDE.items():
        if re.search(rf"^({sign})$", lines, re.M):
            rules += own.items()
    patterns = [(reason, re.compile(pattern)) for reason, pattern in rules]
    found = dict.fromkeys(validity_flags(names), FLAG) if series else {}
    for name, words in spoken.items():
        if names_a_clock(name) is ClockHeading.SURELY:
            found[name] = CLOCK
        elif words and (reason := next((reason for reason, pattern in patterns if pattern.fullmatch(words)), None)):
            found[name] = reason
    return {name: found[name] for name in names if name in found and name not in word_categories(names)}
