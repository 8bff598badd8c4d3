"""The reader of sound."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from cuefuse.signals import Waveform

FromOne = Annotated[int, Field(ge=1)]


class AudioReader:
    """Sound from an audio or video file, at its own rate.

    It goes by the content, not the name. It reads WAV, W64, AIFF, CAF, AU, NIST SPHERE, FLAC, WavPack, MP3, AAC, AC-3,
    AMR and Ogg, and the sound of video files, up to 12 hours. Playlists are refused.

    Time zero is the start of the file as a player shows it, so a span cuts sound and picture at the same moment.

    - A late start, a gap of over 50 ms in the timestamps and bad packets become zeros. Overlapping sound is dropped.
    - A codec's priming is dropped where the container marks it. Bare AAC and MPEG streams start tens of ms late.
    - A change of rate or channels midway is converted to the first rate.
    - With over 5% damaged or missing, a jump of over an hour or no sound track, the lane is absent. A missing ending
      goes unnoticed where the format states no length, as in Ogg, bare AAC, MPEG streams and live WebM.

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
