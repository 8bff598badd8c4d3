"""The readers of transcripts and of turns. They tell a file's format by its ending and by how it begins."""

import re
from pathlib import Path
from typing import Any, ClassVar

from cuefuse.sheets import WORKBOOKS, read_text
from cuefuse.sheets.intervals import Intervals, read_intervals
from cuefuse.signals import Text, Turns
from cuefuse_text.formats import chat, docx, labels, rttm, tables, textgrid, typed, whisper
from cuefuse_text.phrases import MAX_BYTES, Phrase, Transcript, split_lines
from cuefuse_text.subtitles import are_subtitles, parse_subtitles, subtitle_text

_PLAIN = (".txt", ".text", ".md", ".lab")
_TRANSCRIPTS = (".json", ".textgrid", ".cha", ".docx", ".rttm", ".csv", ".tsv", *WORKBOOKS)
# By ending: how such a file begins, which tells it under any other ending, and its parser.
_FORMATS = {
    ".json": (re.compile(r'\s*(?:\[\s*)?\{\s*"'), whisper.parse),
    ".textgrid": (re.compile(r'\s*(?:File type = )?"ooTextFile'), textgrid.parse),
    ".cha": (re.compile(r"\s*@(?:UTF8|Begin)\s"), chat.parse),
}


class TextReader:
    """Plain text: prose, or a transcript with names or time stamps.

    A turn begins with a name, a time stamp or both, and goes on until the next:

    - `Ann Lee: At home.`
    - `[00:01:02] Ann Lee: At home.`
    - `Ann Lee (01:02): At home.`
    - `Ann Lee: At home. #00:01:04-5#`

    The words may also stand below a line such as `00:01:02 Ann Lee`. A title, line numbers and facts such as
    `Date: 3 May` above the first turn are left out. Stamps that begin after 05:00:00 are taken for times of day.

    A capitalised label is a name if labels come back, if every line has one, or if it is a role such as `Interviewer`.
    Anything else is prose, and is kept as it is.

    Args:
        detect: Whether to look for names, time stamps, and other formats that were saved under this ending.
            Otherwise all that is in the file counts as words.
    """

    gives = Text
    suffixes = _PLAIN
    former_defaults: ClassVar[dict[str, Any]] = {"detect": False}

    def __init__(self, detect: bool = True) -> None:
        self.detect = detect

    def read(self, path: Path) -> Text:
        """Read a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
        return _text(path) if self.detect else Text(read_text(path, MAX_BYTES))


class TranscriptReader:
    """The words of Whisper's JSON, a TextGrid, CHAT, a Word document or a table, with their times and speakers.

    - JSON: words have their own times and speakers where the file gives them. If you correct a segment's `text`, the
      correction counts, and its words share the segment's time.
    - TextGrid: a tier named `Ann`, `Ann - words` or `words@Ann` is Ann's speech. One named `words`, `ORT-MAU` or
      `transcript` is that of a single speaker, and one named `speaker` says who speaks when. Tiers of phones,
      syllables, notes or points are skipped.
    - CHAT: speakers go by their codes, such as `PAR`, and bullets give the times. Fillers, repetitions and false
      starts count as words. Dependent tiers, events, `xxx` and corrections do not.
    - Word: read as by the reader `text`, with tracked changes accepted. Comments, footnotes, headers and text boxes
      are left out.
    - Tables: the columns are those of the reader `turns-file`, with the words under `text`, `transcript`,
      `utterance`, `words` or `value`.

    Words after the last known time take 0.4 s each. If most phrases have no time, the transcript has none.
    """

    gives = Text
    suffixes = _TRANSCRIPTS

    @classmethod
    def examples(cls, folder: Path) -> list[Path]:
        """Write a short made-up interview into `folder`, for `cuefuse plugins check`."""
        path = folder / "interview.csv"
        path.write_text("start,end,speaker,text\n0,2,other,Where were you?\n2,6,subject,I was at home.\n", "utf-8")
        return [path]

    def read(self, path: Path) -> Text:
        """Read the file. One without times gives a text that cannot be cut."""
        return _text(path)


class TurnsReader:
    """Who speaks when, from RTTM, Audacity's labels, a table of turns, or any transcript that has times.

    A table needs these headings, in any case:

    - The start: `start`, `start time`, `begin`, `onset`, `from` or `timestamp`.
    - The stop: `stop`, `end`, `end time`, `offset` or `to`; or else `duration`.
    - The speaker: `speaker`, `who`, `name`, `role` or `participant`. Without one, every turn is the subject's.

    Times are seconds or `h:mm:ss.f`, or milliseconds under a heading such as `start_ms`.

    One RTTM file or table may hold the turns of all recordings. A table then needs the column `file`, `filename` or
    `recording`. Each row of the manifest gets the turns under its id, or under the name of one of its files.

    Audacity's labels may be the speakers' names, lines such as `Ann: At home.`, or the words of one speaker.
    """

    gives = Turns
    suffixes = (*_PLAIN, *_TRANSCRIPTS)

    @classmethod
    def examples(cls, folder: Path) -> list[Path]:
        """Write a short made-up interview into `folder`, for `cuefuse plugins check`."""
        return TranscriptReader.examples(folder)

    def read(self, path: Path) -> Turns:
        """Read the file. A turn that has only a start lasts until the next."""
        found = _read(path)
        if isinstance(found, str):
            found = parse_subtitles(found, path) if are_subtitles(found) else Transcript([Phrase(found)])
        return found.to_turns(path) if isinstance(found, Transcript) else tables.to_turns(found, path)


def _text(path: Path) -> Text:
    found = _read(path)
    if isinstance(found, str):
        return subtitle_text(found, path) if are_subtitles(found) else Text(found)
    return found.to_text(path) if isinstance(found, Transcript) else tables.to_text(found, path)


def _read(path: Path) -> Transcript | Intervals | str:
    """What a file holds. Prose and subtitles come as they are."""
    suffix = path.suffix.lower()
    if suffix == ".docx":
        return docx.read(path)
    if suffix in WORKBOOKS:
        return read_intervals(path)
    content = read_text(path, MAX_BYTES)
    if are_subtitles(content):
        return content
    for ending, (beginning, parse) in _FORMATS.items():
        if suffix == ending or (suffix not in _FORMATS and beginning.match(content)):
            return parse(content, path)
    lines = split_lines(content, path)
    if suffix == ".rttm" or rttm.is_rttm(lines):
        return rttm.parse(lines, path)
    if tables.has_headings(lines):
        return read_intervals(path)
    if labels.are_labels(lines):
        return labels.parse(lines, path)
    if suffix in (".csv", ".tsv"):
        return read_intervals(path)
    tables.refuse_numbers(lines, path)
    return typed.parse(lines) or content
