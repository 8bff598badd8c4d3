"""The study's TOML file."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from cuefuse.errors import InputError, choices


def _named(value: Any) -> Any:
    choice = {"name": value} if isinstance(value, str) else value
    if not isinstance(choice, Mapping) or not isinstance(choice.get("name"), str):
        raise ValueError('give a name, or a table such as {name = "svm", C = 10}')
    return choice


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | Mapping) else value


Choice = Annotated[dict[str, Any], BeforeValidator(_named)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class LabelsConfig(Section):
    map: dict[str, str] = {}
    positive: str | None = None


class LaneConfig(Section):
    kind: str | None = None
    input: str
    features: Annotated[list[Choice], BeforeValidator(_listed), Field(min_length=1)] | None = None
    classifier: Choice | None = None
    reader: dict[str, Any] = {}
    segments: str | None = None
    window: Annotated[float, Field(ge=0.01, allow_inf_nan=False)] | None = None
    allow_identical: bool = False


class FusionConfig(Section):
    rule: Choice = {"name": "stack"}
    calibrate: bool = True
    priors: dict[str, Positive] | None = None
    min_accuracy: Annotated[float, Field(gt=0, lt=1)] = 0.75


class EvaluationConfig(Section):
    group: str = "subject"
    folds: int | Literal["each"] = 5
    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    confounds: Texts = []
    permutations: Annotated[int, Field(ge=0, le=100_000)] = 0
    compare_ungrouped: bool = False
    split: str | None = None
    test_manifest: Path | None = None
    train_on: dict[str, Texts] = {}
    test_on: dict[str, Texts] = {}

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        if self.split and self.test_manifest:
            raise ValueError("give split or test_manifest, not both")
        return self

    @field_validator("folds", mode="plain")
    @classmethod
    def _folds(cls, value: Any) -> Any:
        if value != "each" and not (isinstance(value, int) and value >= 2):
            raise ValueError('give a number of at least 2, or "each"')
        return value


class Config(Section):
    manifest: Path | None = None
    title: str | None = None
    synthetic: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    labels: LabelsConfig = LabelsConfig()
    modalities: Annotated[dict[str, LaneConfig], Field(min_length=1)]
    fusion: FusionConfig = FusionConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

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
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise InputError("\n".join(f"{where}: {_explain(e)}" for e in error.errors())) from None

    @classmethod
    def read(cls, path: Path) -> Self:
        from cuefuse.sheets import read_text

        if not path.is_file():
            raise InputError(f"There is no config file {path}.")
        try:
            return cls.parse(tomllib.loads(read_text(path)), str(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not a valid TOML config: {error}.") from None


_SECTIONS: dict[str, type[Section]] = {
    "": Config,
    "labels": LabelsConfig,
    "modalities": LaneConfig,
    "fusion": FusionConfig,
    "evaluation": EvaluationConfig,
}


def _explain(error: Any) -> str:
    place = [str(part) for part in error["loc"]]
    key = ".".join(place)
    if error["type"] == "missing":
        return f"{key} is missing."
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}."
    for name, section in _SECTIONS.items():
        if place[-1] in section.model_fields:
            home = {"": "at the top of the file", "modalities": "under [modalities.<lane>]"}
            return f"{key} belongs {home.get(name, f'under [{name}]')}."
    known = _SECTIONS[place[0] if len(place) > 1 else ""].model_fields
    return f"{key} is not a setting. {choices(place[-1], known)}"
