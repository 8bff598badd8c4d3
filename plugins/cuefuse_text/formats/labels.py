"""Audacity's label tracks: a start, a stop and a label on each line, with no headings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError
from cuefuse.sheets.intervals import Intervals, look_like_milliseconds
from cuefuse_text.formats.tables import head
from cuefuse_text.phrases import MAX_TRACK_SPEAKERS, Phrase, are_names, stamp_seconds, with_names

# Audacity writes the decimal mark of the user's language. Other programs write spaces in place of its tabs.
_SECONDS = r"-?\d{1,9}(?:[.,]\d+)?"
_LABEL = re.compile(rf"\s*({_SECONDS})[\t ]+({_SECONDS})(?:[\t ](.*))?")
# A line that begins so gives the frequencies of the label above it.
_SPECTRAL = "\\"
# A few labels that are all as short as this are names, even if none comes twice.
MAX_NAME_WORDS = 2


def are_labels(lines: Sequence[str]) -> bool:
    """Whether the `lines` of a text file are a label track. Those of prose seldom begin with two fractions."""
    first = [line for line in head(lines) if not line.startswith(_SPECTRAL)]
    matches = [match for line in first if (match := _LABEL.fullmatch(line))]
    marked = any("\t" in match[0] or not (match[1].isdigit() or match[2].isdigit()) for match in matches)
    return marked and 2 * len(matches) > len(first) and _LABEL.fullmatch(first[0]) is not None


def parse(lines: Sequence[str], path: Path) -> Intervals:
    """The labels in a file's `lines`, as speakers, as words, or as both where they read "Ann: words"."""
    phrases = []
    for row, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(_SPECTRAL):
            continue
        match = _LABEL.fullmatch(line)
        if not match or stamp_seconds(match[1]) > stamp_seconds(match[2]):
            raise InputError(
                f"{path}, line {row} is no label. One has a start, a later stop and a name, with tabs between them. "
                "Any other table needs headings."
            )
        label = (match[3] or "").strip().replace("\t", ": ", 1)
        phrases.append(Phrase(label, stamp_seconds(match[1]), stamp_seconds(match[2])))
    starts, stops = np.array([(phrase.start, phrase.stop) for phrase in phrases]).reshape(-1, 2).T
    if look_like_milliseconds(starts, stops, None) and not re.search("[.,]", head(lines)[0].split()[0]):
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
