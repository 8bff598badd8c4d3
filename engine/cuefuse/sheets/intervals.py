"""Tables with a row for each turn or phrase: when it starts and stops, who speaks, and what is said."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.cells import seconds
from cuefuse.sheets.headings import words
from cuefuse.sheets.sheet import read_sheet
from cuefuse.signals import Turns

if TYPE_CHECKING:
    import pandas as pd

# The speaker of what nobody is named for.
UNNAMED = "unknown"
# Nobody takes this many seconds for a word, or fewer milliseconds.
MAX_SECONDS_A_WORD = 100
# Likewise for a typical turn, of which only the length is known.
MAX_SECONDS_A_TURN = 500

# By what a column holds, its headings without spaces and units, the plainest first.
_HEADINGS = {
    "start": "start starttime begin begintime onset onsettime from tmin xmin tstart in timestamp timecode time",
    "stop": "stop stoptime end endtime offset offsettime to tmax xmax tend tstop timeend finish out",
    "duration": "duration dur length",
    "speaker": "speaker speakername speakerlabel speakerid speakers spk spkr talker who sprecher",
    "text": "text transcript transcription utterance words word sentence content dialogue speech value annotation",
    "label": "name role participant person tier label",
    "file": "file filename fileid recording recordingid uri",
}
_PER_SECOND = dict.fromkeys(["s", "sec", "secs", "second", "seconds", "ss", "mm", "hh"], 1)
_PER_SECOND |= dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1000)
_ROLE = re.compile(
    r"(speaker|spk|sprecher|subject|participant|interviewer|interviewee|respondent|moderator|investigator|researcher"
    r"|experimenter|therapist|client|patient|witness|suspect|other|unknown speaker)([ _-]?(\d+|[a-z]))?|[ps][_-]?\d+",
    re.IGNORECASE,
)


class Intervals(NamedTuple):
    """The columns of such a table. Times are in seconds, and NaN where a row has none.

    Attributes:
        speakers: None if no column names them. Likewise `texts`, and `files` for the recording of each row.
    """

    starts: np.ndarray
    stops: np.ndarray
    speakers: list[str] | None
    texts: list[str] | None
    files: list[str] | None


class NoTimes(InputError):
    """Turns were asked of a transcript that does not say when its words are spoken."""


class SeveralRecordings(InputError):
    """A file holds the turns of several recordings. A study takes each row's own, by name, from `turns`."""

    turns: dict[str, Turns]


def is_a_role(name: str) -> bool:
    """Whether a name is one that only a speaker has, such as "Interviewer", "SPEAKER_01" or "P07"."""
    return _ROLE.fullmatch(name) is not None


def find_columns(headings: Iterable[str]) -> dict[str, str]:
    """The heading of each of the columns start, stop, duration, speaker, text, label and file that a table has."""
    by_name: dict[str, str] = {}
    for heading in headings:
        parts = [word for word in words(heading) if word not in _PER_SECOND]
        by_name.setdefault("".join(parts[:1] + [word for word in parts[1:] if word != "in"]), heading)
    found = {role: [by_name[name] for name in names.split() if name in by_name] for role, names in _HEADINGS.items()}
    return {role: fitting[0] for role, fitting in found.items() if fitting}


def read_intervals(path: Path) -> Intervals:
    """Read a CSV, TSV or workbook as `intervals` does a table."""
    expected = ("start", "stop", "end", "onset", "duration", "start_time", "end_time", "speaker", "text")
    return intervals(read_sheet(path, expect=expected), path)


def intervals(sheet: "pd.DataFrame", where: object) -> Intervals:
    """Find the turns or phrases in a `sheet` of text cells. `where` names it in messages.

    Raises:
        InputError: It has no words and lacks a start or a stop, a time is wrong, or the unit of time is in doubt.
    """
    columns = find_columns(sheet.columns)
    cells = {role: sheet[heading].tolist() for role, heading in columns.items()}
    # A label may as well name a question, and then every span is the subject's.
    if "label" in cells and (any(map(is_a_role, set(cells["label"]))) or words(columns["label"]) != ["label"]):
        cells.setdefault("speaker", cells["label"])
    # A column such as `value` may hold numbers instead. One that is empty is the transcript of silence.
    said = "".join(cells.get("text", ()))
    has_words = "text" in cells and (not said or any(map(str.isalpha, said)))
    has_spans = "start" in columns and ("stop" in columns or "duration" in columns)
    if not (has_spans or has_words):
        raise InputError(
            f"{where} needs the columns start and stop (or end, or duration), and has {listing(sheet)}. "
            "A transcript also needs a column called text."
        )
    texts = cells["text"] if has_words else None
    starts, stops = _times(sheet, columns, texts, where)
    wrong = sheet.index[starts > stops if has_words else ~(starts <= stops)]
    if len(wrong):
        raise InputError(f"{where}, rows {listing(wrong)}: each span needs a start that is before its stop.")
    return Intervals(starts, stops, cells.get("speaker"), texts, cells.get("file"))


def _times(
    sheet: "pd.DataFrame", columns: dict[str, str], texts: list[str] | None, where: object
) -> tuple[np.ndarray, np.ndarray]:
    end = "stop" if "stop" in columns else "duration"
    headings = [columns.get("start"), columns.get(end)]
    units = [unit for heading in headings for unit in _units(heading or "")]
    times, on_a_clock = [], False
    for heading in headings:
        if heading is None:
            times.append(np.full(len(sheet), np.nan))
            continue
        clock = any(":" in cell for cell in sheet[heading])
        on_a_clock |= clock
        per_second = 1 if clock else min(_units(heading) or units or [1])
        times.append(seconds(sheet[heading], f"{where}, column {heading}") / per_second)
    starts, stops = times[0], times[1] if end == "stop" else times[0] + times[1]
    if units or on_a_clock or not look_like_milliseconds(starts, stops, texts):
        return starts, stops
    if {"start", "end", "text"} <= set(map(str.casefold, sheet.columns)):  # As Whisper writes it.
        return starts / 1000, stops / 1000
    first = headings[0]
    raise InputError(
        f"{where}: the times are whole numbers, and look too large for seconds. Give their unit in the heading: "
        f"{first}_ms for milliseconds, or {first}_s for seconds."
    )


def _units(heading: str) -> list[int]:
    """The ticks a second of each unit that a heading names."""
    return [_PER_SECOND[word] for word in words(heading) if word in _PER_SECOND]


def look_like_milliseconds(starts: np.ndarray, stops: np.ndarray, texts: Sequence[str] | None) -> bool:
    """Whether `starts` and `stops` are whole numbers, too far apart to be the seconds of turns with these `texts`."""
    lengths = np.where(np.isnan(stops), np.diff(starts, append=np.nan), stops - starts)
    known = np.isfinite(lengths)
    if not known.any() or (starts[known] % 1).any() or (lengths[known] % 1).any():
        return False
    if texts is None:
        return bool(known.sum() > 1 and np.median(lengths[known]) >= MAX_SECONDS_A_TURN)
    counts = np.array([len(text.split()) or 1 for text in texts])
    return bool(np.median((lengths / counts)[known]) >= MAX_SECONDS_A_WORD)


def own_turns(table: Intervals, where: object) -> Turns:
    """The turns in a `table` whose rows all have times. `where` is its file, or names it in messages.

    Raises:
        SeveralRecordings: Its rows are of several recordings.
    """
    speakers = [name or UNNAMED for name in table.speakers or [""] * len(table.starts)]
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(table.files or ()):
        rows.setdefault(name, []).append(row)
    if len(rows.keys() - {""}) < 2:
        return Turns(table.starts, table.stops, speakers)
    error = SeveralRecordings(
        f"{where} holds the turns of several recordings: {listing(rows)}. In a study's column of segments, each row "
        "gets those under its id or its file's name. Otherwise give each recording a file of its own."
    )
    error.turns = {
        name: Turns(table.starts[own], table.stops[own], [speakers[row] for row in own]) for name, own in rows.items()
    }
    raise error
