"""What kind of input a file is, as the installed readers find by trying it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuefuse._extraction.reading import advance
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.presets import file_readers
from cuefuse._registry.registry import Component, Registry
from cuefuse._registry.spec import Spec
from cuefuse.errors import CuefuseError, InputError, NoSignal, UnreadableFile
from cuefuse.limits import Limits, TooLarge, limited
from cuefuse.npy import open_npy
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform
from cuefuse.signals.timed import extent

# The manifest's column for each of the engine's signals. The more particular come first: most files are text, and
# most text with numbers is a table. A plugin's own signal comes before them all. A transcript also tells turns.
COLUMNS = {Video: "video", Waveform: "audio", Skeleton: "mocap", Table: "table", Text: "text", Turns: "turns"}
LABEL_COLUMNS = ("label", "class")
# The ending that a reader of folders claims.
FOLDER = "/"
# A larger file is known by its ending alone, since reading it takes more than a moment.
MAX_TRIED_BYTES = 2**23
# A reader that keeps these limits stops at the first frame or block of sound, having shown that there is one.
_FIRST_FRAME = Limits(frames=0, sample_rate=0)


@dataclass(frozen=True)
class FileKind:
    """What readers make of a file.

    Attributes:
        signals: The classes of signal that it gives, the chief one first.
        timed: Whether a span can be cut from it.
        obstacle: What its reader asked for, if it needs an option.
        ids: The recordings that a table serves, if there are several.
        telling: The columns of a table that may tell the label or the subject, and so are no features.
        array: Whether a table is a bare array.
        in_cells: Whether the manifest holds the signal itself, in place of a path.
    """

    signals: tuple[type, ...]
    timed: bool = True
    obstacle: str = ""
    ids: frozenset[str] = frozenset()
    telling: tuple[str, ...] = ()
    array: bool = False
    in_cells: bool = False

    @property
    def column(self) -> str:
        """The manifest's name for such files. A plugin's signal `HeartRate` gives `heart_rate`."""
        if self.array:
            return "array"
        return COLUMNS.get(self.signals[0]) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.signals[0].__name__).lower()


class KindFinder:
    """Tries the registry's readers on files."""

    def __init__(self, registry: Registry) -> None:
        ranks = {signal: rank for rank, signal in enumerate(COLUMNS)}
        self._readers = file_readers(registry)
        self._readers.sort(key=lambda reader: (ranks.get(reader[1].gives, -1), reader[1].gives.__name__))
        self._endings = {ending for _, reader in self._readers for ending in reader.suffixes}

    def ending(self, path: Path) -> str:
        """Give the longest ending that a reader claims, such as `.csv.gz`, or else the file's last."""
        return max(filter(path.name.lower().endswith, self._endings), key=len, default=path.suffix.lower())

    def kind(self, path: Path, ending: str) -> FileKind | None:
        """Ask the readers that claim the ending, or else those that claim none. None if no reader takes the file."""
        claims = [(component, reader) for component, reader in self._readers if ending in reader.suffixes]
        for component, reader in claims:
            if kind := _kind_by(component, reader, path, last=component is claims[-1][0]):
                return kind
        signals = []
        for component, reader in self._readers:
            if claims or reader.suffixes or reader.gives in signals:
                continue
            if not isinstance(_try_reading(component, reader, path), UnreadableFile | NoSignal):
                signals.append(reader.gives)
        return FileKind(tuple(signals)) if signals else None


def _kind_by(component: Component, reader: Abilities, path: Path, last: bool) -> FileKind | None:
    """What one reader makes of a file. The `last` to claim it keeps it even if it is damaged."""
    outcome = _try_reading(component, reader, path)
    if isinstance(outcome, Table):
        data = outcome.data
        if not last and 2 * data.select_dtypes("number").shape[1] < max(data.shape[1], 1):
            return None  # Prose with commas.
        ids = frozenset(data.get("id", ()))
        return FileKind(
            (Table,),
            timed=outcome.times is not None,
            ids=ids if len(ids) > 1 else frozenset(),
            telling=LABEL_COLUMNS if any(str(name).casefold() in LABEL_COLUMNS for name in data) else (),
            array=path.suffix.lower() == ".npy",
        )
    if isinstance(outcome, InputError) and (last or _holds_points(path)):
        return FileKind((reader.gives,), obstacle=str(outcome))
    if outcome is not None and not isinstance(outcome, CuefuseError):
        return FileKind((reader.gives,), timed=extent(outcome) is not None)
    if (last and not path.is_dir()) or (outcome is None and reader.gives is Table):
        return FileKind((reader.gives,), timed=reader.gives is not Text)
    return None


def _try_reading(component: Component, reader: Abilities, path: Path) -> Any:
    """The signal or the error; or None for a large file that is sound as far as it was read."""
    if reader.suffixes and path.stat().st_size > MAX_TRIED_BYTES:
        return None
    try:
        with limited(_FIRST_FRAME if reader.keeps_limits and not reader.suffixes else Limits()):
            return advance(Spec.create(component, {}, path.parent), path)
    except TooLarge:
        return None
    except CuefuseError as error:
        return error


def _holds_points(path: Path) -> bool:
    """Whether it is an array of frames × joints × coordinates, whose reader only lacks the joints' names."""
    with suppress(UnreadableFile):
        shape = open_npy(path).shape
        return len(shape) == 3 and shape[2] in (2, 3)
    return False
