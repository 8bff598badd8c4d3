"""What kind of input a file is, as the installed readers find by trying it."""

import codecs
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cuefuse._extraction.reading import advance
from cuefuse._registry.abilities import Abilities, name_tail, side_files
from cuefuse._registry.presets import file_readers
from cuefuse._registry.registry import Component, Registry
from cuefuse._registry.spec import Spec, parameters
from cuefuse._study.routes import claimed_ending
from cuefuse.errors import CuefuseError, InputError, NoSignal, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.npy import open_npy
from cuefuse.sheets import SUFFIXES, WORKBOOKS
from cuefuse.sheets.intervals import SeveralRecordings
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform
from cuefuse.signals.timed import extent

# The manifest's column for each of the engine's signals. The more particular come first: most files are text, and
# most text with numbers is a table. A plugin's own signal comes before them all. A transcript also tells turns.
COLUMNS = {Video: "video", Waveform: "audio", Skeleton: "mocap", Table: "table", Text: "text", Turns: "turns"}
LABEL_COLUMNS = ("label", "class")
# The ending that a reader of folders claims.
FOLDER = "/"
# Reading a larger file takes more than a moment. It is known by its ending, or if it is a sheet, by its beginning.
MAX_TRIED_BYTES, BEGINNING_BYTES = 2**23, 2**20
# Turns may be filled in with a few marks, such as "x", or "speech" and "silence". A transcript has more words.
MAX_MARKS = 3
# What a reader of points from a video may have to be told about that video, with values to try it by.
PICTURE_OPTIONS: dict[str, Any] = {"rate": 30, "image_size": [1920, 1080]}
# What a reader of points may advise for a file that does hold a body, but several, or one that it doubts.
_ADVICE = re.compile(r'\bsubject = "(?P<subject>[^"]*)"|\bcheck_body = false')
# A reader that keeps these limits stops at the first frame or block of sound, having shown that there is one.
_FIRST_FRAME = Limits(frames=0, sample_rate=0)


@dataclass(frozen=True)
class FileKind:
    """What readers make of a file.

    Attributes:
        signals: The classes of signal that it gives, the chief one first.
        timed: Whether a span can be cut from it.
        obstacle: What its reader asked for, if it needs an option.
        lacks: Those of `PICTURE_OPTIONS` with which it can be read.
        ids: The recordings that a table serves, if there are several.
        telling: The columns of a table that may tell the label or the subject, and so are no features.
        array: Whether a table is a bare array.
        in_cells: Whether the manifest holds the signal itself, in place of a path.
        has_speakers: Whether several people speak in a transcript or file of turns.
        several_tracks: Whether it has more than one sound track.
    """

    signals: tuple[type, ...]
    timed: bool = True
    obstacle: str = ""
    lacks: tuple[str, ...] = ()
    ids: frozenset[str] = frozenset()
    telling: tuple[str, ...] = ()
    array: bool = False
    in_cells: bool = False
    has_speakers: bool = False
    several_tracks: bool = False

    @property
    def column(self) -> str:
        """The manifest's name for such files. A plugin's signal `HeartRate` gives `heart_rate`."""
        if self.array:
            return "array"
        return COLUMNS.get(self.signals[0]) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.signals[0].__name__).lower()


class KindFinder:
    """Tries the registry's readers on files.

    Attributes:
        refusals: The first reason that a reader gave for each file.
        name_tails: A regular expression for what programs append to a recording's name.
    """

    def __init__(self, registry: Registry) -> None:
        self.refusals: dict[Path, str] = {}
        ranks = {signal: rank for rank, signal in enumerate(COLUMNS)}
        self._readers = file_readers(registry)
        self._readers.sort(key=lambda reader: (ranks.get(reader[1].gives, -1), reader[1].gives.__name__))
        self._endings = {ending for _, reader in self._readers for ending in reader.suffixes}
        classes = [component.load() for component, _ in self._readers]
        self._side_files = [pair for reader in classes for pair in side_files(reader).items()]
        self.name_tails = "|".join(filter(None, map(name_tail, classes)))

    def ending(self, path: Path) -> str:
        """Give the longest ending that a reader claims, such as `.csv.gz`, or else the file's last."""
        return claimed_ending(path, self._endings) or path.suffix.lower()

    def side_files(self, names: Collection[str]) -> set[str]:
        """Give the names that readers know to hold no measurements, in a folder with files of these names."""
        return {side for name, sides in self._side_files if name in names for side in sides}

    def kind(self, path: Path, ending: str) -> FileKind | None:
        """Ask the readers that claim the ending, or else those that claim none. None if no reader takes the file."""
        claims = [(component, reader) for component, reader in self._readers if ending in reader.suffixes]
        if claims:
            with _beginning(path) as tried:
                return self._claimed_kind(claims, tried, path)
        signals, tracks = [], False
        for component, reader in self._readers:
            if reader.suffixes or reader.gives in signals:
                continue
            if not isinstance(_try_reading(component, reader, path), UnreadableFile | NoSignal):
                signals.append(reader.gives)
                if "track" in parameters(component.load()):
                    tracks = not isinstance(_try_reading(component, reader, path, {"track": 2}), CuefuseError)
        return FileKind(tuple(signals), several_tracks=tracks) if signals else None

    def spoken_kind(self, path: Path, has_words: bool) -> FileKind | None:
        """Ask only the readers of transcripts, or else only those of turns."""
        for component, reader in self._readers:
            if reader.gives is (Text if has_words else Turns) and self.ending(path) in reader.suffixes:
                return _kind_of(_try_reading(component, reader, path), path)
        return None

    def _claimed_kind(self, claims: list[tuple[Component, Abilities]], tried: Path, path: Path) -> FileKind | None:
        """The kind by the first reader that makes sense of `tried`, which is `path` or its beginning."""
        # By signal, what the file is if no reader does: a damaged one of its kind, or one that needs an option.
        unread: dict[type, FileKind] = {}
        has_rivals = len({reader.gives for _, reader in claims}) > 1
        for component, reader in claims:
            first = _try_reading(component, reader, tried)
            obstacle = str(first).replace(str(tried), str(path)) if isinstance(first, InputError) else ""
            may_be_points = obstacle and reader.gives is Skeleton
            if may_be_points and (points := _kind_with_options(component, reader, tried, path, obstacle)):
                return points
            kind = _kind_of(first, path)
            if kind and not (has_rivals and _is_a_poor_reading(first)):
                return kind
            if obstacle:
                self.refusals.setdefault(path, obstacle)
            if kind and reader.gives is Text:
                unread.pop(Table, None)
            # Many a .json or .txt is no transcript, so one that cannot be read as such is of no kind.
            is_doubtful = (first is not None and reader.gives in (Text, Turns)) or (path.is_dir() and not obstacle)
            if kind or not is_doubtful:
                unread.setdefault(reader.gives, kind or FileKind((reader.gives,), reader.gives is not Text, obstacle))
        return unread.get(Table) or next(iter(unread.values()), None)


def _kind_of(outcome: Any, path: Path) -> FileKind | None:
    """The kind of a file that a reader gave this for, or None if that is no signal."""
    if isinstance(outcome, SeveralRecordings):
        return FileKind((Turns,), ids=frozenset(outcome.turns), has_speakers=True)
    if outcome is None or isinstance(outcome, CuefuseError):
        return None
    if isinstance(outcome, Table):
        ids = frozenset(outcome.data.get("id", ()))
        return FileKind(
            (Table,),
            timed=outcome.times is not None,
            ids=ids if len(ids) > 1 else frozenset(),
            telling=LABEL_COLUMNS if any(str(name).casefold() in LABEL_COLUMNS for name in outcome.data) else (),
            array=path.suffix.lower() == ".npy",
        )
    signal = next((known for known in COLUMNS if isinstance(outcome, known)), type(outcome))
    has_speakers = isinstance(outcome, Text | Turns) and len(set(outcome.speakers or ())) > 1
    return FileKind((signal,), timed=extent(outcome) is not None, has_speakers=has_speakers)


def _is_a_poor_reading(signal: Any) -> bool:
    """Whether a table is prose with commas, or a transcript's words are only marks for who speaks."""
    if isinstance(signal, Table):
        measured = signal.data.drop(columns="id", errors="ignore")
        return 2 * measured.select_dtypes("number").shape[1] < max(measured.shape[1], 1)
    if isinstance(signal, Text) and extent(signal):
        return len(set(signal.words)) <= min(MAX_MARKS, len(signal.words) / 2)
    return False


def _kind_with_options(
    component: Component, reader: Abilities, tried: Path, path: Path, obstacle: str
) -> FileKind | None:
    """The kind of a file that gives a skeleton once its reader has the options for which it asks."""
    options: dict[str, Any] = {}
    known = parameters(component.load())
    message, has_other_needs = obstacle, False
    while True:
        asked = {name: value for name, value in PICTURE_OPTIONS.items() if re.search(rf"\b{name}\b", message)}
        if advice := _ADVICE.search(message):
            asked = {"subject": advice["subject"]} if advice["subject"] else {"check_body": False}
            if not has_other_needs:
                obstacle, has_other_needs = message, True
        name = next((name for name in asked if name in known and name not in options), None)
        if name is None:
            return FileKind((Skeleton,), obstacle=obstacle) if _holds_points(path) else None
        options[name] = asked[name]
        outcome = _try_reading(component, reader, tried, options)
        if isinstance(outcome, Skeleton):
            return FileKind((Skeleton,), obstacle=obstacle, lacks=() if has_other_needs else tuple(options))
        message = str(outcome).replace(str(tried), str(path))


def _try_reading(component: Component, reader: Abilities, path: Path, options: dict[str, Any] | None = None) -> Any:
    """The signal or the error; or None for a large file that is sound as far as it was read."""
    if reader.suffixes and path.stat().st_size > MAX_TRIED_BYTES:
        return None
    try:
        with limited(_FIRST_FRAME if reader.keeps_limits and not reader.suffixes else Limits()):
            return advance(Spec.create(component, options or {}, path.parent), path)
    except TooLarge:
        return None
    except CuefuseError as error:
        return error


@contextmanager
def _beginning(path: Path) -> Iterator[Path]:
    """The file itself; or for a large sheet of text, a copy of its first lines, which tell what it is."""
    if path.suffix.lower() not in set(SUFFIXES) - set(WORKBOOKS) or path.stat().st_size <= MAX_TRIED_BYTES:
        yield path
        return
    with path.open("rb") as file, TemporaryDirectory() as folder:
        start = file.read(BEGINNING_BYTES)
        # In UTF-16 as Windows writes it, a zero byte completes the line's end.
        end = start.rfind(b"\n") + 1 + start.startswith(codecs.BOM_UTF16_LE)
        Path(folder, path.name).write_bytes(start[:end])
        yield Path(folder, path.name)


def _holds_points(path: Path) -> bool:
    """Whether it is an array of frames × joints × coordinates, whose reader only lacks the joints' names."""
    with suppress(UnreadableFile):
        shape = open_npy(path).shape
        return len(shape) == 3 and shape[2] in (2, 3)
    return False
