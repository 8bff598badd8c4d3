"""What each file holds, as the installed readers find by trying a few of each sort."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cuefuse._extraction.reading import advance
from cuefuse._init.annotations import MAX_BYTES, Document
from cuefuse._init.answers import MAX_COLUMNS, read_answers, read_facts
from cuefuse._init.eaf import read_eaf
from cuefuse._init.export import read_export
from cuefuse._registry.registry import Component, Registry
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import suffixes_of
from cuefuse.errors import CuefuseError, InputError, NoSignal, PluginError, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.npy import open_npy
from cuefuse.sheets.rows import WORKBOOKS, open_sheet
from cuefuse.signals import Skeleton, Table, Text, Video, Waveform

NAMES = {Video: "video", Waveform: "audio", Skeleton: "mocap", Table: "table", Text: "text"}
SHEETS = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)
# Files tried among those whose paths differ only in their numbers. If they disagree, all are tried.
SAMPLES = 3
# Beyond this many sorts of one ending, only common words and those of a sheet of answers tell paths apart.
MAX_SORTS, _TELLING = 30, re.compile("answer|label|annot|export|subject|participant", re.I)
# A larger file is known by its ending alone, since reading it takes more than a moment.
MAX_TRIED_BYTES = 2**23
# A reader that keeps these stops at the first frame or block of sound, having shown that there is one.
_GLIMPSE = Limits(frames=0, sample_rate=0)


@dataclass(frozen=True)
class Kind:
    """`signals` are what a file gives, the chief one first. `obstacle` is what its reader asked for.

    Of a table: the `ids` that it serves, whether it is `labelled` by a column, and whether it is a bare `array`.
    """

    signals: tuple[type, ...]
    timed: bool = True
    obstacle: str = ""
    ids: frozenset[str] = frozenset()
    labelled: bool = False
    array: bool = False

    @property
    def name(self) -> str:
        if self.array:
            return "array"
        return NAMES.get(self.signals[0]) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.signals[0].__name__).lower()


@dataclass
class Survey:
    """`fields` are those of the patterns, by which a sheet may name recordings."""

    fields: list[str]
    inputs: dict[Path, Kind] = field(default_factory=dict)
    documents: list[Document] = field(default_factory=list)
    facts: dict[Path, pd.DataFrame] = field(default_factory=dict)
    unread: list[Path] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)


class Readers:
    """The readers of files, as against converters."""

    def __init__(self, registry: Registry) -> None:
        self._all: list[tuple[Component, Any]] = []
        for component in registry.all("reader"):
            with suppress(PluginError):
                if not hasattr(reader := component.load(), "reads") and hasattr(reader, "gives"):
                    self._all.append((component, reader))
        self._endings = {ending for _, reader in self._all for ending in suffixes_of(reader)}

    def ending(self, path: Path) -> str:
        return max(filter(path.name.lower().endswith, self._endings), key=len, default=path.suffix.lower())

    def kind(self, path: Path, ending: str) -> Kind | None:
        if claims := [each for each in self._all if ending in suffixes_of(each[1])]:
            return _claimed(path, claims, sure=ending != "/")
        tried = ((reader.gives, _attempt(each, reader, path)) for each, reader in self._all if not suffixes_of(reader))
        given = {signal for signal, outcome in tried if not isinstance(outcome, UnreadableFile | NoSignal)}
        return Kind(tuple(sorted(given, key=_precedence))) if given else None


def _precedence(signal: type) -> tuple[int, str]:
    """The more particular first: most files are text, and most text with numbers is a table."""
    return list(NAMES).index(signal) if signal in NAMES else -1, signal.__name__


def _attempt(component: Component, reader: Any, path: Path) -> Any:
    """The signal or the error, or None for a file that is fine as far as it was read."""
    glimpsed = getattr(reader, "keeps_limits", False) and not suffixes_of(reader)
    if not glimpsed and suffixes_of(reader) and path.stat().st_size > MAX_TRIED_BYTES:
        return None
    try:
        with limited(_GLIMPSE if glimpsed else Limits()):
            return advance(Spec.create(component, {}, path.parent), path)
    except TooLarge:
        return None
    except CuefuseError as error:
        return error


def _claimed(path: Path, claims: list[tuple[Component, Any]], sure: bool) -> Kind | None:
    """By the most particular reader that reads it, or else the least. Unless `sure`, it may be of no kind."""
    claims = sorted(claims, key=lambda claim: _precedence(claim[1].gives))
    for component, reader in claims:
        outcome, last = _attempt(component, reader, path), reader is claims[-1][1]
        if isinstance(outcome, Table):
            numbers = outcome.data.select_dtypes("number").shape[1]
            if last or 2 * numbers >= max(outcome.data.shape[1], 1):
                # A table with one id belongs to one recording, like any other file.
                ids = frozenset(outcome.data.get("id", ()))
                ids = ids if len(ids) > 1 else frozenset()
                labelled = any(str(name).casefold() in ("label", "class") for name in outcome.data)
                return Kind(
                    (Table,), outcome.times is not None, ids=ids, labelled=labelled, array=path.suffix.lower() == ".npy"
                )
        elif isinstance(outcome, InputError) and (last or _holds_points(path)):
            return Kind((reader.gives,), obstacle=str(outcome))
        elif outcome is None or isinstance(outcome, CuefuseError):
            if (last and sure) or (outcome is None and reader.gives is Table):
                return Kind((reader.gives,), reader.gives is not Text)
        else:
            return Kind((reader.gives,), hasattr(outcome, "cut"))
    return None


def _holds_points(path: Path) -> bool:
    """Whether it is an array of frames × joints × coordinates, whose reader only lacks the joints' names."""
    with suppress(UnreadableFile):
        shape = open_npy(path).shape
        return len(shape) == 3 and shape[2] in (2, 3)
    return False


def survey(paths: Iterable[Path], readers: Readers, fields: list[str]) -> Survey:
    found = Survey(fields)
    endings: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        if path.is_file() and not re.search("[\ud800-\udfff]", str(path)):
            endings[readers.ending(path)].append(path)
        else:
            found.unread.append(path)
    usual: dict[str, Kind] = {}
    unknown: list[Path] = []
    for ending, alike in ((ending, alike) for ending, own in endings.items() for alike in _sorts(own)):
        tried = {path: _examine(path, ending, readers, found) for path in _spread(alike)}
        kinds = [kind for kind in tried.values() if kind]
        agreed = len({kind.name for kind in kinds if isinstance(kind, Kind)}) < 2
        if not agreed or not all(isinstance(kind, Kind) and not kind.ids for kind in kinds):
            tried |= {path: _examine(path, ending, readers, found) for path in alike if path not in tried}
        elif kinds:
            # One video without sound, or one damaged file, does not speak for the rest.
            best = min((kind for kind in kinds if isinstance(kind, Kind)), key=lambda k: (k.obstacle, -len(k.signals)))
            usual.setdefault(ending, best)
            tried = dict.fromkeys(alike, best)
        found.inputs |= {path: kind for path in alike if isinstance(kind := tried.get(path), Kind)}
        unknown += [path for path in alike if not tried.get(path)]
    found.inputs |= {path: usual[ending] for path in unknown if (ending := readers.ending(path)) in usual}
    _add_folders(found, [path for path in unknown if path not in found.inputs], readers)
    return found


def _sorts(paths: list[Path]) -> Iterable[list[Path]]:
    """Paths that differ only in their numbers; or where names are all unlike, those that share depth and words."""
    shapes = [re.sub(r"\d+", "#", str(path)) for path in paths]
    if len(set(shapes)) > MAX_SORTS:
        split = [re.findall(r"(?:[^\W_]|#)+", shape) for shape in shapes]
        counts = Counter(word for words in split for word in set(words))
        kept = {word for word, count in counts.items() if count * MAX_SORTS > len(paths) or _TELLING.search(word)}
        shapes = [f"{len(path.parts)} {[*filter(kept.__contains__, w)]}" for path, w in zip(paths, split, strict=True)]
    sorts = defaultdict(list)
    for shape, path in zip(shapes, paths, strict=True):
        sorts[shape].append(path)
    return sorts.values()


def _spread(paths: list[Path]) -> list[Path]:
    return list(dict.fromkeys(paths[(len(paths) - 1) * step // (SAMPLES - 1)] for step in range(SAMPLES)))


def _examine(path: Path, ending: str, readers: Readers, found: Survey) -> Kind | bool | None:
    """The kind of an input; or True for a file that tells about inputs, which is then added to `found`."""
    if ending == ".eaf":
        try:
            found.documents.append(read_eaf(path))
        except UnreadableFile as error:
            found.damaged.append(str(error))
        return True
    if ending in SHEETS and path.stat().st_size <= MAX_BYTES:
        if _is_sheet(path) and (answers := read_answers(path)):
            found.documents.append(answers)
            return True
        with suppress(UnreadableFile):
            if exported := read_export(path):
                found.documents += exported
                return True
        if _is_sheet(path) and (facts := read_facts(path, found.fields)) is not None:
            found.facts[path] = facts
            if facts.shape[1] <= MAX_COLUMNS or "id" not in map(str.casefold, facts):
                return True
    return readers.kind(path, ending)


def _is_sheet(path: Path) -> bool:
    """Prose, with its stray quotation marks, may not be."""
    try:
        open_sheet(path, None, ("start", "stop", "label", "id"))
    except CuefuseError:
        return False
    return True


def _add_folders(found: Survey, unknown: list[Path], readers: Readers) -> None:
    """A folder of nothing but unknown files may be one recording, such as OpenPose's file per frame."""
    used = {path.parent for path in (*found.inputs, *found.facts, *(document.source for document in found.documents))}
    used |= {parent for folder in used for parent in folder.parents}
    counts = Counter(path.parent for path in unknown)
    folders = {
        folder: readers.kind(folder, "/") for folder, count in counts.items() if count > 1 and folder not in used
    }
    found.inputs |= {folder: kind for folder, kind in folders.items() if kind}
    found.unread += [path for path in unknown if not folders.get(path.parent)]
