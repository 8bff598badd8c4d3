"""A manifest's columns that look like a span, under other headings than `start` and `stop`."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cuefuse.sheets.cells import is_date, number
from cuefuse.sheets.headings import words

_ROLES = {
    "start": "start|starts|started|starting|begin|begins|beginning|beg|onset|from|beginn|anfang|debut|début|inicio",
    "stop": "stop|stops|stopped|end|ends|ended|ending|finish|offset|to|until|till|ende|fin",
    "duration": "duration|dur|length|len|dauer",
}
# These tell an end of a span only in a heading that has none of the words above, as "start in ms" has.
_VAGUE_ROLES = {"start": "in|first|von|t0|xmin", "stop": "out|last|bis|t2|xmax"}
_SHORT = {"tmin": "t start", "tmax": "t stop", "inpoint": "start", "outpoint": "stop"}
_SHORT |= {"timein": "time in", "timeout": "time out", "firstframe": "first frame", "lastframe": "last frame"}
_SHORT |= {name: name for name in ("t0", "t2", "xmin", "xmax")}
# These are often something else, so it takes both ends to make a span of them.
_WEAK = {"from", "to", "fin", *"|".join(_VAGUE_ROLES.values()).split("|")}
# In at least this share of the rows, such a pair's second is the greater. Scores at two visits, t1 and t2, may fall.
MIN_IN_ORDER = 0.9
_FUSED = re.compile(rf"(t|time|frame)?({'|'.join(_ROLES.values())})(time|frame|sample|secs?|ms)?")
_TICKS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1)
_TICKS |= dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1000)
_TIMES = {"t", "time", "times", "timestamp", "ts", "tc", "timecode", "at", "in", "zeit"}
_OTHER_UNITS = {"frame", "frames", "sample", "samples", "min", "minutes", "us", "ns", "hh", "mm", "ss", "idx", "index"}
# What a span may be called after.
_PARTS = {"clip", "segment", "seg", "span", "window", "interval", "trial", "answer", "response", "question", "turn"}
_PARTS |= {"utterance", "utt", "event", "epoch", "speech", "video", "audio", "cut", "statement", "task"}
_PARTS |= {"point", "mark"}


class SpanColumn(NamedTuple):
    """`ticks` is how many of its units make a second, where the heading says that and nothing else.

    A column that is not `alone_enough` is a span's only beside one for its other end.
    """

    heading: str
    role: str
    ticks: int | None
    alone_enough: bool


def span_columns(
    cells: Mapping[str, Sequence[str]], has: Collection[str], inputs: Collection[str]
) -> tuple[dict[str, SpanColumn], list[str]]:
    """Find the columns that give the ends of a span which a manifest lacks.

    Args:
        cells: The text of the columns that have no other job, by heading.
        has: Which of `start` and `stop` the manifest has.
        inputs: The names of the study's inputs.

    Returns:
        The column to use for `start` or `stop`, where its meaning and unit are plain; and otherwise a question.
    """
    # t1 ends the span that t0 begins, and otherwise begins the one that t2 ends.
    has_t0 = any(words(heading) == ["t", "0"] for heading in cells)
    short = _SHORT | {"t1": "t2" if has_t0 else "t0"}
    found = [column for heading in cells if (column := _span_column(heading, cells[heading], inputs, short))]
    sure = {column.role for column in found if column.alone_enough}
    found = [column for column in found if column.alone_enough or column.role not in sure]
    roles = {*has, *(column.role for column in found)}
    paired = {"start", "stop"} <= roles or {"start", "duration"} <= roles
    wanted = {"start", "stop"} - set(has)
    if "start" in roles and "stop" not in roles:
        wanted.add("duration")
    found = [column for column in found if column.role in wanted]
    by_role = {column.role: column for column in found}
    if not any(column.alone_enough for column in found):
        if not (paired and (has or "stop" in roles)):
            return {}, []
        if len(found) == 2 and by_role.keys() == {"start", "stop"}:
            starts, stops = cells[by_role["start"].heading], cells[by_role["stop"].heading]
            if not _in_order(starts, stops):
                return {}, []
    if paired and len(by_role) == len(found) and all(column.ticks and column.role != "duration" for column in found):
        return by_role, []
    return {}, [_question(column) for column in found]


def _in_order(starts: Sequence[str], stops: Sequence[str]) -> bool:
    """Whether nearly every stop that is a number comes after its start."""
    pairs = zip(map(number, starts), map(number, stops), strict=True)
    in_order = [start <= stop for start, stop in pairs if start is not None and stop is not None]
    return sum(in_order) >= MIN_IN_ORDER * len(in_order)


def _roles(parts: Sequence[str], known: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(role, word) for word in parts for role, pattern in known.items() if re.fullmatch(pattern, word)]


def _span_column(
    heading: str, cells: Sequence[str], inputs: Collection[str], short: Mapping[str, str]
) -> SpanColumn | None:
    """What a column may say of a span. `short` spells out the headings that are one token, such as `tmin`."""
    squeezed = "".join(words(heading))
    parts = short[squeezed].split() if squeezed in short else words(heading)
    parts = [piece for word in parts for piece in _unfused(word) if piece]
    named_roles = _roles(parts, _ROLES)
    roles = named_roles or _roles(parts, _VAGUE_ROLES)[:1]
    if len(roles) != 1:
        return None
    role, word = roles[0]
    rest = set(parts) - {word}
    others = rest - _TIMES - _TICKS.keys() - _OTHER_UNITS
    strange = others - _PARTS - {part for name in inputs for part in words(name)}
    if strange and (word in _WEAK or others == rest or {"date", "day", "year"} & strange):
        return None
    filled = [cell for cell in cells if cell]
    times = [cell for cell in filled if number(cell.rstrip("ms ")) is not None or (":" in cell and is_date(cell))]
    if 2 * len(times) <= len(filled):
        return None
    on_a_calendar = any(re.search(r"\d[-/]\d", cell) for cell in times)
    units = [_TICKS[part] for part in rest & _TICKS.keys()]
    plain = bool(named_roles) and len(units) == 1 and rest <= _TIMES | _TICKS.keys() and not on_a_calendar
    weak = word in _WEAK or role == "duration" or bool(strange) or on_a_calendar
    return SpanColumn(heading, role, units[0] if plain else None, not weak)


def _unfused(word: str) -> Sequence[str]:
    """The pieces of a word such as `starttime` or `tend`."""
    match = _FUSED.fullmatch(word)
    return match.groups("") if match else [word]


def _question(column: SpanColumn) -> str:
    name = column.heading
    role = column.role
    otherwise = f'If it is no span, call it something else, or write "{name}" = false under [columns]'
    if role == "duration":
        return f"the column {name} looks like the length of a span: give its end, in seconds, as stop. {otherwise}"
    return (
        f'rename the column {name} to {role} if it holds seconds into the file, or write {role} = "{name}" under '
        f"[columns]. Convert any other unit to seconds. {otherwise}"
    )
