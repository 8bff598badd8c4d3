"""The method of Randhavane et al., *The Liar’s Walk: Detecting Deception with Gait and Gesture*."""

from typing import TYPE_CHECKING, Any

from cuefuse.hooks import Components, Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse_gait.gestures import gesture_spans

__all__ = ["gesture_spans"]


@hookimpl
def cuefuse_features() -> Components:
    return {
        "gait": "cuefuse_gait.extractors:Gait",
        "gestures": "cuefuse_gait.extractors:Gestures",
        "poses": "cuefuse_gait.extractors:Poses",
    }


@hookimpl
def cuefuse_classifiers() -> Components:
    return {"gait-net": "cuefuse_gait.gait_net:GaitNet"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    return {
        "gait": Modality(
            features=["gait", "gestures", "poses"],
            classifier="gait-net",
            description="The way of walking, and gestures on the way.",
            needs="a person who walks",
            quick_classifier="logistic",
            judge="cuefuse_gait.walk:Walk.of",
        )
    }


def __getattr__(name: str) -> Any:
    if name != "gesture_spans":
        raise AttributeError(f"module 'cuefuse_gait' has no attribute {name!r}")
    from cuefuse_gait.gestures import gesture_spans

    return gesture_spans
