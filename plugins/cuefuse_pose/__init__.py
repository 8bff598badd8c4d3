"""From video to the skeleton of one person."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Register the converters of video."""
    return {
        "pose": "cuefuse_pose.converter:Pose",
        "face-mesh": "cuefuse_pose.face.converter:FaceMesh",
        "hand-finder": "cuefuse_pose.hands.converter:HandFinder",
        "subject-finder": "cuefuse_pose.subject.converter:SubjectFinder",
    }
