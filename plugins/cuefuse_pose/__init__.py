"""From video to the skeleton of one person."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Register the converter `pose`."""
    return {"pose": "cuefuse_pose.converter:Pose"}
