"""Multimodal fusion: recordings of people in, one calibrated decision out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cuefuse.errors import CuefuseError, InputError, ModelError, NoSignal, PluginError, UnreadableFile
from cuefuse.hooks import Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse.checking.result import Check
    from cuefuse.engine import Engine
    from cuefuse.evaluation.comparison import Comparison, compare
    from cuefuse.evaluation.result import Evaluation
    from cuefuse.extraction.routes import read
    from cuefuse.features import Features
    from cuefuse.late_fusion import LateFusionClassifier
    from cuefuse.prediction import LaneResult, Prediction, Predictions
    from cuefuse.signals import Skeleton, Table, Text, Video, Waveform
    from cuefuse.streaming import Stream

__version__ = "0.3.0"

# Imported on first use, so that `import cuefuse` and `cuefuse --help` stay quick.
_HOMES = {
    "Check": "checking.result",
    "Comparison": "evaluation.comparison",
    "Engine": "engine",
    "Evaluation": "evaluation.result",
    "Features": "features",
    "LaneResult": "prediction",
    "LateFusionClassifier": "late_fusion",
    "Prediction": "prediction",
    "Predictions": "prediction",
    "Skeleton": "signals",
    "Stream": "streaming",
    "Table": "signals",
    "Text": "signals",
    "Video": "signals",
    "Waveform": "signals",
    "compare": "evaluation.comparison",
    "read": "extraction.routes",
}

__all__ = [
    "Check",
    "Comparison",
    "CuefuseError",
    "Engine",
    "Evaluation",
    "Features",
    "InputError",
    "LaneResult",
    "LateFusionClassifier",
    "Modality",
    "ModelError",
    "NoSignal",
    "PluginError",
    "Prediction",
    "Predictions",
    "Skeleton",
    "Stream",
    "Table",
    "Text",
    "UnreadableFile",
    "Video",
    "Waveform",
    "compare",
    "hookimpl",
    "read",
]


if not TYPE_CHECKING:  # A type checker would let every misspelt name through.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'cuefuse' has no attribute {name!r}")
        return getattr(import_module(f"cuefuse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
