"""Motion-capture files, and the body cues of Poppe et al., *Mining Bodily Cues to Deception*."""

from typing import TYPE_CHECKING, Any

from cuefuse.hooks import Components, Modality, hookimpl

if TYPE_CHECKING:
    from cuefuse_mocap.body.analyses import analyse

__all__ = ["analyse"]


@hookimpl
def cuefuse_readers() -> Components:
    return {
        "bvh": "cuefuse_mocap.readers.bvh:BvhReader",
        "c3d": "cuefuse_mocap.readers.c3d:C3dReader",
        "joint-array": "cuefuse_mocap.readers.arrays:JointArrayReader",
        "mvnx": "cuefuse_mocap.readers.mvnx:MvnxReader",
        "ntu": "cuefuse_mocap.readers.ntu:NtuReader",
        "openpose": "cuefuse_mocap.readers.openpose:OpenPoseReader",
        "trc": "cuefuse_mocap.readers.trc:TrcReader",
    }


@hookimpl
def cuefuse_features() -> Components:
    return {"body-cues": "cuefuse_mocap.body.extractor:BodyCues"}


@hookimpl
def cuefuse_classifiers() -> Components:
    return {"voting-bayes": "cuefuse_mocap.body.voting:VotingBayes"}


@hookimpl
def cuefuse_modalities() -> dict[str, Modality]:
    return {
        "body": Modality(
            ["body-cues"],
            "voting-bayes",
            "Posture and movement of the whole body.",
            judge="cuefuse_mocap.body.suitability:judge",
        )
    }


def __getattr__(name: str) -> Any:
    if name != "analyse":
        raise AttributeError(f"module 'cuefuse_mocap' has no attribute {name!r}")
    from cuefuse_mocap.body.analyses import analyse

    return analyse
