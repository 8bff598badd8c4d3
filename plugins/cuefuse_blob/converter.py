"""The converter from `Video` to `Tracks`."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cuefuse.signals import Hands, Subject, Video
from cuefuse_blob.citations import BLOB_MOTION
from cuefuse_blob.tracks import Tracks

if TYPE_CHECKING:
    from cuefuse_blob.session import BlobSession


class BlobTracker:
    """One person's head and hands in a video, followed by the colour of their skin.

    When guided, each blob starts on the line between two searches by the networks, and settles on the skin nearby. A
    blob with too little skin, such as a gloved hand, stays on the line. A hand that has gone unconfirmed for 0.75 s is
    unseen. The networks know only photographs, so a drawn figure is tracked by colour alone.

    Without guidance, a hand is reported once it has travelled half a head size, or if it lies where hands rest. So a
    hand that touches the face when a shot begins may be unseen until it moves. Two hands that are first seen crossed
    are named the wrong way round.

    Each shot adapts the skin table to the face. For unusual light, train a table of your own with
    `python -m cuefuse_blob.training skin.npy --images IMAGES MASKS`. A mask has its image's name, and is white on
    skin. With `--pixels pixels.csv`, it learns from the columns `R`, `G`, `B` and `label`, which is 1 for skin.

    Args:
        skin_table: A table from `python -m cuefuse_blob.training`, in place of the one from the UCI pixels.
        guided: Whether networks say where the subject's head and hands are, a few times a second. Without them,
            colour alone decides, as in the paper: nothing is downloaded, but false hands are common.
    """

    reads, gives = (Video, Subject, Hands), Tracks
    outlives = (Subject, Hands)
    heavy = True
    cpu_per_second = 0.04  # By bench_costs.py, on 360p at 30 frames a second, with decoding.
    former_defaults = MappingProxyType({"guided": False})
    citations = BLOB_MOTION

    def __init__(self, skin_table: Path | None = None, guided: bool = True) -> None:
        self.skin_table = skin_table
        self.guided = guided

    @staticmethod
    def needs(options: Mapping[str, Any]) -> tuple[type, ...]:
        """The signals that it takes with these options."""
        return (Video, Subject, Hands) if options["guided"] else (Video,)

    def session(self) -> "BlobSession":
        """Begin one recording. The session takes chunks of the signals that it `needs`, and gives `Tracks`."""
        from cuefuse_blob.guided import GuidedSession
        from cuefuse_blob.session import BlobSession
        from cuefuse_blob.skin import load_table

        table = load_table(self.skin_table)
        return GuidedSession(table) if self.guided else BlobSession(table)
