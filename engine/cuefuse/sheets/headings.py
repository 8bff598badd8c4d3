"""What the words of a column's heading suggest, for where its values leave doubt."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")

_NUMBER = {"id", "nr", "no", "num", "number", "nummer", "numero", "idx", "index", "#"}
_UNITS = {"s", "sec", "secs", "seconds", "ms", "msec", "millis", "us", "µs", "ns", "min", "minutes", "utc", "local"}
_FILLERS = _NUMBER | _UNITS | {"code", "of", "in", "the", "device", "system", "sensor", "recording", "test", "study"}
# Only ever numbered, never counted or measured.
_NUMBERED = {"participant", "subject", "subj", "pid", "vp", "vpn", "ppt", "proband", "respondent", "patient"}
_NUMBERED |= {"trial", "session", "id", "uuid", "rowid", "rownum", "recordid", "participantid", "subjectid", "trialid"}
# These could also head a count, as of how often someone said "no".
_ORDINAL = _NUMBER | {"row", "line", "seq", "sequence", "order", "serial", "counter", "sample", "packet", "record"}
_ORDINAL |= {"case", "item", "question", "run", "take", "block", "person", "user", "clip", "video", "file", "epoch"}
_ORDINAL |= {"lfd", "laufende"}
_CALENDAR = {"date", "datetime", "timestamp", "datum", "fecha", "unix", "unixtime", "posix", "weekday", "uhrzeit"}
# These could also head how long something took.
_CLOCK = {"time", "t", "ts", "elapsed", "clock", "uptime", "tick", "ticks", "onset", "start", "end", "zeit"}
_CLOCK |= {"day", "hour", "month", "year", "since", "millis", "micros", "epoch"}
# Quantities that are never zero in a living person.
_VITAL_SIGNS = re.compile(
    r"puls[eo]?|heart(rate)?|hr|bpm|ibi|rr|pupil|diameter|temp(erature)?|spo|saturation|systolic|diastolic|bp|skin|eda"
    r"|gsr|scl|conductance|weight|height|age|bmi"
)
# Quantities that are zero at rest, or where nothing happened.
_ACTIVITIES = re.compile(
    r"speed|velocity|cadence|force|grip|load|torque|power|activity|intensity|amplitude|au|emg|steps"
    r"|strides?|dist(ance)?|odometer|calories|kcal|energy|volume|angle|position|pos|salary|income|price|dose"
    r"|cumulative|cum|scores?|rating"
)
# These may be zero too, but may also head a running number or a clock.
_TALLIES = re.compile(r"counts?|n|num|number|total|amount|points|percent|duration|change|diff|delta|active|on")
_OTHER_QUANTITIES = re.compile(r"pressure|lactate|ppg|adc|rt|latency|iq")


def words(heading: str) -> list[str]:
    """The words of a heading in lower case, however they are joined: `StartTime (s)` has start, time and s."""
    return [word.casefold() for word in _WORD.findall(heading)]


def _only(heading: str, telling: set[str], also: set[str]) -> bool:
    found = set(words(heading))
    return bool(found & telling) and found <= telling | also | _FILLERS


def _has(heading: str, vocabulary: re.Pattern[str]) -> bool:
    return any(map(vocabulary.fullmatch, words(heading)))


def names_an_id(heading: str) -> bool:
    """Whether a heading surely names an id, as `participant`, `trial_no` and `camera_id` do."""
    *before, last = words(heading) or [""]
    if last == "id" or (last in _NUMBER and before and set(before) <= _ORDINAL):
        return True
    is_amount = bool({"of", *_UNITS} & {*before, last})
    return _only(heading, _NUMBERED, set()) and not is_amount


def names_a_date(heading: str) -> bool:
    """Whether a heading surely names a date, as `session_date` and `time_of_day` do."""
    return _only(heading, _CALENDAR, _CLOCK | _NUMBERED) or words(heading) == ["time", "of", "day"]


def suggests_a_count(heading: str) -> bool:
    """Whether a heading may name a running number, as `No.`, `order` and `sample` do."""
    return _only(heading, _ORDINAL | _NUMBERED, set())


def suggests_a_clock(heading: str) -> bool:
    """Whether a heading may name a clock, as `elapsed` and `device_time_ms` do."""
    return _only(heading, _CLOCK | _CALENDAR, _NUMBERED | _ORDINAL)


def suggests_a_quantity(heading: str) -> bool:
    """Whether a heading names something measured, as `skin_temp` and `score` do, and `ppg_sample` does not."""
    found = [word for word in words(heading) if word not in _UNITS]
    if not found or found[-1] in _ORDINAL | _NUMBERED | _CLOCK | _CALENDAR:
        return False
    if found[:2] == ["step", "count"]:
        return True
    return _has(heading, _VITAL_SIGNS) or _has(heading, _ACTIVITIES) or _has(heading, _OTHER_QUANTITIES)


def names_a_vital_sign(heading: str) -> bool:
    """Whether a heading names what is never zero in a living person, as `pulse` and `pupil_left` do."""
    return _has(heading, _VITAL_SIGNS)


def names_an_activity(heading: str) -> bool:
    """Whether a heading names what may truly be zero, as `speed`, `AU12_r` and `blink_count` do."""
    return _has(heading, _ACTIVITIES) or _has(heading, _TALLIES)
