"""One row of a manifest, or the inputs of one prediction."""

import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError, model_validator

from cuefuse._study.config import ColumnConfig, Config, validation_message
from cuefuse._study.file_objects import HeldFile, file_source, is_file_object
from cuefuse._study.lanes import Lane, LaneExtractor, Mark
from cuefuse._study.persons import PERSON, Person, parse_person
from cuefuse._study.speakers import SpeakerChoice
from cuefuse._study.spelling import label_key
from cuefuse.errors import InputError, choices
from cuefuse.sheets.memory import cell_text, is_missing
from cuefuse.signals._file_keys import OwnFile

# In place of a file of segments: the whole recording is the subject.
WHOLE = "all"
# The key under which a prediction takes other recordings of the same person.
BASELINE = "baseline"


@dataclass(frozen=True)
class SheetLayout:
    """How the config has a sheet read.

    Attributes:
        classes: What `labels.map` makes of a label, by its `label_key`.
        ignored: The keys of the labels whose rows are left out.
        unused: Headings, in lower case, that only look like a manifest's.
        design: The columns that say how rows are split.
        own: Whether this is the sheet that the config names. Any other may be a plain manifest instead.
        predicting: Whether the sheet is only to be predicted, so that neither its labels nor its people matter.
    """

    sheet: str | None = None
    root: Path = Path()
    columns: Mapping[str, ColumnConfig] = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()
    unused: frozenset[str] = frozenset()
    design: tuple[str, ...] = ()
    own: bool = False
    predicting: bool = False

    @classmethod
    def of(cls, config: Config) -> Self:
        """The layout that a config's `sheet`, `root`, `[columns]` and `[labels]` describe."""
        classes = {label_key(label): name for label, name in config.labels.map.items()}
        ignored = frozenset(map(label_key, config.labels.ignore))
        design = tuple(filter(None, (config.evaluation.group, config.evaluation.split)))
        columns = {name: rule for name, rule in config.columns.items() if rule}
        unused = frozenset(name.casefold() for name, rule in config.columns.items() if not rule)
        return cls(config.sheet, config.root or Path(), columns, classes, ignored, unused, design)

    def for_prediction(self) -> Self:
        """The layout of a sheet that is only predicted.

        A model may come from anyone, so it leads to no file outside the folder of the sheet that its user names.
        """
        return replace(self, predicting=True, root=Path())

    def ignores(self, label: str) -> bool:
        """Whether rows with this label, before or after mapping, are left out."""
        return bool(self.ignored & {label_key(label), label_key(self.classes.get(label_key(label), label))})


@dataclass(frozen=True)
class ManifestColumns:
    """The manifest columns that a study's lanes read, the `layout` by which a sheet gives them, and who reads them.

    `unused` are those that only the reference lanes of a model's study read. A prediction passes over them.
    """

    inputs: tuple[str, ...]
    segments: tuple[str, ...]
    baselines: tuple[Mark, ...] = ()
    layout: SheetLayout = field(default_factory=SheetLayout, compare=False)
    extractors: tuple[LaneExtractor, ...] = field(default=(), compare=False, repr=False)
    unused: tuple[str, ...] = ()

    @classmethod
    def of(cls, lanes: Iterable[Lane], config: Config) -> Self:
        """The columns that these lanes read, with any candidate of their searches."""
        lanes = [variant for lane in lanes for variant in lane.variants]
        extractors = tuple(extractor for lane in lanes for extractor in lane.extractors)
        inputs = dict.fromkeys(extractor.input for extractor in extractors)
        segments = dict.fromkeys(lane.config.segments for lane in lanes if lane.config.segments)
        baselines = dict.fromkeys(lane.baseline for lane in lanes if lane.baseline)
        return cls(tuple(inputs), tuple(segments), tuple(baselines), SheetLayout.of(config), extractors)

    @property
    def files(self) -> tuple[str, ...]:
        """The columns that hold a file or a signal."""
        return self.inputs + self.segments

    @property
    def times(self) -> tuple[str, ...]:
        """The optional columns that hold seconds: the span, and each file's offset."""
        return ("start", "stop", *(f"{column}.offset" for column in self.files))

    @property
    def speakers(self) -> tuple[str, ...]:
        """The optional columns that name the subject in a transcript or a file of turns."""
        return tuple(f"{column}.speaker" for column in self.files)

    @property
    def persons(self) -> tuple[str, ...]:
        """The optional columns that say whom to follow in a video."""
        return tuple(f"{column}.{PERSON}" for column in self.inputs)

    def is_followed(self, name: str) -> bool:
        """Whether any lane could obey this one of `persons`."""
        return any(f"{each.input}.{PERSON}" == name and each.takes_person for each in self.extractors)

    def person(self, name: str, value: Any) -> Person:
        """Whom a value for one of `persons` names. Raises `InputError` if it names nobody, or no lane could obey."""
        if not self.is_followed(name):
            column = name.removesuffix(f".{PERSON}")
            raise InputError(
                f"{name} chooses among the people in a picture, and no lane of '{column}' can. Leave it out, or for "
                f"one of several voices give {column}.speaker."
            )
        return parse_person(value, name)


class Recording(BaseModel, frozen=True):
    """One row of a manifest, or the inputs of one prediction.

    Attributes:
        inputs: A path, signal or bare value per column, or a `HeldFile`, which needs `on_disk` to be read.
        times: The seconds given for `ManifestColumns.times`.
        speakers: The names given for `ManifestColumns.speakers`, and as "subject" the row's own subject.
        persons: Those given for `ManifestColumns.persons`.
        files: The files that its row names, by which a table that is keyed by file knows it.
        subject: The person, set only where a lane has a baseline.
        marks: The baselines that it serves as. With any, it is itself neither learnt from nor predicted.
    """

    id: str | None = None
    inputs: dict[str, Any] = {}
    times: dict[str, float] = {}
    speakers: dict[str, str] = {}
    persons: dict[str, Any] = {}
    files: tuple[OwnFile, ...] = ()
    subject: str | None = None
    marks: frozenset[Any] = frozenset()

    @model_validator(mode="after")
    def _span(self) -> Self:
        if not all(map(math.isfinite, self.times.values())):
            raise ValueError("start, stop and offsets must be finite")
        if self.times.get("start", -math.inf) >= self.times.get("stop", math.inf):
            raise ValueError(f"start ({self.times['start']:g} s) must be before stop ({self.times['stop']:g} s)")
        return self

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """A recording with these fields. Raises `InputError` if its times are wrong."""
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(validation_message(error.errors()[0])) from None

    @classmethod
    def given(cls, values: Mapping[str, Any], columns: ManifestColumns) -> Self:
        """From what a caller passes to `predict`, which has the keys of a manifest's row."""
        if not isinstance(values, Mapping):
            raise InputError(f"Give the inputs by name, such as {{'{columns.inputs[0]}': path}}.")
        inputs: dict[str, Any] = {}
        times, speakers, persons = {}, {}, {}
        files: dict[int, Path | HeldFile] = {}  # A stream that is given as two inputs can be read only once.
        for key, value in values.items():
            if key not in (*columns.files, *columns.times, *columns.speakers, *columns.persons, "id"):
                if key in columns.unused or str(key).rpartition(".")[0] in columns.unused:
                    continue
                raise InputError(f"The model has no input '{key}'. {choices(key, columns.files)}")
            if is_missing(value) or key == "id":
                continue
            if key in columns.times:
                times[key] = _seconds(value, key)
            elif key in columns.speakers:
                speakers[key] = cell_text(value)
            elif key in columns.persons:
                persons[key] = columns.person(key, value)
            elif not isinstance(value, str | os.PathLike) and is_file_object(key, value, columns.extractors):
                if id(value) not in files:
                    files[id(value)] = file_source(key, value, columns.extractors)
                inputs[key] = files[id(value)]
            elif not isinstance(value, str | os.PathLike) or (key in columns.segments and value == WHOLE):
                inputs[key] = value
            else:
                inputs[key] = Path(value).absolute()
                if not os.path.exists(value):  # noqa: PTH110  (Path.exists raises on a long text)
                    raise InputError(f"{key}: there is no file {str(value)[:200]}. Give a path, bytes or a signal.")
        name = cell_text(values.get("id")) or None
        return cls.checked(id=name, inputs=inputs, times=times, speakers=speakers, persons=persons)

    def is_baseline_of(self, lane: Lane) -> bool:
        """Whether it counts towards its person's baseline in this lane."""
        return lane.baseline == "subject" or lane.baseline in self.marks

    def speaker(self, column: str) -> SpeakerChoice:
        """What is known of the subject's name in a column's transcript or turns."""
        return SpeakerChoice(column, self.speakers.get(f"{column}.speaker"), self.speakers.get("subject"))

    def person(self, column: str) -> Person | None:
        """Whom to follow in a column's video, if the row says."""
        return self.persons.get(f"{column}.{PERSON}")

    def offset(self, column: str) -> float:
        """The second on the recording's clock at which a column's file begins."""
        return self.times.get(f"{column}.offset", 0.0)

    def __str__(self) -> str:
        return self.id or "the recording"


@contextmanager
def on_disk(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    """The recordings with a path in place of each `HeldFile`. Those files last until the `with` block ends."""
    held = {each for recording in recordings for each in recording.inputs.values() if isinstance(each, HeldFile)}
    if not held:
        yield list(recordings)
        return
    with tempfile.TemporaryDirectory(prefix="cuefuse-", ignore_cleanup_errors=True) as folder:
        # Each keeps its name, by which a table may know its rows, and so needs a folder of its own.
        paths = {file: Path(folder, str(number), file.name) for number, file in enumerate(held)}
        for file, path in paths.items():
            path.parent.mkdir()
            path.write_bytes(file.content)
        stored = []
        for recording in recordings:
            files = {name: paths[each] for name, each in recording.inputs.items() if isinstance(each, HeldFile)}
            stored.append(recording.model_copy(update={"inputs": recording.inputs | files}))
        try:
            yield stored
        except InputError as error:
            error.args = (without_stored_folders(str(error)),)
            raise


def without_stored_folders(message: str) -> str:
    """The message with the bare names of the files of `on_disk`, whose folders mean nothing to the caller."""
    if tempfile.tempdir is None:  # No temporary file was ever made, and perhaps none can be.
        return message
    return re.sub(re.escape(str(Path(tempfile.gettempdir(), "cuefuse-"))) + r"\w+[/\\]\d+[/\\]", "", message)


def _seconds(value: Any, key: str) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return value
    import pandas as pd

    from cuefuse.sheets import seconds

    try:
        return seconds(pd.Series([value]), key)[0]
    except InputError:
        raise InputError(
            f"{key}: '{value[:40]}' is not a time. Write seconds (83.5), m:ss.f (1:23.5) or h:mm:ss.f."
        ) from None
