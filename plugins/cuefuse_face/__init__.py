"""Named cues of the head, the eyes and the face."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_features() -> Components:
    """Offer the face's cues as features."""
    return {"face-cues": "cuefuse_face.extractor:FaceCues"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    """Offer the modality `face`."""
    return {
        "face": Modality(
            ["face-cues"],
            "logistic",
            "Head movement, gaze, blinks and expression",
            judge="cuefuse_face.suitability:judge",
        )
    }
