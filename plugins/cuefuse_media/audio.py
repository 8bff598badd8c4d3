"""The reader of sound."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from cuefuse.signals import Waveform

FromOne = Annotated[int, Field(ge=1)]


class AudioReader:
    """Sound from an audio or video file, at its own rate.

    Args:
        channel: The channel to read, counted from 1. By default the channels are averaged.
        track: The sound track to read, counted from 1. By default it is the one that a player would choose.
    """

    gives = Waveform
    heavy = True
    keeps_limits = True

    def __init__(self, channel: FromOne | None = None, track: FromOne | None = None) -> None:
        self.channel = channel
        self.track = track

    def read(self, path: Path) -> Waveform:
        """Decode the file's sound onto the clock that a player shows."""
        from cuefuse_media.containers import open_media
        from cuefuse_media.soundtrack import Soundtrack

        with open_media(Path(path)) as container:
            track = Soundtrack(container, Path(path), self.track, self.channel)
            return Waveform.from_blocks(track.blocks(), track.rate)

    def peek(self, path: Path) -> float | None:
        """Check from its header that the file has sound to read, and return its seconds if it states them."""
        from cuefuse_media.damage import checked_duration
        from cuefuse_media.soundtrack import sound_track

        return checked_duration(
            Path(path), lambda container: sound_track(container, Path(path), self.track, self.channel)
        )

    def duration(self, path: Path) -> float | None:
        """Return the seconds that the file's header states, or None if it states none or cannot be opened."""
        from cuefuse_media.containers import header_duration

        return header_duration(Path(path))
