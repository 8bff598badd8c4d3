"""The five hooks through which every component, built in or not, reaches the engine.

Each returns `{name: component}`. A component is a class, or the text `"module:Class"` so that nothing heavy
is imported until it is used. Its constructor's keyword arguments are its options.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pluggy

hookspec = pluggy.HookspecMarker("cuefuse")
hookimpl = pluggy.HookimplMarker("cuefuse")

Components = Mapping[str, type | str]

# The documented defaults. They are looked up like a name in a config, in whichever plugin gives them.
DEFAULT_CLASSIFIER = "logistic"
DEFAULT_RULE = "stack"


@dataclass(frozen=True)
class Modality:
    """A preset for a lane. Each choice is a component's name, or `{"name": ..., option: value}`.

    Attributes:
        features: The lane's extractors.
        classifier: The lane's classifier.
        description: What the lane measures, in a sentence.
        needs: What a recording must hold for the preset to suit it, such as "a person who walks". Empty if it suits
            any recording of its signal. `cuefuse init` offers a preset that has needs only as a comment, unless
            its `judge` finds them met.
        quick_classifier: What `cuefuse init` writes in place of a classifier that takes long to train.
        judge: A function, or the text `"module:function"`, to which `cuefuse init` shows a few seconds of a few
            recordings, as the signal that the extractors read. It raises `NoSignal` with the reason where one does not
            suit. The lane is drafted if at least half of them do.
        unweighted_reader: Reader options with which the lane needs no pretrained weights, for `init --no-pretrained`.
    """

    features: Sequence[str | Mapping[str, Any]]
    classifier: str | Mapping[str, Any]
    description: str = ""
    needs: str = ""
    quick_classifier: str | Mapping[str, Any] | None = None
    judge: Callable[[Any], object] | str | None = None
    unweighted_reader: Mapping[str, Any] | None = None


class Hooks(Protocol):
    """The functions that a plugin may mark with `hookimpl`."""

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
