"""The reader of moving pictures."""

from pathlib import Path

from cuefuse.signals import Video


class VideoReader:
    """Upright frames from a video file, at their true times.

    It reads MP4, MOV, Matroska, WebM, AVI, MPEG streams, WMV, FLV, Ogg, MXF, DV, Y4M and raw H.264 or HEVC, up to 8K
    and 12 hours. Frames are decoded as they are used, and a cut starts from the nearest key frame.

    - Frames are rotated, mirrored and stretched to square pixels as a player shows them, and all have one size.
    - Each has its own time, on the same clock as the sound. Repeated timestamps are spread up to the next. A raw
      stream is timed by the rate that it states, or else at 25 frames a second.
    - Frames are 8-bit RGB. HDR is not tone-mapped, and interlacing is not removed: a pair of fields is one frame.
    - A frame that does not decode repeats the one before, and those after it may be smeared until the next key frame.
      With over 5% damaged, an end cut off or no video track, the lane is absent.
    """

    gives = Video
    heavy = True
    keeps_limits = True

    def read(self, path: Path) -> Video:
        """Index the file's frames. They are decoded when they are asked for."""
        from cuefuse_media.footage import Footage

        footage = Footage(Path(path).absolute())
        return Video(footage.frames, footage.timetable.times)

    def peek(self, path: Path) -> float | None:
        """Check from its header that the file has picture to read, and return its seconds if it states them."""
        from cuefuse_media.damage import checked_duration
        from cuefuse_media.footage import MAX_PIXELS, picture_track

        return checked_duration(Path(path), lambda container: picture_track(container, Path(path), MAX_PIXELS))

    def duration(self, path: Path) -> float | None:
        """Return the seconds that the file's header states, or None if it states none or cannot be opened."""
        from cuefuse_media.containers import header_duration

        return header_duration(Path(path))
