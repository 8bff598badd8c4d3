"""The speech method of Jiang et al., *Speech Deception Detection Based on EMD and Temporal Neural Network*."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cuefuse.hooks import Components, Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse_speech.local_means import lmd
    from cuefuse_speech.sifting import emd
    from cuefuse_speech.variational import vmd

__all__ = ["emd", "lmd", "vmd"]
_MODULES = {"emd": "sifting", "lmd": "local_means", "vmd": "variational"}


@hookimpl
def cuefuse_features() -> Components:
    """Register the speech extractors."""
    return {
        "emd-mfcc": "cuefuse_speech.extractors:EmdMfcc",
        "lmd-mfcc": "cuefuse_speech.extractors:LmdMfcc",
        "vmd-mfcc": "cuefuse_speech.extractors:VmdMfcc",
        "mfcc": "cuefuse_speech.extractors:Mfcc",
        "prosody": "cuefuse_speech.prosody:Prosody",
    }


@hookimpl
def cuefuse_classifiers() -> Components:
    """Register the paper's network."""
    return {"tcn-lstm": "cuefuse_speech.tcn_lstm:TcnLstm"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    """Register the modality `speech`, with the paper's features and network."""
    return {"speech": Modality(["emd-mfcc"], "tcn-lstm", "The sound of the voice.", quick_classifier="logistic")}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cuefuse_speech' has no attribute {name!r}")
    return getattr(import_module(f"cuefuse_speech.{_MODULES[name]}"), name)
