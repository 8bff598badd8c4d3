"""Which files are of one take. A mark is a folder or a word that tells the device apart, such as `audio/` or `_cam`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Self
from unicodedata import normalize

from cuefuse._init.annotations import Document
from cuefuse._init.patterns import Pattern
from cuefuse._study.spelling import folded

ANNOTATIONS = "annotations"
_GAP = re.compile(r"([_\-\s.]+)")
_DEVICE = (
    "(?:audio|sound|wav|mp3|mic|microphone|video|mp4|cam|camera|webcam|mocap|xsens|mvnx|bvh|c3d|skeleton"
    "|openface|openpose|transcript|transcription|text|txt|elan|eaf)s?"
)
_NUMBERED = "(?:mic|microphone|cam|camera)"
# As a word of a name. In cam_1 the number tells devices apart, but in video_1 it tells takes apart.
_IN_NAME = re.compile(
    rf"(?:^|[_\-\s.]+)(?:({_NUMBERED}[_\-\s]?\d|{_NUMBERED}[_\-\s][a-z]$|{_DEVICE})(?![^_\-\s.])|({_DEVICE})(?=\d))",
    re.I,
)
_FOLDER = re.compile(rf"(?:(?:{_NUMBERED} [a-z]|{_DEVICE}(?: ?\d)?|files|recordings)(?: |$))+")
# On other kinds of file these may be classes, so they are marks only as a folder or a last word of this kind.
_OF_KIND = {ANNOTATIONS: re.compile("(annotation|answer|label|turn|export)s?"), "video": re.compile("front|side")}
# A word that fewer of a kind's files bear is part of their names, not the mark of a device.
MIN_SHARE = 0.2


@dataclass(eq=False)
class File:
    """`folders` and `stem` are its path in the study's folder, less the `marks` that have been taken from them."""

    path: Path
    kind: str
    relative: str
    ending: str
    folders: list[str]
    stem: str
    marks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, path: Path, relative: str, kind: str, ending: str) -> Self:
        *folders, name = (relative := normalize("NFC", relative)).split("/")
        file = cls(path, kind, relative, ending, folders, name[: len(name) - len(ending)])
        own = _OF_KIND.get(kind, _FOLDER)
        marked = {folder for folder in folders if _FOLDER.fullmatch(words(folder)) or own.fullmatch(words(folder))}
        file.folders = [folder for folder in folders if folder not in marked]
        file.marks = [words(folder) for folder in folders if folder in marked]
        file.marks += [words(found[1] or found[2]) for found in _IN_NAME.finditer(file.stem)]
        if (less := _IN_NAME.sub(lambda found: "_" * bool(found[2]), file.stem)) != file.stem:
            file.stem = less.lstrip("_-. ")
        if kind in _OF_KIND and own.fullmatch(last := folded(_GAP.split(file.stem)[-1])):
            file.drop({last})
        return file

    def key(self, without: Iterable[str] = ()) -> tuple[str, ...]:
        """The same for the files of one take, once the marks `without` are gone too."""
        folders, stem = self._less(set(without)) if without else (self.folders, self.stem)
        return tuple(filter(None, map(words, (*folders, stem))))

    def candidates(self) -> set[str]:
        return {f"{words(folder)}/" for folder in self.folders} | {folded(_GAP.split(self.stem)[-1])} - {""}

    def _less(self, marks: set[str]) -> tuple[list[str], str]:
        pieces = _GAP.split(self.stem)
        folders = [folder for folder in self.folders if f"{words(folder)}/" not in marks]
        return folders, "".join(pieces[:-2]) if folded(pieces[-1]) in marks else self.stem

    def drop(self, marks: set[str]) -> None:
        self.marks += sorted(mark.removesuffix("/") for mark in self.candidates() & marks)
        self.folders, self.stem = self._less(marks)

    def fields(self, patterns: Sequence[Pattern]) -> dict[str, str] | None:
        bare = "/".join([*self.folders, self.stem])
        spellings = bare, bare.rstrip("/"), self.relative[: len(self.relative) - len(self.ending)], self.relative
        for found in (pattern.match([spelling]) for pattern in patterns for spelling in spellings):
            if found and not _FOLDER.fullmatch(words(found.get("subject", ""))):
                return found
        return None


def words(name: str) -> str:
    """The same for names that differ only in case, Unicode form or what stands between their words."""
    return _GAP.sub(" ", folded(name)).strip()


@dataclass(eq=False)
class Take:
    """The files that were recorded together. `fields` is None where no pattern fits any of them."""

    files: list[File]
    fields: dict[str, str] | None = None
    documents: list[Document] = field(default_factory=list)
    offsets: dict[Path, float] = field(default_factory=dict)
    id: str = ""

    @property
    def inputs(self) -> list[File]:
        return [file for file in self.files if file.kind != ANNOTATIONS]

    @property
    def folders(self) -> list[str]:
        return max((file.folders for file in self.files), key=len)

    def absorb(self, other: "Take") -> None:
        self.files += other.files
        self.documents += other.documents
        self.fields = (other.fields or {}) | (self.fields or {}) or None
        other.files, other.documents = [], []


def pair(files: list[File], patterns: Sequence[Pattern]) -> list[Take]:
    told = {words(value) for file in files for value in (file.fields(patterns) or {}).values()}
    marks = _learnt_marks(files, told)
    takes: dict[Hashable, Take] = {}
    for file in files:
        if marks:
            file.drop(marks)
        take = takes.setdefault(file.key(), Take([]))
        take.files.append(file)
        take.fields = take.fields or file.fields(patterns)
    found = _merged(takes.values(), lambda take: tuple(map(words, take.fields.values())) if take.fields else None)
    return _merged(found, lambda take: take.files[0].stem and words(take.files[0].stem))


def _learnt_marks(files: list[File], told: set[str]) -> set[str]:
    """Folders and last words that only one kind of file has, and without which those files find their partners."""
    bearers: dict[str, list[File]] = defaultdict(list)
    for file in files:
        for mark in file.candidates():
            bearers[mark].append(file)
    sizes = Counter(file.kind for file in files)
    shapes = Counter(re.sub(r"\d+", "#", mark) for mark in bearers)
    mixed = {mark for mark, own in bearers.items() if len({file.kind for file in own}) > 1}
    # Beside folders that hold several kinds, one that holds a single kind is a person with a file missing.
    beside = {depth for file in files for depth, name in enumerate(file.folders) if f"{words(name)}/" in mixed}
    people = {f"{words(name)}/" for file in files for depth, name in enumerate(file.folders) if depth in beside}
    marks = {
        mark
        for mark, own in bearers.items()
        if mark not in mixed and mark not in people and mark.removesuffix("/") not in told
        if len(own) >= max(2, MIN_SHARE * sizes[own[0].kind]) and shapes[re.sub(r"\d+", "#", mark)] == 1
    }

    def partnered(without: set[str]) -> set[File]:
        keys, kinds = [file.key(without) for file in files], defaultdict(set)
        for key, file in zip(keys, files, strict=True):
            kinds[key].add(file.kind)
        return {file for key, file in zip(keys, files, strict=True) if key and len(kinds[key]) > 1}

    gained = partnered(marks) - partnered(set()) if marks and len(sizes) > 1 else set()
    return {mark for mark in marks if 2 * len(gained.intersection(bearers[mark])) > len(bearers[mark])}


def _merged(takes: Iterable[Take], key: Callable[[Take], Hashable]) -> list[Take]:
    """Takes that share a key become one, where no two have a file of the same kind or disagree on a field."""
    takes, alike = list(takes), defaultdict(list)
    for take in takes:
        if name := key(take):
            alike[name].append(take)
    for first, *rest in alike.values():
        kinds = list(chain.from_iterable({file.kind for file in take.files} for take in (first, *rest)))
        fields = {tuple(map(words, take.fields.values())) for take in (first, *rest) if take.fields}
        if len(kinds) == len(set(kinds)) and len(fields) < 2:
            for other in rest:
                first.absorb(other)
    return [take for take in takes if take.files]


def name(takes: list[Take]) -> None:
    """Give each take an id: its files' name, with their folders where that alone would repeat."""

    def chief(take: Take) -> File:
        return min(take.files, key=lambda file: file.kind != ANNOTATIONS or not file.stem)

    def stem(take: Take) -> str:
        """With its marks where all files have the same, since tables call the recording so."""
        full = {file.relative.rpartition("/")[2].removesuffix(file.ending) for file in take.inputs}
        return full.pop() if len(full) == 1 and chief(take).stem else chief(take).stem

    stems = Counter(words(stem(take)) for take in takes)
    whole, used = max(stems.values(), default=0) > 1 or "" in stems, Counter[str]()
    for take in takes:
        file = chief(take)
        take.id = "_".join(filter(None, [*file.folders * whole, stem(take)])).strip() or file.path.name.strip()
        used[take.id] += 1
        take.id += f"~{used[take.id]}" * (used[take.id] > 1)


def columns(takes: list[Take]) -> dict[str, dict[Take, File]]:
    """The manifest's inputs. A kind has several only where a take has several files of it, as from two cameras."""
    variants: dict[tuple[str, tuple[str, ...], str, int], dict[Take, File]] = defaultdict(dict)
    for take in takes:
        seen = Counter[Hashable]()
        for file in take.inputs:
            sort = file.kind, tuple(file.marks), file.ending.lower()
            variants[*sort, seen[sort]][take] = file
            seen[sort] += 1
    kinds: dict[str, list[tuple[list[str], dict[Take, File]]]] = defaultdict(list)
    for (kind, marks, ending, _), cells in sorted(variants.items(), key=lambda item: (-len(item[1]), item[0])):
        home = next((home for _, home in kinds[kind] if home.keys().isdisjoint(cells)), None)
        if home is None:
            kinds[kind].append(([*marks, ending.lstrip(".")], cells))
        else:
            home |= cells
    found: dict[str, dict[Take, File]] = {}
    for kind, homes in sorted(kinds.items()):
        shared = set.intersection(*(set(names) for names, _ in homes)) | {kind}
        for number, (names, cells) in enumerate(homes, start=1):
            own = re.sub(r"\W+", "_", next((name for name in names if name not in shared), ""))[:20].strip("_")
            column = f"{kind}_{own}" if own and own != "offset" else kind
            found[f"{column}_{number}" if column in found else column] = cells
    return found
