"""Multimodal fusion: recordings of people in, one calibrated decision out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cuefuse._version import __version__ as __version__
from cuefuse.errors import CuefuseError, InputError, ModelError, NoSignal, PluginError, UnreadableFile
from cuefuse.hooks import Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse._check.result import Check
    from cuefuse._engine import Engine
    from cuefuse._evaluation.comparison import Comparison, compare
    from cuefuse._extraction.signals import read
    from cuefuse._model.prediction import LaneResult, Prediction, Predictions
    from cuefuse._report.evaluation import Evaluation
    from cuefuse._report.explanation import Explanation
    from cuefuse._sklearn import LateFusionClassifier
    from cuefuse._streaming import Stream
    from cuefuse.features import Features
    from cuefuse.signals import Face, Hands, Skeleton, Subject, Table, Text, Turns, Video, Waveform

# Imported on first use, so that `import cuefuse` and `cuefuse --help` stay quick.
_HOMES = {
    "Check": "_check.result",
    "Comparison": "_evaluation.comparison",
    "Engine": "_engine",
    "Evaluation": "_report.evaluation",
    "Explanation": "_report.explanation",
    "Face": "signals",
    "Features": "features",
    "Hands": "signals",
    "LaneResult": "_model.prediction",
    "LateFusionClassifier": "_sklearn",
    "Prediction": "_model.prediction",
    "Predictions": "_model.prediction",
    "Skeleton": "signals",
    "Stream": "_streaming",
    "Subject": "signals",
    "Table": "signals",
    "Text": "signals",
    "Turns": "signals",
    "Video": "signals",
    "Waveform": "signals",
    "compare": "_evaluation.comparison",
    "read": "_extraction.signals",
}

__all__ = [
    "Check",
    "Comparison",
    "CuefuseError",
    "Engine",
    "Evaluation",
    "Explanation",
    "Face",
    "Features",
    "Hands",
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
    "Subject",
    "Table",
    "Text",
    "Turns",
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
