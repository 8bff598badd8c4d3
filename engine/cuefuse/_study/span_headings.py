"""A manifest's columns that look like a span, under other headings than `start` and `stop`."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cuefuse._study.headings import words
from cuefuse.sheets.cells import is_date, number

_ROLES = {
    "start": "start|starts|started|starting|begin|begins|beginning|beg|onset|from|beginn|anfang|debut|début|inicio",
    "stop": "stop|stops|stopped|end|ends|ended|ending|finish|offset|to|until|till|ende|fin",
    "duration": "duration|dur|length|len|dauer",
}
_SHORT = {"t0": "t start", "t1": "t stop", "tmin": "t start", "tmax": "t stop", "xmin": "from", "xmax": "to"}
_SHORT |= {"timein": "time from", "timeout": "time to", "inpoint": "start", "outpoint": "stop"}
# These are often something else, so it takes both ends to make a span of them.
_WEAK = {"from", "to", "fin", "t0", "t1", "xmin", "xmax", "timein", "timeout"}
_FUSED = re.compile(rf"(t|time|frame)?({'|'.join(_ROLES.values())})(time|frame|sample|secs?|ms)?")
_TICKS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1)
_TICKS |= dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1000)
_TIMES = {"t", "time", "times", "timestamp", "ts", "tc", "timecode", "at", "in", "zeit"}
_OTHER_UNITS = {"frame", "frames", "sample", "samples", "min", "minutes", "us", "ns", "hh", "mm", "ss", "idx", "index"}
# What a span may be called after.
_PARTS = {"clip", "segment", "seg", "span", "window", "interval", "trial", "answer", "response", "question", "turn"}
_PARTS |= {"utterance", "utt", "event", "epoch", "speech", "video", "audio", "cut", "statement", "task", "point"}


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
    found = [column for heading in cells if (column := _read(heading, cells[heading], inputs))]
    roles = {*has, *(column.role for column in found)}
    paired = {"start", "stop"} <= roles or {"start", "duration"} <= roles
    wanted = {"start", "stop"} - set(has)
    if "start" in roles and "stop" not in roles:
        wanted.add("duration")
    found = [column for column in found if column.role in wanted]
    if not any(column.alone_enough for column in found) and not (paired and (has or "stop" in roles)):
        return {}, []
    by_role = {column.role: column for column in found}
    if paired and len(by_role) == len(found) and all(column.ticks and column.role != "duration" for column in found):
        return by_role, []
    return {}, [_question(column) for column in found]


def _read(heading: str, cells: Sequence[str], inputs: Collection[str]) -> SpanColumn | None:
    squeezed = "".join(words(heading))
    parts = _SHORT[squeezed].split() if squeezed in _SHORT else words(heading)
    parts = [piece for word in parts for piece in (_unfused(word)) if piece]
    roles = [(role, word) for word in parts for role, known in _ROLES.items() if re.fullmatch(known, word)]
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
    plain = len(units) == 1 and rest <= _TIMES | _TICKS.keys() and not on_a_calendar
    weak = word in _WEAK or squeezed in _WEAK or role == "duration" or bool(strange) or on_a_calendar
    return SpanColumn(heading, role, units[0] if plain else None, not weak)


def _unfused(word: str) -> Sequence[str]:
    match = _FUSED.fullmatch(word)
    return match.groups("") if match and word != "tend" else ["t", "end"] if match else [word]


def _question(column: SpanColumn) -> str:
    name, role = column.heading, column.role
    otherwise = f'If it is no span, call it something else, or write "{name}" = false under [columns]'
    if role == "duration":
        return f"the column {name} looks like the length of a span: give its end, in seconds, as stop. {otherwise}"
    return (
        f'rename the column {name} to {role} if it holds seconds into the file, or write {role} = "{name}" under '
        f"[columns]. Convert any other unit to seconds. {otherwise}"
    )
