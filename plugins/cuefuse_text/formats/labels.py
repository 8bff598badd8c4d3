"""Audacity's label tracks: a start, a stop and a label on each line, with no headings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError
from cuefuse.sheets.intervals import Intervals, look_like_milliseconds
from cuefuse_text.formats.tables import head
from cuefuse_text.phrases import MAX_TRACK_SPEAKERS, Phrase, are_names, stamp_seconds, with_names

# Audacity writes the decimal mark of the user's language. Other programs write something else in place of its tabs.
_SECONDS = r"-?(?:\d{1,3}:){0,2}\d{1,9}(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?"
_LABEL = re.compile(rf"\s*(?P<start>{_SECONDS})(?P<gap>[\t ;,])\s*(?P<stop>{_SECONDS})(?:(?P=gap)(?P<label>.*))?")
# A backslash begins the frequencies of the label above it. The others begin comments.
_NO_LABEL = re.compile(r"\\|# |```|[\s;,]*$")
# A further fraction shows a table of measurements.
_MEASURED = re.compile(r"-?\d+[.,]\d+(?:[:;,]|$)")
# A few labels that are all as short as this are names, even if none comes twice.
MAX_NAME_WORDS = 2


def are_labels(lines: Sequence[str]) -> bool:
    """Whether the `lines` of a text file are a label track. Those of prose seldom begin with two fractions."""
    first = [line for line in head(lines) if not _NO_LABEL.match(line)]
    matches = list(filter(None, map(_match, first)))
    marked = any(each["gap"] == "\t" or re.search("[.,]", each["start"] + each["stop"]) for each in matches)
    return marked and 2 * len(matches) > len(first)


def _match(line: str) -> re.Match[str] | None:
    return _LABEL.fullmatch(line.replace('"', "").rstrip())


def parse(lines: Sequence[str], path: Path) -> Intervals:
    """The labels in a file's `lines`, as speakers, as words, or as both where they read "Ann: words"."""
    phrases: list[Phrase] = []
    for row, line in enumerate(lines, 1):
        match = _match(line)
        is_title = not (phrases or match or re.search(r"[\t;,]\S|\d\s+\d", line.strip("\t;, ")))
        if is_title or _NO_LABEL.match(line):
            continue
        label = (match["label"] or "").strip("\t ").replace("\t", ": ", 1) if match else ""
        if not match or stamp_seconds(match["start"]) > stamp_seconds(match["stop"]) or _MEASURED.match(label):
            raise InputError(
                f"{path}, line {row} is no label. One has a start, a later stop and a name, with tabs between them. "
                "Any other table of turns or words needs the headings start and stop, and speaker or text."
            )
        phrases.append(Phrase(label, stamp_seconds(match["start"]), stamp_seconds(match["stop"])))
    starts, stops = np.array([(phrase.start, phrase.stop) for phrase in phrases]).reshape(-1, 2).T
    if look_like_milliseconds(starts, stops, None) and not any(re.search(r"\d[.,]0{3}", line) for line in head(lines)):
        raise InputError(f"{path}: the times look too large for seconds. Head them start_ms, stop_ms and speaker.")
    labels = [phrase.text for phrase in phrases]
    if not any(letter.isalpha() for label in labels for letter in label):
        # Audacity numbers the sounds that it finds, and a diariser its speakers.
        return Intervals(starts, stops, labels if len(set(labels)) < len(labels) else None, None, None)
    if are_names(labels):
        return Intervals(starts, stops, labels, None, None)
    texts, _, _, speakers = zip(*with_names(phrases), strict=True)
    if any(speakers):
        return Intervals(starts, stops, [name or "" for name in speakers], list(texts), None)
    if all(len(label.split()) <= MAX_NAME_WORDS for label in labels) and len(set(labels)) <= MAX_TRACK_SPEAKERS:
        return Intervals(starts, stops, labels, None, None)
    return Intervals(starts, stops, None, labels, None)
