"""Blob motion patterns: the head and hands, found by their colour, and the states that their motion shows."""

from cuefuse.hooks import Components, Modality, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    return {"blob-tracker": "cuefuse_blob.converter:BlobTracker"}


@hookimpl
def cuefuse_features() -> Components:
    return {"blobs": "cuefuse_blob.extractor:Blobs"}


@hookimpl
def cuefuse_classifiers() -> Components:
    return {"pattern-hmm": "cuefuse_blob.patterns.classifier:PatternHmm"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    description = "How the head and hands move."
    return {
        "blob": Modality(
            ["blobs"],
            "pattern-hmm",
            description,
            needs="hands in view",
            judge="cuefuse_blob.suitability:judge",
            unweighted_reader={"guided": False},
        )
    }
