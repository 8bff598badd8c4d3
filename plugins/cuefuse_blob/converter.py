"""The converter from `Video` to `Tracks`."""

from pathlib import Path
from typing import TYPE_CHECKING

from cuefuse.signals import Video
from cuefuse_blob.tracks import Tracks

if TYPE_CHECKING:
    from cuefuse_blob.session import BlobSession


class BlobTracker:
    """One person's head and hands in a video, found by the colour of their skin.

    Args:
        skin_table: A table from `python -m cuefuse_blob.training`, in place of the one from the UCI pixels.
    """

    reads, gives = Video, Tracks
    heavy = True
    cpu_per_second = 0.04  # By bench_costs.py, on 360p at 30 frames a second, with decoding.

    def __init__(self, skin_table: Path | None = None) -> None:
        self.skin_table = skin_table

    def session(self) -> "BlobSession":
        """Begin one recording. The session takes its frames in chunks, and gives `Tracks`."""
        from cuefuse_blob.session import BlobSession
        from cuefuse_blob.skin import load_table

        return BlobSession(load_table(self.skin_table))
