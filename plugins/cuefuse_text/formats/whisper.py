"""The JSON of Whisper and its kin: openai-whisper, OpenAI's service, WhisperX, whisper.cpp and transformers."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError, UnreadableFile, listing
from cuefuse.sheets.intervals import look_like_milliseconds
from cuefuse_text.formats.languages import language_code
from cuefuse_text.phrases import MAX_PHRASES, Phrase, Transcript, spoken, stamp_seconds, with_all_times

# Lists and tables. Ten hours with every token's times, as whisper.cpp writes them, have half a million.
MAX_CONTAINERS = 2 * MAX_PHRASES
# Seconds. Segments overlap by less than this; some versions of transformers start their clock again every 30 s.
MAX_STEP_BACK = 10
# Where each program lists its segments, those with speakers first.
_LISTS = ("speakers", "utterances", "segments", "transcription", "chunks", "word_segments", "words")
_CLOCK = re.compile(r"(?:\d{1,3}:){0,2}\d{1,9}(?:[.,]\d+)?")


def parse(content: str, path: Path) -> Transcript:
    """The segments in a recogniser's JSON, word by word where it times the words. `path` is for messages."""
    result = _load(content, path)
    lists = {key: result[key] for key in _LISTS if isinstance(result.get(key), list)}
    key = next((key for key, items in lists.items() if items and _text(items[0]) is not None), None)
    if key is None and not (isinstance(result.get("text"), str) or [] in lists.values()):
        raise UnreadableFile(
            f"{path} is JSON, but no transcript: it has {listing(key[:40] for key in result) or 'nothing'}, where "
            "Whisper writes segments with a start, an end and a text. For OpenPose's files, name their folder in a "
            "lane for skeletons. Save another program's transcript as WebVTT or SRT."
        )
    items = lists[key] if key else [{"text": _text(result) or ""}]
    try:
        segments = [_phrase(item) for item in items]
        inner = [[_phrase(word) for word in item.get("words") or ()] for item in items]
        outer = [_phrase(word) for word in lists.get("words", ())]
    except (TypeError, ValueError, OverflowError) as error:
        raise UnreadableFile(f"{path} is not a transcript as Whisper writes one: {error}.") from None
    if key == "chunks" and any(b.start < a.start - MAX_STEP_BACK for a, b in pairwise(segments)):
        raise InputError(f"{path}: the chunks' times start again from zero. Transcribe it with a newer transformers.")
    if key in ("words", "word_segments"):
        # OpenAI's service leaves the punctuation out of its list of words.
        words = turns = _aligned(Phrase(_text(result) or ""), segments) or segments
    elif _are_pieces(items):
        words = turns = _aligned(Phrase(spoken("".join(_text(item) or "" for item in items))), segments) or segments
    else:
        pieces = [_aligned(segment, own) or [segment] for segment, own in zip(segments, inner, strict=True)]
        words = [word for own in pieces for word in own]
        turns = [turn for own in pieces for turn in _runs(own)]
        if outer and not any(inner) and not any(segment.speaker for segment in segments):
            words = _aligned(Phrase(" ".join(segment.text for segment in segments)), outer) or words
    starts, stops = np.array([(segment.start, segment.stop) for segment in segments]).T
    if "offsets" not in items[0] and look_like_milliseconds(starts, stops, [segment.text for segment in segments]):
        words, turns = _from_milliseconds(words), _from_milliseconds(turns)
    return Transcript(list(words), list(turns), _language(result))


def _load(content: str, path: Path) -> dict[str, Any]:
    if content.count("{") + content.count("[") > MAX_CONTAINERS:
        raise InputError(f"{path} has more than {MAX_CONTAINERS:,} lists and tables, which is the limit. Split it.")
    try:
        result = json.loads(content, strict=False)
    except RecursionError:
        raise UnreadableFile(f"{path} is nested deeper than Python's limit on recursion: no transcript is.") from None
    except ValueError as error:
        raise UnreadableFile(f"{path} is not whole JSON: {error}.") from None
    if isinstance(result, list):
        if result and isinstance(result[0], dict) and "keypoints" in result[0]:
            raise UnreadableFile(
                f"{path} is no transcript: it holds keypoints, as AlphaPose writes them. Run AlphaPose with "
                "--format open, and name the folder sep-json that it writes in a lane for skeletons."
            )
        return {"segments": result} if not result or _text(result[0]) is not None else {"a list": result}
    return result if isinstance(result, dict) else {}


def _are_pieces(items: list[Any]) -> bool:
    """Whether each segment is a word or a part of one, as whisper.cpp writes them with --max-len 1."""
    texts = [_text(item) or "" for item in items]
    return all(len(text.split()) < 2 for text in texts) and any(text.startswith(" ") for text in texts)


def _text(item: Any) -> str | None:
    texts = [item.get(key) for key in ("text", "word")] if isinstance(item, dict) else []
    return next((text for text in texts if isinstance(text, str)), None)


def _phrase(item: Any) -> Phrase:
    """A segment or a word."""
    text = _text(item)
    if text is None:
        raise ValueError("a segment or a word has no text")
    if isinstance(item.get("offsets"), dict):
        start, stop = (_seconds(item["offsets"].get(end)) / 1000 for end in ("from", "to"))
    elif isinstance(item.get("timestamp"), list):
        start, stop = map(_seconds, item["timestamp"])
    else:
        start, stop = (_seconds(item.get(end, item.get(f"{end}_time"))) for end in ("start", "end"))
        stop = start + _seconds(item.get("duration")) if math.isnan(stop) else stop
    speaker = item.get("speaker", item.get("speaker_id"))
    # Whisper now and then ends a segment before its start. whisper.cpp writes "?" for a speaker that it cannot tell.
    stop = math.nan if stop < start else stop
    return Phrase(spoken(text), start, stop, None if speaker in (None, "?") else str(speaker))


def _seconds(time: Any) -> float:
    if time is None:
        return math.nan
    if isinstance(time, str) and _CLOCK.fullmatch(time):
        return stamp_seconds(time)
    if isinstance(time, int | float) and not math.isinf(time):
        return float(time)
    raise ValueError(f"{str(time)[:40]!r} is no time")


def _aligned(segment: Phrase, pieces: Sequence[Phrase]) -> list[Phrase]:
    """A segment's words with the times of its `pieces`, which may be parts of words. Empty if the two disagree.

    They disagree where somebody has corrected the segment's text, and then that is what counts.
    """
    if not pieces:
        return []
    words = segment.text.split(maxsplit=MAX_PHRASES)
    word_letters = [_letters(word) for word in words]
    pieces = [piece for piece in pieces if _letters(piece.text)]
    piece_letters = [_letters(piece.text) for piece in pieces]
    if "".join(word_letters) != "".join(piece_letters) or all(math.isnan(piece.start) for piece in pieces):
        return []
    # WhisperX gives no times to numbers, which may stand at either end.
    if math.isnan(pieces[0].start) and not segment.start > pieces[0].stop:
        pieces[0] = pieces[0]._replace(start=segment.start)
    if math.isnan(pieces[-1].stop) and not segment.stop < pieces[-1].start:
        pieces[-1] = pieces[-1]._replace(stop=segment.stop)
    pieces = with_all_times(pieces)
    ends = list(accumulate(map(len, piece_letters)))
    found, place = [], 0
    for word, letters in zip(words, word_letters, strict=True):
        last = pieces[bisect_right(ends, place + len(letters) - 1)]
        first = pieces[bisect_right(ends, place)] if letters else last
        found.append(Phrase(word, first.start, max(first.stop, last.stop), first.speaker or segment.speaker))
        place += len(letters)
    return found


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _runs(words: Sequence[Phrase]) -> list[Phrase]:
    """A turn for each run of one speaker's words in a segment, so that the gaps between words belong to it."""
    runs = [list(run) for _, run in groupby(words, lambda word: word.speaker)]
    return [
        Phrase(" ".join(word.text for word in run), run[0].start, max(word.stop for word in run), run[0].speaker)
        for run in runs
    ]


def _from_milliseconds(phrases: Sequence[Phrase]) -> list[Phrase]:
    return [phrase._replace(start=phrase.start / 1000, stop=phrase.stop / 1000) for phrase in phrases]


def _language(result: dict[str, Any]) -> str | None:
    """The language of the words, which is English where Whisper has translated them."""
    tables = {key: value for key, value in result.items() if isinstance(value, dict)}
    settings, found = tables.get("params", {}), tables.get("result", {})
    if settings.get("translate") or result.get("task") == "translate":
        return "en"
    return language_code(result.get("language") or result.get("language_code") or found.get("language"))
