"""Transcripts, and their words, style and meaning as features."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Offer the readers of transcripts, as words and as turns."""
    return {
        "text": "cuefuse_text.readers:TextReader",
        "transcript-file": "cuefuse_text.readers:TranscriptReader",
        "turns-file": "cuefuse_text.readers:TurnsReader",
        "subtitles": "cuefuse_text.subtitles:SubtitleReader",
        "subtitle-turns": "cuefuse_text.subtitles:SubtitleTurnsReader",
    }


@hookimpl
def cuefuse_features() -> Components:
    """Offer a text's words, style and embedding as features."""
    return {
        "words": "cuefuse_text.words:Words",
        "style": "cuefuse_text.style:Style",
        "text-embedding": "cuefuse_text.embedding:TextEmbedding",
    }


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    """Offer the modality `text`."""
    return {"text": Modality(["words"], "logistic", "The words, from a transcript or from the sound")}
