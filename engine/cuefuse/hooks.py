"""The five hooks through which every component, built in or not, reaches the engine.

Each returns `{name: component}`. A component is a class, or the text `"module:Class"` so that nothing heavy
is imported until it is used. Its constructor's keyword arguments are its options.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pluggy

hookspec = pluggy.HookspecMarker("cuefuse")
hookimpl = pluggy.HookimplMarker("cuefuse")

Components = Mapping[str, type | str]


@dataclass(frozen=True)
class Modality:
    """A preset for a lane. Each choice is a component's name, or `{"name": ..., option: value}`."""

    features: Sequence[str | Mapping[str, Any]]
    classifier: str | Mapping[str, Any]
    description: str = ""


class Hooks(Protocol):
    @hookspec
    def cuefuse_readers(self) -> Components:
        """Readers (file to signal) and converters (signal to signal)."""

    @hookspec
    def cuefuse_features(self) -> Components:
        """Extractors (signal to `Features`)."""

    @hookspec
    def cuefuse_classifiers(self) -> Components:
        """scikit-learn estimators with `predict_proba`."""

    @hookspec
    def cuefuse_modalities(self) -> Mapping[str, Modality]:
        """Presets of features and classifier."""

    @hookspec
    def cuefuse_fusers(self) -> Components:
        """Rules that turn recordings × lanes × classes into recordings × classes."""
