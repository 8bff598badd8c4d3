"""What the words of a column's heading suggest, for where its values leave doubt."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")

_NUMBER = {"id", "nr", "no", "num", "number", "nummer", "numero", "idx", "index", "#"}
_UNITS = {"s", "sec", "secs", "seconds", "ms", "msec", "millis", "us", "µs", "ns", "min", "minutes", "utc", "local"}
_FILLERS = (
    _NUMBER | _UNITS | {"code", "of", "in", "the", "device", "system", "sensor", "recording", "test", "study", "lfd"}
)
# Only ever numbered, never counted or measured.
_NUMBERED = {"participant", "subject", "subj", "pid", "vp", "vpn", "ppt", "proband", "respondent", "patient"}
_NUMBERED |= {"trial", "session", "id", "uuid", "rowid", "rownum", "recordid", "participantid", "subjectid", "trialid"}
# These could also head a count, as of how often someone said "no".
_ORDINAL = _NUMBER | {"row", "line", "seq", "sequence", "order", "serial", "counter", "sample", "packet", "record"}
_ORDINAL |= {"case", "item", "question", "run", "take", "block", "person", "user", "clip", "video", "file", "epoch"}
_CALENDAR = {"date", "datetime", "timestamp", "datum", "fecha", "unix", "unixtime", "posix", "weekday", "uhrzeit"}
# These could also head how long something took.
_CLOCK = {"time", "t", "ts", "elapsed", "clock", "uptime", "tick", "ticks", "onset", "start", "end", "zeit"}
_CLOCK |= {"day", "hour", "month", "year", "since", "millis", "micros", "epoch"}
_QUANTITIES = re.compile(
    r"temp(erature)?|dist(ance)?|steps|strides?|odometer|calories|kcal|energy|volume|weight|height|age|pulse|heart|hr"
    r"|bpm|skin|eda|gsr|scl|conductance|pressure|angle|position|pos|salary|income|price|lactate|cumulative|cum|ppg|adc"
)


def words(heading: str) -> list[str]:
    """The words of a heading in lower case, however they are joined: `StartTime (s)` has start, time and s."""
    return [word.casefold() for word in _WORD.findall(heading)]


def _only(heading: str, telling: set[str], also: set[str]) -> bool:
    found = set(words(heading))
    return bool(found & telling) and found <= telling | also | _FILLERS


def names_an_id(heading: str) -> bool:
    """Whether it leaves no doubt, as `participant`, `trial_no` and `camera_id` do."""
    *before, last = words(heading) or [""]
    numbered = last in _NUMBER and bool(before) and set(before) <= _ORDINAL
    return last == "id" or numbered or (_only(heading, _NUMBERED, set()) and not {"of", *_UNITS} & {*before, last})


def names_a_date(heading: str) -> bool:
    """Whether it leaves no doubt, as `session_date` and `time_of_day` do."""
    return _only(heading, _CALENDAR, _CLOCK | _NUMBERED) or words(heading) == ["time", "of", "day"]


def suggests_a_count(heading: str) -> bool:
    """As `No.`, `order` and `sample` do."""
    return _only(heading, _ORDINAL | _NUMBERED, set())


def suggests_a_clock(heading: str) -> bool:
    """As `elapsed` and `device_time_ms` do."""
    return _only(heading, _CLOCK | _CALENDAR, _NUMBERED | _ORDINAL)


def suggests_a_quantity(heading: str) -> bool:
    """As `skin_temp` and `distance_m` do."""
    found = words(heading)
    return any(map(_QUANTITIES.fullmatch, found)) or found[:2] == ["step", "count"]
