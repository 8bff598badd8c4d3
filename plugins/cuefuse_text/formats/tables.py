"""Transcripts and turns that are tables, and telling a table from prose."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.intervals import Intervals, find_columns, own_turns
from cuefuse.signals import Text, Turns
from cuefuse_text.phrases import Phrase, Transcript, spoken, with_names

# A table shows itself within this many filled lines, below any title.
HEAD_LINES = 20
# Characters. A longer line is no row of headings.
MAX_HEADINGS_LENGTH = 500
_NUMBER = re.compile(r"[+-]?\d+(?:[.,:]\d+)*(?:e[+-]?\d+)?")


def head(lines: Sequence[str]) -> list[str]:
    """The first filled ones of a file's `lines`."""
    return list(islice(filter(str.strip, lines), HEAD_LINES))


def are_headings(cells: Sequence[str]) -> bool:
    """Whether a row's `cells` name the columns of a table of turns or phrases."""
    columns = find_columns(cells).keys()
    ends = "start" in columns and bool(columns & {"stop", "duration", "text"})
    return (ends or {"speaker", "text"} <= columns) and 3 * len(columns) >= len(cells)


def has_headings(lines: Sequence[str]) -> bool:
    """Whether the `lines` of a text file are such a table."""
    short = [line.strip() for line in head(lines) if len(line) <= MAX_HEADINGS_LENGTH]
    return any(are_headings(re.split(r"[\t,;|]", line)) for line in short)


def refuse_numbers(lines: Sequence[str], path: Path) -> None:
    """Raise `InputError` if a text file's `lines` are rows of numbers, which would otherwise pass for words."""
    rows = [line[:MAX_HEADINGS_LENGTH].strip() for line in head(lines)]
    numeric = 0
    for row in rows:
        cells = [cell for cell in re.split(r"\t|;|,(?=\S)", row) if cell]
        cells = cells if len(cells) > 1 else row.split()
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        numeric += numbers == len(cells) or (numbers > 1 and ("\t" in row or 2 * numbers >= len(cells)))
    if numeric > 1 and 3 * numeric >= 2 * len(rows):
        raise InputError(
            f"{path} holds a table of numbers. If it is a transcript or a list of turns, put the headings start, "
            "stop, speaker and text above its columns, with tabs or commas between the cells. Measurements belong in "
            "a lane of the kind table."
        )


def to_text(table: Intervals, path: Path) -> Text:
    """The words in a `table`. `path` is for messages."""
    if table.texts is None:
        raise InputError(
            f"{path} says who speaks when, but holds no words. Use it as a lane's segments, or if it is a table with "
            "words, call their column text."
        )
    files = dict.fromkeys(filter(None, table.files or ()))
    if len(files) > 1:
        raise InputError(f"{path} holds the words of several recordings: {listing(files)}. Give each its own file.")
    return _transcript(table).to_text(path)


def to_turns(table: Intervals, path: Path) -> Turns:
    """The turns in a `table`. `path` is for messages."""
    names_in_text = table.texts and not table.speakers and len(set(table.files or ())) < 2
    if names_in_text or np.isnan(table.starts + table.stops).any():
        return _transcript(table).to_turns(path)
    return own_turns(table, path)


def _transcript(table: Intervals) -> Transcript:
    texts, speakers = (column or [""] * len(table.starts) for column in (table.texts, table.speakers))
    rows = zip(texts, table.starts.tolist(), table.stops.tolist(), speakers, strict=True)
    phrases = [Phrase(*row) for row in rows]
    phrases = phrases if any(speakers) else with_names(phrases)
    return Transcript([phrase._replace(text=spoken(phrase.text)) for phrase in phrases])
