"""A lane's `search`, as the configs among which each fold chooses."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import parameters
from cuefuse._study.config import LaneConfig, validation_message
from cuefuse.errors import InputError, choices

# Each costs several fits in every fold, and the more there are, the more the choice is luck.
MAX_CANDIDATES = 200
# Settings of the lane that are searched whole, before any option of theirs.
_LANE_SETTINGS = ("classifier", "features", "window")
_OWNERS = ("classifier", "features", "reader")

Combination = dict[str, Any]


def with_first_choices(config: LaneConfig) -> LaneConfig:
    """The lane with the first of any features or classifiers that it searches, so that it needs no others."""
    firsts = {key: values[0] for key, values in _flat(config.search) if key in _LANE_SETTINGS}
    return _validated(config.model_dump() | firsts) if firsts else config


def candidates(config: LaneConfig, registry: Registry) -> list[tuple[Combination, LaneConfig]]:
    """Every combination's settings, with the lane that it makes. An option applies wherever its component has it."""
    grid = dict(_flat(config.search))
    if (count := math.prod(map(len, grid.values()))) > MAX_CANDIDATES:
        raise InputError(f"search has {count:,} combinations, and the limit is {MAX_CANDIDATES}. List fewer values.")
    found: dict[str, tuple[Combination, LaneConfig]] = {}
    known = set(_LANE_SETTINGS)
    for values in product(*grid.values()):
        wanted = dict(zip(grid, values, strict=True))
        settings = {key: value for key, value in wanted.items() if key in _LANE_SETTINGS}
        lane = _validated(config.model_dump() | settings | {"search": {}}).model_dump()
        places = _places(lane, registry)
        known |= set(places)
        for key, value in wanted.items():
            owner, _, option = key.rpartition(".")
            if len(homes := {name.split(".")[0] for name in places if name.endswith(f".{key}")} & set(_OWNERS)) > 1:
                raise InputError(f"search: write {' or '.join(f'{home}.{key}' for home in sorted(homes))}.")
            for options in [lane["reader"]] if owner == "reader" else places.get(key, []):
                options[option] = settings[key] = value
        found.setdefault(repr(lane), (settings, _validated(lane)))
    for key in grid:
        if not any(key in settings for settings, _ in found.values()):
            raise InputError(f"search: the lane has no option '{key}'. {choices(key, known)}")
    return list(found.values())


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """TOML reads `classifier.C = [...]` as a table within a table."""
    for key, values in table.items():
        if isinstance(values, Mapping):
            yield from _flat(values, f"{prefix}{key}.")
        elif isinstance(values, list | tuple) and values:
            yield prefix + key, list(values)
        else:
            raise InputError(f"search.{prefix}{key}: give a list of the values to try.")


def _places(lane: dict[str, Any], registry: Registry) -> dict[str, list[dict[str, Any]]]:
    """The tables of options that a key sets: as in `C`, `classifier.C` or `svm.C`."""
    places: dict[str, list[dict[str, Any]]] = {}
    parts = [
        ("classifier", "classifier", lane["classifier"]),
        *(("features", "extractor", f) for f in lane["features"]),
    ]
    for owner, kind, choice in parts:
        for option in parameters(registry.get(kind, choice["name"]).load()):
            for key in (f"{owner}.{option}", f"{choice['name']}.{option}", *({option} - set(_LANE_SETTINGS))):
                places.setdefault(key, []).append(choice)
    return places


def _validated(settings: dict[str, Any]) -> LaneConfig:
    try:
        # TOML has no null with which to list "no window".
        return LaneConfig.model_validate(settings | {"window": settings["window"] or None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"search.{problem['loc'][0]}: {validation_message(problem)}.") from None
