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

    map: dict[Label, str] = Field(default={}, description="Renames or merges labels.")
    positive: Label | None = Field(default=None, description="The class of interest.")
    ignore: LabelList = Field(default=[], description='Rows with these labels are left out; "" stands for no label.')
    bins: int | list[float] | None = Field(
        default=None, description="Makes the label a rating: a number of ordered classes, or the edges between them."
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
        default=None, alias="from", description="A heading or a template. For a pattern or regex, by default the id."
    )
    path: Line | None = Field(default=None, description='A file, or a template such as "Videos/{VideoID}.wmv".')
    optional: bool = Field(default=False, description="Where the path leads to no file, the lane is absent.")
    text: Line | None = Field(default=None, description="A heading whose cells are the transcripts themselves.")
    features: Annotated[Texts, Field(min_length=1)] | None = Field(
        default=None, description="Headings, or globs, of the sheet's own measurements."
    )
    pattern: Line | None = Field(default=None, description='The fields of the id, as in "{subject}_{take}".')
    regex: Line | None = Field(default=None, description="A regular expression whose groups are the fields.")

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
        default=None, description="The modality, a preset of features and classifier. The default is the lane's name."
    )
    input: str = Field(description="The manifest's column.")
    features: Choices | None = Field(
        default=None, description="One extractor or a list, each a name or a table with options."
    )
    classifier: Choice | None = Field(default=None, description="A name, or a table with options.")
    reader: dict[str, Any] = Field(default={}, description="Options of the reader or converter; `name` picks one.")
    segments: str | None = Field(
        default=None,
        description='A column of files that say when the subject speaks, or "auto" to find that in the sound.',
    )
    window: Annotated[float, Field(ge=0.01, allow_inf_nan=False)] | None = Field(
        default=None, description="Seconds: classify windows, then combine them."
    )
    baseline: Literal["subject"] | Annotated[dict[str, LabelList], Field(min_length=1)] | None = Field(
        default=None,
        description='Take features against the mean of the person\'s other rows ("subject"), or of those with these '
        "values, by column.",
    )
    search: dict[str, Any] = Field(
        default={}, description="Lists of values to try, by option. Each fold chooses on its training subjects."
    )
    allow_identical: bool = Field(default=False, description="Accept the same content under two subjects.")
    reference: bool = Field(default=False, description="Evaluate and show the lane, but do not fuse it.")


class FusionConfig(ConfigTable):
    """How the lanes' evidence is combined and decided on."""

    rule: Choice = Field(
        default={"name": DEFAULT_RULE}, description="The fusion rule: a name, or a table with options."
    )
    calibrate: bool = Field(default=True, description="Calibrate the lanes and their fusion.")
    priors: dict[str, Positive] | None = Field(
        default=None, description="How common each class is where the model will be used."
    )
    min_accuracy: Annotated[float, Field(gt=0, lt=1)] = Field(
        default=0.75, description="How often decisions must be right on unseen people."
    )


class EvaluationConfig(ConfigTable):
    """How the study is split and tested."""

    group: str = Field(default="subject", description="The column whose values never straddle a split.")
    folds: int | Literal["each"] = Field(default=5, description='A number, or "each" to leave one group out.')
    repeats: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=1, description="Of the cross-validation, with other folds."
    )
    confounds: Texts = Field(default=[], description="Columns that might explain the result.")
    permutations: Annotated[int, Field(ge=0, le=100_000)] = Field(
        default=0, description="Shuffles of the labels, for a p-value."
    )
    compare_ungrouped: bool = Field(
        default=False, description="Also show what a split that ignores groups would claim."
    )
    early_fusion: bool | Choice = Field(
        default=True, description="Also show one classifier on all lanes' summaries: true, false, or the classifier."
    )
    split: str | None = Field(default=None, description="A column that holds train and test, or the names of folds.")
    test_manifest: Path | None = Field(default=None, description="A second manifest, to test on.")
    train_on: dict[str, LabelList] = Field(default={}, description="Train only on rows with these values, by column.")
    test_on: dict[str, LabelList] = Field(default={}, description="Test only on rows with these values, by column.")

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
    """A cuefuse study. Paths are relative to the file."""

    manifest: Path | None = Field(default=None, description="The sheet that lists the recordings.")
    sheet: str | None = Field(default=None, description="The worksheet, where the manifest is a workbook.")
    root: Path | None = Field(default=None, description="Where templates' paths begin, relative to the manifest.")
    title: str | None = Field(default=None, description="For the report.")
    synthetic: bool = Field(default=False, description="Marks every figure as from made-up data.")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(
        default=0, description="Decides the folds and every classifier's random_state."
    )
    columns: dict[str, Column] = Field(
        default={}, max_length=100, description="The manifest's columns, where a corpus's sheet has them otherwise."
    )
    labels: LabelsConfig = LabelsConfig()
    modalities: dict[str, LaneConfig] = Field(min_length=1, description="The lanes, by names of your own.")
    fusion: FusionConfig = FusionConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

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
        return f"{key}: {error['msg'].removeprefix('Value error, ')}."
    for name, section in _SECTIONS.items():
        if place[-1] in section.model_fields:
            home = {"": "at the top of the file", "modalities": "under [modalities.<lane>]"}
            home["columns"] = "to an entry of [columns]"
            return f"{key} belongs {home.get(name, f'under [{name}]')}."
    section = _SECTIONS[place[0] if len(place) > 1 else ""]
    return f"{key} is not a setting. {choices(place[-1], section.model_fields)}"
