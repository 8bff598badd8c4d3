"""The speech method of Jiang et al., *Speech Deception Detection Based on EMD and Temporal Neural Network*."""

from typing import TYPE_CHECKING, Any

from cuefuse.hooks import Components, Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse_speech.sifting import emd

__all__ = ["emd"]


@hookimpl
def cuefuse_features() -> Components:
    return {"emd-mfcc": "cuefuse_speech.extractors:EmdMfcc", "mfcc": "cuefuse_speech.extractors:Mfcc"}


@hookimpl
def cuefuse_classifiers() -> Components:
    return {"tcn-lstm": "cuefuse_speech.tcn_lstm:TcnLstm"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    return {"speech": Modality(["emd-mfcc"], "tcn-lstm", "The sound of the voice.")}


def __getattr__(name: str) -> Any:
    if name != "emd":
        raise AttributeError(f"module 'cuefuse_speech' has no attribute {name!r}")
    from cuefuse_speech.sifting import emd

    return emd
