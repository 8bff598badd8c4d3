"""Subtitle files, WebVTT and SRT, as words or as turns."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cuefuse.errors import InputError
from cuefuse.sheets import read_text
from cuefuse.sheets.intervals import UNNAMED, is_a_role
from cuefuse.signals import Text, Turns
from cuefuse_text.phrases import (
    IN_BRACKETS,
    MAX_BYTES,
    Phrase,
    Transcript,
    speaker_names,
    split_label,
    spoken,
    stamp_seconds,
    with_padded_times,
)

if TYPE_CHECKING:
    from webvtt import WebVTT

_EXPECTED = "A cue is a line such as 00:00:01.000 --> 00:00:02.500, then its words, with no empty line until the next."
_TIME = r"(?:\d+:)?\d\d?:\d\d[.]\d{3}"
_BEGINNING = re.compile(r"\ufeff?\s*(?:WEBVTT\b|\d+[ \t]*[\r\n]+[\d:,.]+ *--> *[\d:,.]+)")
# As `cuefuse transcribe` writes them, and the language also as YouTube does.
_LANGUAGE = re.compile(r"^(?:NOTE )?language: ?([a-z]{2,3})\b", re.IGNORECASE | re.MULTILINE)
_COVERS = re.compile(rf"^NOTE covers: ({_TIME}) to ({_TIME})", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TIME_STAMP = re.compile(f"<({_TIME})>")
# A reading aid goes with its tag. A "<" that opens no tag is somebody's typing.
_TAG = re.compile(r"<rt>[^<]*</rt>|</?[A-Za-z][^<>]*>|\{\\[^{}]*\}")
# Not speech: "[laughs]", notes of music, and the dash or ">>" that marks a change of speaker.
_NOT_WORDS = re.compile(r"\[[^\[\]]*\]|[♪♫]|^\s*(?:>>|&gt;&gt;|[-–](?!\d))")
# The library escapes WebVTT's own tags in an SRT file, where a converter may have left them.
_ESCAPED = re.compile(rf"&lt;(v [^<>&]{{1,100}}|/v|/?c|{_TIME})(?:&gt;|>)")
# Webex names the speaker in the cue's identifier: 7 "Ann Lee" (1234).
_NAMED_IDENTIFIER = re.compile(r'\d+ "([^<>]+)" \(\d+\)')
# The mark on the word that is being spoken, in a line that is shown once for each of its words.
_HIGHLIGHT = re.compile(r"<u>|<font\b")
# An empty line between a cue's times and words, which are no next cue. It is YouTube's line of one space, trimmed.
_EMPTY_FIRST_LINE = re.compile(r"(-->[^\n]{0,200}\n)\n(?=\S)(?!NOTE\b|[^\n]*(?:\n[^\n]*)?-->)")


class _Cue(NamedTuple):
    start: float
    stop: float
    lines: list[str]


class _Subtitles:
    suffixes = (".vtt", ".srt")

    @classmethod
    def examples(cls, folder: Path) -> list[Path]:
        """Write a short made-up interview into `folder`, for `cuefuse plugins check`."""
        path = folder / "interview.vtt"
        cues = "00:00.000 --> 00:02.000\n<v other>Where were you?\n\n00:02.000 --> 00:06.000\n<v subject>I was at home."
        path.write_text(f"WEBVTT\n\n{cues}\n", encoding="utf-8")
        return [path]


class SubtitleReader(_Subtitles):
    """The words of a WebVTT or SRT file, with their times and speakers.

    A speaker may be written as `<v Ann>` (Teams), `Ann:` (Zoom), `(Ann)` (Meet), `[SPEAKER_00]`, or in quotes above
    the times (Webex). A cue without a name is the last speaker's. In a file without names, all words are the subject's.

    A stamp such as `<00:00:03.200>` inside a cue times the next word. Other words share their cue's time equally. A
    line that rolling captions repeat counts once. Tags, remarks such as `(laughs)` and anything in square brackets are
    not words. `NOTE language: de` before the cues gives the text's language.
    """

    gives = Text

    def read(self, path: Path) -> Text:
        """Read a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
        return subtitle_text(read_text(path, MAX_BYTES), path)


class SubtitleTurnsReader(_Subtitles):
    """Who speaks when, from the cues of a WebVTT or SRT file."""

    gives = Turns

    def read(self, path: Path) -> Turns:
        """Read a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
        return parse_subtitles(read_text(path, MAX_BYTES), path).to_turns(path)


def are_subtitles(content: str) -> bool:
    """Whether a text begins as WebVTT or SRT does."""
    return _BEGINNING.match(content) is not None


def parse_subtitles(content: str, path: Path) -> Transcript:
    """The phrases in the `content` of a WebVTT or SRT file. `path` is for messages."""
    return Transcript(_phrases(_parse(content, path)))


def subtitle_text(content: str, path: Path) -> Text:
    """The words of subtitles, with the language and the seconds covered if notes state them. `path` is for messages."""
    text = parse_subtitles(content, path).to_text(path)
    head = content.partition("-->")[0]
    language, covers = _LANGUAGE.search(head), _COVERS.search(head)
    if covers:
        text = replace(text, covers=(*(text.covers or ()), (stamp_seconds(covers[1]), stamp_seconds(covers[2]))))
    return replace(text, language=language[1].lower()) if language else text


def _parse(content: str, path: Path) -> "WebVTT":
    """The file's cues. One that cannot be read is an error, since leaving it out would lose words unnoticed."""
    import webvtt

    content = content.lstrip("\ufeff")
    if not content.strip():
        return webvtt.WebVTT()
    skipped_lines = content[: len(content) - len(content.lstrip())].count("\n")
    content = _EMPTY_FIRST_LINE.sub(r"\1 \n", with_padded_times(re.sub(r"\r\n?", "\n", content.strip())))
    try:
        subtitles = webvtt.from_string(content, format="vtt" if content.startswith("WEBVTT") else "srt")
    except webvtt.WebVTTError as error:
        raise InputError(f"{path} cannot be read as WebVTT or SRT: {error}. {_EXPECTED}") from None
    for issue in subtitles.parse_issues:
        if not issue.message.startswith("Cue without text"):
            raise InputError(f"{path}, line {issue.line + skipped_lines}: {issue.message}. {_EXPECTED}")
    for cue in subtitles.captions:
        if cue.end_in_milliseconds < cue.start_in_milliseconds:
            raise InputError(f"{path}: the cue at {cue.start} stops before it starts, at {cue.end}. Correct its times.")
    return subtitles


def _phrases(subtitles: "WebVTT") -> list[Phrase]:
    """Every cue's phrases. Words without a name belong to whoever spoke last."""
    cues = _with_voices(list(_without_repeats(_without_highlights(_cues(subtitles)))))
    voices = {_plain(name) for cue in cues for line in cue.lines for name in _VOICE.findall(line)}
    names = voices or speaker_names([[_plain(line) for line in cue.lines] for cue in cues])
    phrases: list[Phrase] = []
    speaker = None
    for cue in cues:
        pieces: list[tuple[str | None, str]] = []
        for line in cue.lines:
            for name, words in _by_speaker(line, names):
                speaker = name or speaker
                if name or _words(words):
                    pieces.append((speaker, words))
        phrases += _timed(pieces, cue.start, cue.stop)
    return phrases


def _cues(subtitles: "WebVTT") -> Iterator[_Cue]:
    """The cues that show anything, with their filled lines."""
    for cue in subtitles.captions:
        lines = [_ESCAPED.sub(r"<\1>", line) for line in cue.lines if line.strip()]
        if lines:
            named = _NAMED_IDENTIFIER.fullmatch(cue.identifier or "")
            lines[0] = f"<v {named[1]}>{lines[0]}" if named else lines[0]
            yield _Cue(cue.start_in_milliseconds / 1000, cue.end_in_milliseconds / 1000, lines)


def _without_highlights(cues: Iterable[_Cue]) -> list[_Cue]:
    """One cue for each run that shows the same words while a mark moves along them, as Whisper can write them."""
    joined: list[_Cue] = []
    last_words, last_mark = None, -1
    for cue in cues:
        markup = " ".join(cue.lines)
        words, highlight = _plain(markup), _HIGHLIGHT.search(markup)
        mark = highlight.start() if highlight else -1
        # Between two words, the line is shown without a mark.
        if words == last_words and last_mark >= 0 and (mark > last_mark or not highlight):
            joined[-1] = joined[-1]._replace(stop=max(cue.stop, joined[-1].stop))
            last_mark = max(mark, last_mark)
        else:
            joined.append(cue)
            last_words, last_mark = words, mark
    return joined


def _without_repeats(cues: list[_Cue]) -> Iterator[_Cue]:
    """Rolling captions show a line again in the next cues. They time each word, or else half the cues begin so."""
    repeats = [cue for before, cue in pairwise(cues) if cue.lines[0] == before.lines[-1]]
    times_words = any(len(cue.lines) > 1 and _TIME_STAMP.search(cue.lines[-1]) for cue in cues)
    mostly_repeats = 2 * len(repeats) >= len(cues) and any(len(cue.lines) > 1 for cue in repeats)
    # With a pause after every line, only the brief cues that hold it repeat it.
    holds_lines = any(
        _TIME_STAMP.search(before.lines[-1]) and cue.lines == [_TAG.sub("", _TIME_STAMP.sub("", before.lines[-1]))]
        for before, cue in pairwise(cues)
    )
    rolling = times_words or mostly_repeats or holds_lines
    last_line = None
    for start, stop, lines in cues:
        if rolling and not _TIME_STAMP.search(lines[0]) and _words(lines[0]) == last_line:
            lines = lines[1:]
        if lines:
            last_line = _words(lines[-1])
            yield _Cue(start, stop, lines)


def _with_voices(cues: list[_Cue]) -> list[_Cue]:
    """The cues with a voice's tag for each name in brackets, if most begin so, or the first with a role."""
    named = sum(bool(_in_brackets(cue.lines[0]) and _words(_after_brackets(" ".join(cue.lines)))) for cue in cues)
    always = named > 1 and 2 * named > len(cues)
    # Elsewhere, [Participant] may stand for a name that was said.
    if not (always or (cues and is_a_role(_in_brackets(cues[0].lines[0])))):
        return cues

    def tagged(line: str) -> str:
        name = _in_brackets(line)
        return f"<v {name}>{_after_brackets(line)}" if name and (always or is_a_role(name)) else line

    return [cue._replace(lines=[tagged(line) for line in cue.lines]) for cue in cues]


def _in_brackets(line: str) -> str:
    """What may be a name in brackets at the head of a line, unlike [laughs] and (Music)."""
    match = IN_BRACKETS.match(line)
    if match and match[1] == "speaker ?":  # whisper.cpp could not tell.
        return "unknown speaker"
    return match[1] if match and (is_a_role(match[1]) or (not match[1].islower() and spoken(f"({match[1]})"))) else ""


def _after_brackets(line: str) -> str:
    return IN_BRACKETS.sub("", line, count=1)


def _by_speaker(line: str, names: set[str]) -> Iterator[tuple[str | None, str]]:
    """The parts of a line, each with the name that stands before it, if any."""
    before, *tagged = _VOICE.split(line)
    name = split_label(_plain(before))[0]
    if name in names and not IN_BRACKETS.match(_plain(before)):
        yield name, re.split("[:\uff1a]", _TAG.sub("", before), maxsplit=1)[1]
    else:
        yield None, before
    for name, words in zip(tagged[::2], tagged[1::2], strict=True):
        yield _plain(name) or UNNAMED, words


def _timed(pieces: list[tuple[str | None, str]], start: float, stop: float) -> Iterator[Phrase]:
    """A cue's pieces as phrases, split at its time stamps. Those between two stamps share the time by their words."""
    waiting: list[tuple[str | None, str]] = []
    for speaker, piece in pieces:
        first, *stamped = _TIME_STAMP.split(piece)
        waiting.append((speaker, _words(first)))
        for stamp, words in zip(stamped[::2], stamped[1::2], strict=True):
            time = min(max(stamp_seconds(stamp), start), stop)
            yield from _shared([each for each in waiting if each[1]], start, time)
            start, waiting = time, [(speaker, _words(words))]
    yield from _shared([each for each in waiting if each[1]] or waiting[-1:], start, stop)


def _shared(pieces: list[tuple[str | None, str]], start: float, stop: float) -> Iterator[Phrase]:
    counts = [len(words.split()) or 1 for _, words in pieces]
    total, before = sum(counts), 0
    for (speaker, words), count in zip(pieces, counts, strict=True):
        begins, ends = (start + (stop - start) * place / total for place in (before, before + count))
        yield Phrase(words, begins, ends, speaker)
        before += count


def _plain(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", _TIME_STAMP.sub("", markup))).split())


def _words(markup: str) -> str:
    return _plain(spoken(_NOT_WORDS.sub(" ", _TAG.sub("", markup))))
