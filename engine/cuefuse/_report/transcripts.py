"""Transcripts as WebVTT files, to be corrected by hand."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cuefuse._execution import Executor
from cuefuse._extraction.cache import Cache
from cuefuse._extraction.content import content, source_identity
from cuefuse._extraction.measurement import Absent
from cuefuse._extraction.transcribing import Order, Orders, Transcript, transcribe
from cuefuse._files.atomic import write_text
from cuefuse._files.digests import digest
from cuefuse._storage.outputs import file_name
from cuefuse._study.recording import Recording
from cuefuse._study.study import Study
from cuefuse.errors import InputError, listing

# Hexadecimal digits of a fingerprint: enough that two never agree by chance.
DIGITS = 12
NO_WORDS = "[no words heard]"
ADVICE = (
    "NOTE\nA recogniser wrote this, and leaves out most fillers. Correct the words, and the names after v.\n"
    "The speaker called subject is the one who is measured. What is in square brackets is not read as words."
)

_STAMP = re.compile(r"NOTE fingerprints: (\w+) (\w+)\n\n")
# Characters that a reader of subtitles would take for a remark, or for a change of speaker.
_MARKS = re.compile(r"[\[\]{♪♫]|^[-–]|^&gt;")


@dataclass(frozen=True)
class Transcription:
    """What `Engine.transcribe` did. Each dict is by the recording's id.

    Attributes:
        written: The files that were written.
        kept: The files that were there and were left alone, as they have been edited or are of another recording.
        skipped: Why a recording has no file, such as damage.
        silent: The ids whose files have no words.
        offsets: The columns `<input>.offset` that apply to the files too, whose times are those of the sound.
    """

    written: dict[str, Path] = field(default_factory=dict)
    kept: dict[str, Path] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    silent: list[str] = field(default_factory=list)
    offsets: set[str] = field(default_factory=set)


def write_transcripts(
    study: Study, folder: Path, options: Mapping[str, Any], executor: Executor, cache: Cache | None
) -> Transcription:
    """Write `<id>.vtt` into `folder` for each of a study's recordings that has sound."""
    finder, done = Orders(study, options), Transcription()
    errors: list[str] = []
    recordings = study.manifest_of(study.columns.inputs, errors).recordings
    if errors:  # Only the sound must be there. The manifest may already name the files that are to be written.
        heard = {order.column: None for order in map(finder.of, recordings) if order}
        recordings = study.manifest_of(list(heard or study.columns.inputs)).recordings
    pending: list[tuple[Order, Path, str]] = []
    sounds: dict[Any, str] = {}
    for recording, name in zip(recordings, _file_names(recordings), strict=True):
        order = finder.of(recording)
        if order is None:
            done.skipped[str(recording)] = "none of its inputs is sound or video"
            continue
        source, path = source_identity(order.source), folder / name
        if source not in sounds:
            sounds[source] = _fingerprint(content(order.source).fingerprint)
        if _may_replace(path, sounds[source]):
            pending.append((order, path, sounds[source]))
        else:
            done.kept[str(recording)] = path
    if not (pending or done.kept):
        raise InputError(f"There is nothing to transcribe: no sound or video is among {listing(study.columns.inputs)}.")
    found = transcribe([order for order, _, _ in pending], executor, cache)
    for (order, path, sound), transcript in zip(pending, found, strict=True):
        name = str(order.recording)
        if isinstance(transcript, Absent):
            done.skipped[name] = transcript.reason
        elif not _may_replace(path, sound):  # It may have been edited while the others were transcribed.
            done.kept[name] = path
        else:
            write_text(path, _webvtt(transcript, sound))
            done.written[name] = path
            if not any(cue.words for cue in transcript.cues):
                done.silent.append(name)
            if order.recording.offset(order.column):
                done.offsets.add(f"{order.column}.offset")
    return done


def _file_names(recordings: Sequence[Recording]) -> Iterator[str]:
    """A name for each recording, which differs from the others also on a disk that ignores case."""
    taken = set()
    for recording in recordings:
        name = file_name(str(recording))
        if name.casefold() in taken:
            name += f"-{_fingerprint(str(recording))}"
        taken.add(name.casefold())
        yield f"{name}.vtt"


def _may_replace(path: Path, sound: str) -> bool:
    """Whether there is no such file, or it is still as it was written for the sound of this fingerprint."""
    if not path.exists():
        return True
    text = path.read_text(encoding="utf-8", errors="replace")
    stamp = _STAMP.search(text)
    return stamp is not None and stamp.groups() == (sound, _fingerprint(text.replace(stamp[0], "", 1)))


def _fingerprint(text: str | None) -> str:
    return digest(text)[:DIGITS]


def _webvtt(transcript: Transcript, sound: str) -> str:
    head = f"WEBVTT\n\n{ADVICE}\n\n"
    if transcript.language:
        head += f"NOTE language: {transcript.language}\n\n"
    if transcript.covers:
        head += "NOTE covers: {} to {}\n\n".format(*map(_time, transcript.covers))
    body = "\n".join(
        f"{_time(cue.start)} --> {_time(cue.stop)}\n<v {_escaped(cue.speaker)}>{_escaped(cue.words) or NO_WORDS}\n"
        for cue in transcript.cues
    )
    return f"{head}NOTE fingerprints: {sound} {_fingerprint(head + body)}\n\n{body}"


def _time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(max(seconds, 0) * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _escaped(text: str) -> str:
    return _MARKS.sub(lambda mark: f"&#{ord(html.unescape(mark[0]))};", html.escape(" ".join(text.split()), False))
