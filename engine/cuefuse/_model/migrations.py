"""Bringing a saved model up to date, so that it predicts as it did when it was trained."""

from contextlib import suppress
from typing import Any

import numpy as np

from cuefuse._learning.lengths import Length
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import former_defaults
from cuefuse.errors import CuefuseError


def with_former_defaults(config: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """A saved config, with the options that its components have gained since, at their `former_defaults`.

    A saved config spells out every option that its extractors, classifiers and rule had. Readers and converters are
    not named in it; a `Router` does the same for them.
    """

    def completed(kind: str, choice: dict[str, Any]) -> dict[str, Any]:
        with suppress(CuefuseError):  # Resolving the study names whatever is missing.
            return former_defaults(registry.get(kind, choice["name"]).load()) | choice
        return choice

    lanes = {}
    for name, lane in config["modalities"].items():
        features = [completed("extractor", choice) for choice in lane["features"]]
        lanes[name] = lane | {"features": features, "classifier": completed("classifier", lane["classifier"])}
    fusion = config["fusion"] | {"rule": completed("fuser", config["fusion"]["rule"])}
    return config | {"modalities": lanes, "fusion": fusion}


def upgraded_lanes(saved: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The lanes of a saved model of any format, in the newest."""
    lanes = {}
    for name, lane in saved["lanes"].items():
        config = saved["config"]["modalities"][name]
        if saved["format"] < 2:
            lane = _from_format_1(lane, config["window"])
        if saved["format"] < 3:
            lane = _from_format_2(lane)
        # The first models of format 3 lack this too.
        lanes[name] = {"sparse_words": None} | lane
    return lanes


def _from_format_1(lane: dict[str, Any], window: float | None) -> dict[str, Any]:
    """It lacks the lengths of the training recordings, so a lane's `window` is all that is known of them."""
    return lane | {"length": window and Length.of(window, np.array([[window, window]]))}


def _from_format_2(lane: dict[str, Any]) -> dict[str, Any]:
    """It says nothing of what the lane was trained on, so any input is taken as it comes."""
    inputs: dict[str, Any] = {key: {"provenance": {}, "form": None, "rate": None} for key in lane["layout"]}
    return lane | {
        "inputs": inputs,
        "weights": {},
        "preparation": None,
        "ranges": None,
        "norm": None,
        "setups": {},
    }
