"""A file's path without its marks: the folders and words that tell devices apart, such as `audio/` or `_cam`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from unicodedata import normalize

from cuefuse._init.patterns import Pattern
from cuefuse._study.spelling import folded

# The kind of a file that holds spans.
ANNOTATIONS = "annotations"
# A word that fewer of a kind's files bear is part of their names, not the mark of a device.
MIN_SHARE = 0.2
_GAP = re.compile(r"([_\-\s.]+)")
# What labs call their devices, programs and formats, whether or not a reader is installed for them.
_DEVICE = (
    "(?:audio|sound|wav|mp3|mic|microphone|video|mp4|cam|camera|webcam|mocap|xsens|mvnx|bvh|c3d|skeleton"
    "|openface|openpose|transcript|transcription|text|txt|elan|eaf)s?"
)
_NUMBERED = "(?:mic|microphone|cam|camera)"
# In cam_1 the number tells devices apart, but in video_1 it tells takes apart. The second group is as in video1.
_IN_NAME = re.compile(
    rf"(?:^|[_\-\s.]+)(?:({_NUMBERED}[_\-\s]?\d|{_NUMBERED}[_\-\s][a-z]$|{_DEVICE})(?![^_\-\s.])|({_DEVICE})(?=\d))",
    re.I,
)
_FOLDER = re.compile(rf"(?:(?:{_NUMBERED} [a-z]|{_DEVICE}(?: ?\d)?|files|recordings)(?: |$))+")
# On other kinds of file these may be classes, so they are marks only as a folder or a last word of this kind.
_OF_KIND = {
    ANNOTATIONS: re.compile("(annotation|answer|label|turn|export)s?"),
    "turns": re.compile("(label|turn|segment|speaker|diari[sz]ation)s?"),
    "table": re.compile("acc|bvp|ecg|eda|eeg|emg|gsr|hr|ibi|ppg|resp|temp"),
    "video": re.compile("front|side"),
}


def words(name: str) -> str:
    """Give the same text for names that differ only in case, Unicode form or what stands between their words."""
    return _GAP.sub(" ", folded(name)).strip()


@dataclass(frozen=True, eq=False)
class FoundFile:
    """A file of the study.

    Attributes:
        kind: The manifest's name for such files, or `ANNOTATIONS`.
        relative: Its path within the study's folder, up to and with its `ending`.
        folders, stem: That path without its ending and its `marks`.
    """

    path: Path
    kind: str
    relative: str
    ending: str
    folders: list[str]
    stem: str
    marks: list[str]

    @classmethod
    def of(cls, path: Path, relative: str, kind: str, ending: str, name_tails: str = "") -> Self:
        """Describe a file, and take from its path the well-known marks and what the expression `name_tails` fits."""
        relative = normalize("NFC", relative)
        *parents, name = relative.split("/")
        own_marks = _OF_KIND.get(kind)
        folders, marks = [], []
        for folder in parents:
            if _FOLDER.fullmatch(words(folder)) or (own_marks and own_marks.fullmatch(words(folder))):
                marks.append(words(folder))
            else:
                folders.append(folder)
        stem = re.sub(name_tails, "", name[: len(name) - len(ending)])
        if found := _IN_NAME.findall(stem):
            marks += [words(word or numbered) for word, numbered in found]
            stem = _IN_NAME.sub(lambda match: "_" if match[2] else "", stem).lstrip("_-. ")
        file = cls(path, kind, relative, ending, folders, stem, marks)
        return file.without({file.last_word}) if own_marks and own_marks.fullmatch(file.last_word) else file

    @property
    def key(self) -> tuple[str, ...]:
        """What the files of one take have in common."""
        return tuple(filter(None, map(words, [*self.folders, self.stem])))

    @property
    def last_word(self) -> str:
        """The last word of `stem`, in lower case."""
        return folded(_GAP.split(self.stem)[-1])

    @property
    def possible_marks(self) -> set[str]:
        """Its last word, and its folders with a `/` after each."""
        return {self.last_word, *map(_as_mark, self.folders)} - {""}

    def without(self, marks: set[str]) -> Self:
        """Give the same file, with those of its `possible_marks` taken from its path."""
        taken = sorted(mark.removesuffix("/") for mark in self.possible_marks & marks)
        folders = [folder for folder in self.folders if _as_mark(folder) not in marks]
        stem = "".join(_GAP.split(self.stem)[:-2]) if self.last_word in marks else self.stem
        return replace(self, folders=folders, stem=stem, marks=self.marks + taken)

    def fields(self, patterns: Sequence[Pattern]) -> dict[str, str]:
        """Give the fields of the first pattern that fits, trying each without marks and ending first."""
        bare = "/".join([*self.folders, self.stem])
        for pattern in patterns:
            for spelling in (bare, bare.rstrip("/"), self.relative.removesuffix(self.ending), self.relative):
                found = pattern.match(spelling)
                if found and not _FOLDER.fullmatch(words(found.get("subject", ""))):
                    return found
        return {}


def without_own_marks(files: list[FoundFile], patterns: Sequence[Pattern]) -> list[FoundFile]:
    """Take away a lab's own marks: those that only one kind of file has, and without which the files pair up."""
    sizes = Counter(file.kind for file in files)
    if len(sizes) < 2:
        return files
    bearers: dict[str, list[FoundFile]] = defaultdict(list)
    for file in files:
        for mark in file.possible_marks:
            bearers[mark].append(file)
    mixed = {mark for mark, own in bearers.items() if len({file.kind for file in own}) > 1}
    # Beside folders that hold several kinds, one that holds a single kind is a person with a file missing.
    folders = {(depth, _as_mark(name)) for file in files for depth, name in enumerate(file.folders)}
    depths = {depth for depth, mark in folders if mark in mixed}
    people = {mark for depth, mark in folders if depth in depths}
    field_values = {words(value) for file in files for value in file.fields(patterns).values()}
    # Nor is one of a numbered series, such as day1 and day2, a mark.
    series = Counter(re.sub(r"\d+", "#", mark) for mark in bearers)
    marks = set()
    for mark in bearers.keys() - mixed - people:
        # A kind with several files in each take outnumbers the takes.
        n_takes = min(sizes[bearers[mark][0].kind], sizes.most_common(2)[1][1])
        is_common = len(bearers[mark]) >= max(2, MIN_SHARE * n_takes)
        if is_common and mark.removesuffix("/") not in field_values and series[re.sub(r"\d+", "#", mark)] == 1:
            marks.add(mark)
    if not marks:
        return files
    gained = _paired([file.without(marks) for file in files]) - _paired(files)
    marks = {mark for mark in marks if 2 * sum(file.path in gained for file in bearers[mark]) > len(bearers[mark])}
    return [file.without(marks) for file in files]


def _as_mark(folder: str) -> str:
    return f"{words(folder)}/"


def _paired(files: list[FoundFile]) -> set[Path]:
    """The files that share their key with a file of another kind."""
    kinds = defaultdict(set)
    for file in files:
        kinds[file.key].add(file.kind)
    return {file.path for file in files if file.key and len(kinds[file.key]) > 1}
