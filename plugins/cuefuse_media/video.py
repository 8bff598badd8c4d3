"""The reader of moving pictures."""

from pathlib import Path

from cuefuse.signals import Video


class VideoReader:
    """Upright frames from a video file, at their true times."""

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
