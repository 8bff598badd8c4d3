"""The study's TOML file."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Integral, Real
from pathlib import Path
from sys import float_info
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_serializer,
    model_validator,
)

from cuefuse._study import templates
from cuefuse._study.id_patterns import IdPattern
from cuefuse.errors import InputError, choices
from cuefuse.hooks import DEFAULT_RULE

# As a lane's `segments`: the subject's turns are found in its input, unless the manifest has a column of this name.
AUTO = "auto"
# A config has a few thousand bytes, and tables some six deep.
MAX_BYTES, MAX_DEPTH = 2**20, 32
# A hundred bins tell every point of a scale in per cent apart.
MAX_BINS = 101
# tomllib takes memory as the square of a dotted key's parts.
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


def _named(value: Any) -> Any:
    choice = {"name": value} if isinstance(value, str) else value
    if not isinstance(choice, Mapping) or not isinstance(choice.get("name"), str):
        raise ValueError('give a name, or a table such as {name = "...", option = 10}')
    return choice


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | Mapping) else value


_TABLE = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
Choice = Annotated[dict[str, Any], BeforeValidator(_named), WithJsonSchema({"anyOf": [{"type": "string"}, _TABLE]})]
_Choices = Annotated[list[Choice], Field(min_length=1)]
Choices = Annotated[_Choices, BeforeValidator(_listed, json_schema_input_type=Choice | _Choices)]
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Label = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value, json_schema_input_type=str | bool),
]
LabelList = Annotated[list[Label], BeforeValidator(_listed, json_schema_input_type=Label | list[Label])]
Line = Annotated[str, Field(min_length=1, max_length=500)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ConfigTable(BaseModel):
    """A table of the config. It refuses unknown settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class LabelsConfig(ConfigTable):
    """How the manifest's labels become classes."""

    map: dict[Label, str] = Field(
        default={}, description='Renames or merges labels, as in `{0 = "deceptive", 1 = "truthful"}`.'
    )
    positive: Label | None = Field(default=None, description="The class that you want to detect, such as `deceptive`.")
    ignore: LabelList = Field(
        default=[],
        description="Rows with these labels, before or after `map`, are left out of training and evaluation. List "
        '`""` to leave out rows without a label. Baseline rows stay, and prediction keeps every row.',
    )
    bins: int | list[float] | None = Field(
        default=None,
        description="Makes the label a rating. Give the number of ordered classes to cut it into, or the edges "
        "between them.",
    )

    @field_validator(
        "bins", mode="plain", json_schema_input_type=Annotated[int, Field(ge=2, le=MAX_BINS)] | list[float] | None
    )
    @classmethod
    def _bins(cls, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, Integral) and 2 <= int(value) <= MAX_BINS:
            return int(value)
        edges = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else []
        are_numbers = all(isinstance(edge, Real) and not isinstance(edge, bool) and edge == edge for edge in edges)
        if not (0 < len(edges) <= MAX_BINS + 1 and are_numbers and all(a < b for a, b in pairwise(edges))):
            raise ValueError(f"give a number of bins from 2 to {MAX_BINS}, or their edges in rising order: [2.5, 4.5]")
        # JSON has no infinity, so an open end becomes the largest number.
        return [math.copysign(float_info.max, edge) if math.isinf(edge) else float(edge) for edge in edges]

    @model_validator(mode="after")
    def _no_positive_bin(self) -> Self:
        if self.bins is not None and self.positive is not None:
            raise ValueError("with bins the label is a rating, which has no positive class; remove one of the two")
        return self


class ColumnConfig(ConfigTable):
    """How a manifest's column is made from a corpus's own sheet."""

    source: Line | None = Field(
        default=None,
        alias="from",
        description="The sheet's heading to copy, or a template such as `user{usernum}_run{run}`. With `pattern` or "
        "`regex` it is the column to split, by default the id.",
    )
    path: Line | None = Field(
        default=None,
        description="One file for all rows, or a template such as `Videos/{VideoID}.wmv`. `{Clip:03}` pads a number "
        "with zeros, and `*` stands for any one folder. The path may not lead out of `root`.",
    )
    optional: bool = Field(
        default=False,
        description="If `path` leads to no file, the lane is absent for that row. Otherwise a missing file is an "
        "error.",
    )
    text: Line | None = Field(
        default=None, description="The heading of a column whose cells are the transcripts themselves."
    )
    features: Annotated[Texts, Field(min_length=1)] | None = Field(
        default=None,
        description="The headings of the sheet's own measurements, or globs such as `Gaze*`. The id, subject and "
        "label are never taken. Other columns may give the label away, so prefer names to `*`.",
    )
    pattern: Line | None = Field(
        default=None,
        description="Splits the id into fields, as in `{subject}_{take}`. One field must have this column's name, and "
        "the others become columns too.",
    )
    regex: Line | None = Field(
        default=None,
        description="Like `pattern`, but a regular expression with named groups, or with one plain group. Repeated "
        "groups, lookarounds and backreferences are refused.",
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        parsed = self.pattern or self.regex
        ways = self.path, self.text, self.features, self.pattern, self.regex, not parsed and self.source
        if sum(map(bool, ways)) != 1:
            raise ValueError("give a heading, a template, or one of path, text, features, pattern and regex")
        if self.optional and not self.path:
            raise ValueError('optional goes with path, as in {path = "{eeg}", optional = true}')
        if (templates.fields(self.template) or self.path) and templates.escapes(self.template):
            raise ValueError('a path must stay within the folder of the sheet, or that of the setting root = ".."')
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Any) -> Any:
        given = {"from" if key == "source" else key: value for key, value in dump(self).items() if value}
        return self.source if list(given) == ["from"] else given

    def parser(self, name: str) -> IdPattern | None:
        """What splits an id into fields for the column `name`, if it has a pattern or regex."""
        if self.regex:
            return IdPattern.of_regex(self.regex, name)
        return IdPattern.of_pattern(self.pattern) if self.pattern else None

    @property
    def template(self) -> str:
        """The text whose `{fields}` are filled in from each row; empty if there is none."""
        return self.path or self.source or ""

    @property
    def heading(self) -> str | None:
        """The column that this one merely renames."""
        return None if self.pattern or self.regex or "{" in self.template else self.source

    @property
    def reads(self) -> list[str]:
        """The headings from which the column is made."""
        if self.pattern or self.regex:
            return [self.source or "id"]
        name = self.text or self.heading
        return [name] if name else templates.fields(self.template)


def _column(value: Any) -> Any:
    if value is False:
        return None
    return {"from": value} if isinstance(value, str) else value


Column = Annotated[
    ColumnConfig | None,
    BeforeValidator(_column, json_schema_input_type=Line | Literal[False] | ColumnConfig),
]


class LaneConfig(ConfigTable):
    """A lane: one input, its features and its classifier."""

    kind: str | None = Field(
        default=None,
        description="The modality, which chooses the lane's features and classifier. The default is the lane's name. "
        "`cuefuse plugins` lists them.",
    )
    input: str = Field(description="The manifest's column that names the lane's files.")
    features: Choices | None = Field(
        default=None,
        description="The extractor, or a list of them, in place of the modality's. Each is a name or a table such as "
        '`{name = "...", option = 10}`. The table may also have an `input` and a `reader` of its own.',
    )
    classifier: Choice | None = Field(
        default=None,
        description='The classifier, in place of the modality\'s: a name, or a table such as `{name = "...", option = '
        "10}`.",
    )
    reader: dict[str, Any] = Field(
        default={},
        description="Options for the reader and converters of the input, such as `{channel = 1}`. Where several "
        "readers fit, `name` picks one.",
    )
    segments: str | None = Field(
        default=None,
        description="Keeps only the times when the subject speaks. Name a column of files that list those times, or "
        'give `"auto"` to find them in the sound. In the column, `all` keeps the whole file, and an empty '
        "cell makes the lane absent.",
    )
    window: Annotated[float, Field(ge=0.01, allow_inf_nan=False)] | None = Field(
        default=None,
        description="Cuts each recording into windows of this many seconds, classifies each, and averages their "
        "evidence.",
    )
    baseline: Literal["subject"] | Annotated[dict[str, LabelList], Field(min_length=1)] | None = Field(
        default=None,
        description='Makes the features differences from the person\'s own mean. `"subject"` takes the mean of all '
        'their other rows, and `{phase = "warmup"}` that of their rows with this value in this column.',
    )
    search: dict[str, Any] = Field(
        default={},
        description="For each option, a list of values to try. Each fold chooses among them on its training subjects.",
    )
    allow_identical: bool = Field(
        default=False,
        description="Accepts the same recording, or a copy of it, under two subjects. This is otherwise refused as a "
        "leak.",
    )
    reference: bool = Field(
        default=False, description="Evaluates and shows the lane for comparison, but leaves it out of the fusion."
    )


class FusionConfig(ConfigTable):
    """How the lanes' evidence is combined and decided on."""

    rule: Choice = Field(
        default={"name": DEFAULT_RULE},
        description="The rule that combines the lanes: a name, or a table with its options.",
    )
    calibrate: bool = Field(
        default=True,
        description="Adjusts the probabilities of the lanes and of their fusion, so that they match how often they "
        "are right.",
    )
    priors: dict[str, Positive] | None = Field(
        default=None,
        description="How common each class is where the model will be used, as in `{deceptive = 0.1, truthful = 0.9}`.",
    )
    min_accuracy: Annotated[float, Field(gt=0, lt=1)] = Field(
        default=0.75,
        description="The share of decisions that must be right on unseen people. A prediction that is too uncertain "
        "for that gets no decision.",
    )


class EvaluationConfig(ConfigTable):
    """How the study is split and tested."""

    group: str = Field(
        default="subject",
        description='Rows with the same value in this column are never split between training and test. Give `"id"` '
        "only if every recording is of another person.",
    )
    folds: int | Literal["each"] = Field(
        default=5, description='The number of folds, or `"each"` to leave out one group at a time.'
    )
    repeats: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=1, description="How many times to repeat the cross-validation with other folds, for steadier figures."
    )
    confounds: Texts = Field(
        default=[],
        description="Columns of the manifest, such as sex or room, that might explain the result. The report says how "
        "well each predicts the label.",
    )
    permutations: Annotated[int, Field(ge=0, le=100_000)] = Field(
        default=0, description="How many times to evaluate again with shuffled labels, to give a p-value."
    )
    compare_ungrouped: bool = Field(
        default=False,
        description="Also shows what a leaking split would claim, with the same people in training and test.",
    )
    early_fusion: bool | Choice = Field(
        default=True,
        description="Also evaluates one classifier on all the lanes' summaries together. Give true, false, or the "
        "classifier.",
    )
    split: str | None = Field(
        default=None, description="A column that fixes the split. It holds `train` and `test`, or the names of folds."
    )
    test_manifest: Path | None = Field(
        default=None, description="A second manifest. The model is trained on the first and tested on this one."
    )
    train_on: dict[str, LabelList] = Field(
        default={}, description='Trains only on the rows with these values, as in `{site = ["north", "east"]}`.'
    )
    test_on: dict[str, LabelList] = Field(
        default={}, description='Tests only on the rows with these values, as in `{site = "south"}`.'
    )

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        if self.split and self.test_manifest:
            raise ValueError("give split or test_manifest, not both")
        return self

    @field_validator("folds", mode="plain", json_schema_input_type=Annotated[int, Field(ge=2)] | Literal["each"])
    @classmethod
    def _folds(cls, value: Any) -> Any:
        if value != "each" and not (isinstance(value, int) and value >= 2):
            raise ValueError('give a number of at least 2, or "each"')
        return value


class Config(ConfigTable):
    """A cuefuse study. Paths are relative to the config's file, or for a dict to the working folder."""

    manifest: Path | None = Field(default=None, description="The CSV file or workbook that lists the recordings.")
    sheet: str | None = Field(
        default=None,
        description="The worksheet, if the manifest is a workbook. The default is the one with most of the needed "
        "headings.",
    )
    root: Path | None = Field(
        default=None,
        description="The folder where the paths of `[columns]` begin, relative to the manifest. A model does not keep "
        "it.",
    )
    title: str | None = Field(default=None, description="The title of the report.")
    synthetic: bool = Field(default=False, description="Marks every figure as coming from made-up data.")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(
        default=0, description="Decides the folds and every classifier's random choices."
    )
    columns: dict[str, Column] = Field(
        default={},
        max_length=100,
        description="How to make the manifest's columns from a corpus's own sheet. Each entry is a heading, a "
        "template, a table, or `false` to leave that column out.",
    )
    labels: LabelsConfig = Field(default=LabelsConfig(), description="How the manifest's labels become classes.")
    modalities: dict[str, LaneConfig] = Field(
        min_length=1,
        description="The lanes, under names of your own. A name may have letters, digits, spaces, `_`, `+` and `-`.",
    )
    fusion: FusionConfig = Field(default=FusionConfig(), description="How the lanes are combined into a decision.")
    evaluation: EvaluationConfig = Field(default=EvaluationConfig(), description="How the study is split and tested.")

    @field_validator("columns")
    @classmethod
    def _parsers(cls, columns: dict[str, Column]) -> dict[str, Column]:
        for name, column in columns.items():
            try:
                parser = column and column.parser(name)
                if parser and name.casefold() not in map(str.casefold, parser.names):
                    raise ValueError(f"one of the fields must be called {name}")
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return columns

    @field_validator("modalities")
    @classmethod
    def _lane_names(cls, lanes: dict[str, LaneConfig]) -> dict[str, LaneConfig]:
        for name in lanes:
            if not re.fullmatch(r"\w([\w +-]{0,58}\w)?", name):
                raise ValueError(f"the lane name {name!r} becomes a file name; use letters, digits, _, + and -")
        if len({name.casefold() for name in lanes}) < len(lanes):
            raise ValueError("lane names become file names, so they must differ by more than case")
        return lanes

    @classmethod
    def parse(cls, settings: Mapping[str, Any], where: str) -> Self:
        """Validate settings. An `InputError` names every wrong one, and calls their source `where`."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise InputError("\n".join(dict.fromkeys(f"{where}: {_explain(e)}" for e in error.errors()))) from None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate a TOML file."""
        from cuefuse.sheets import read_text

        if not path.is_file():
            raise InputError(f"There is no config file {path}.")
        text = read_text(path, MAX_BYTES)
        too_deep = InputError(f"{path} is nested more than {MAX_DEPTH} deep.")
        if _LONG_KEY.search(text):
            raise too_deep
        try:
            settings = tomllib.loads(text)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:  # Not only TOMLDecodeError: a number may have too many digits.
            raise InputError(f"{path} is not a valid TOML config: {error}.") from None
        if _is_deeper(settings, MAX_DEPTH):
            raise too_deep
        return cls.parse(settings, str(path))


def _is_deeper(value: Any, most: int) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    items = value if isinstance(value, list) else []
    return most < 0 or any(_is_deeper(item, most - 1) for item in items)


_SECTIONS: dict[str, type[ConfigTable]] = {
    "": Config,
    "labels": LabelsConfig,
    "modalities": LaneConfig,
    "columns": ColumnConfig,
    "fusion": FusionConfig,
    "evaluation": EvaluationConfig,
}


def validation_message(error: Any) -> str:
    """The text of one of a `ValidationError`'s errors, without the prefix that pydantic adds to a validator's own."""
    return str(error["msg"]).removeprefix("Value error, ")


def _explain(error: Any) -> str:
    place = [str(part) for part in error["loc"]]
    key = ".".join(place)
    if place[:1] + place[2:3] == ["modalities", "baseline"]:
        return f'{".".join(place[:3])}: give "subject", or the rows to use, as in {{phase = "warmup"}}.'
    if place == ["manifest"] and isinstance(error["input"], Mapping):
        return 'manifest: give a file, as in manifest = "codebook.xlsx", with sheet = "NAME" and [columns] below it.'
    if place[0] == "columns" and error["type"] == "extra_forbidden":
        known = (field.alias or name for name, field in ColumnConfig.model_fields.items())
        return f"{key} is not a setting. {choices(place[-1], known)}"
    if error["type"] == "missing":
        return f"{key} is missing."
    if error["type"] != "extra_forbidden":
        return f"{key}: {validation_message(error)}."
    for name, section in _SECTIONS.items():
        if place[-1] in section.model_fields:
            home = {"": "at the top of the file", "modalities": "under [modalities.<lane>]"}
            home["columns"] = "to an entry of [columns]"
            return f"{key} belongs {home.get(name, f'under [{name}]')}."
    section = _SECTIONS[place[0] if len(place) > 1 else ""]
    return f"{key} is not a setting. {choices(place[-1], section.model_fields)}"
