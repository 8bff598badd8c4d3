"""Readers for sound and picture files."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_readers() -> Components:
    """Register the readers `audio` and `video`."""
    return {"audio": "cuefuse_media.audio:AudioReader", "video": "cuefuse_media.video:VideoReader"}
