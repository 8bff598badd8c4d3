"""From sound to the voice's embedding, the words, and who speaks when."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Offer the converters from sound to words and to turns."""
    return {
        "whisper-recogniser": "cuefuse_voice.recogniser:Recogniser",
        "pyannote-diariser": "cuefuse_voice.diariser:Diariser",
    }


@hookimpl
def cuefuse_features() -> Components:
    """Offer a pretrained speech encoder's states as features."""
    return {"speech-embedding": "cuefuse_voice.embedding:SpeechEmbedding"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    """Offer the modality `voice`."""
    return {"voice": Modality(["speech-embedding"], "logistic", "The voice, as a pretrained speech encoder hears it")}
