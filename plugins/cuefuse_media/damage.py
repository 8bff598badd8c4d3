"""Noticing damage. FFmpeg passes over it without a word, and would give part of a recording as the whole."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Stream

from cuefuse.errors import CuefuseError, UnreadableFile
from cuefuse_media.containers import (
    check_length,
    format_name,
    open_media,
    start_time,
    stated_duration,
    stated_size,
    tracks,
)

# A few bad packets or a clipped ending leave a recording usable; more, and it is another recording.
MAX_LOST_SHARE = 0.05
# Stated durations may include a codec's priming and padding: up to three MP3 frames at 8 kHz.
PADDING_SECONDS = 0.25
# These store packets in order and resume after damage, so more than a header's bytes between two is a hole.
RESUMING_FORMATS = ("matroska", "ogg")
HEADER_BYTES = 4096


class CheckedPackets:
    """One stream's packets. Iterating to their end raises `UnreadableFile` if too many were lost."""

    def __init__(self, container: InputContainer, stream: Stream, path: Path) -> None:
        self._container, self._stream, self._path = container, stream, path
        self._rejected = 0

    def reject(self, packet: av.Packet) -> None:
        """Counts a packet that did not decode."""
        self._rejected += packet.size

    def __iter__(self) -> Iterator[av.Packet]:
        container, stream = self._container, self._stream
        size = _checked_size(container, self._path)
        name = format_name(container)
        # Sound may rightly end before the picture, and only in MP4 does each stream state its own duration.
        has_own_duration = name == "mov" and bool(stream.duration)
        ends: dict[int, int] = {}
        given = skipped = reach = 0
        for packet in container.demux([stream] if has_own_duration else tracks(container)):
            index, time = packet.stream_index, packet.pts
            if time is not None:
                # FLAC has no gaps, so a jump in its timestamps is not progress.
                ends[index] = (ends.get(index, 0) if name == "flac" else time) + (packet.duration or 0)
            if name in RESUMING_FORMATS:
                jump = max((packet.pos or 0) - reach, 0)
                skipped += jump if reach and jump > HEADER_BYTES else 0
                reach += jump + packet.size
            if packet.stream is stream:
                given += packet.size
                yield packet
        begins, lasts = start_time(container), stated_duration(container, self._path)
        if has_own_duration:
            begins, lasts = _seconds(stream, stream.start_time), _seconds(stream, stream.duration)
        end = max((_seconds(container.streams[index], time) for index, time in ends.items()), default=begins)
        unreached = max(begins + lasts - end - PADDING_SECONDS, 0) / lasts if lasts else 0.0
        check_loss(self._rejected / max(given, 1) + skipped / size + unreached, self._path)


def checked_duration(path: Path, find_track: Callable[[InputContainer], Stream]) -> float | None:
    """Check a file by its header alone.

    Args:
        path: The file.
        find_track: Raises an error if the container lacks the wanted track.

    Returns:
        Its `stated_duration`, in seconds.
    """

    def look(header_only: bool) -> float | None:
        with open_media(path, header_only) as container:
            find_track(container)
            _checked_size(container, path)
            seconds = stated_duration(container, path)
        check_length(seconds or 0, path)
        return seconds

    # Some formats tell their tracks and channels only in their packets, so the header may show a fault that is none.
    with suppress(CuefuseError):
        return look(header_only=True)
    return look(header_only=False)


def _checked_size(container: InputContainer, path: Path) -> int:
    size = path.stat().st_size
    check_loss(1 - size / max(stated_size(container, path), size), path)
    return size


def check_loss(share: float, path: Path) -> None:
    """Raise `UnreadableFile` if the `share` of the file that is lost is over `MAX_LOST_SHARE`."""
    if share > MAX_LOST_SHARE:
        raise UnreadableFile(
            f"{path} is cut short or damaged: {min(share, 1):.0%} of it is lost. "
            "Copy it again, or export what is left to a new file."
        )


def _seconds(stream: Stream, ticks: int | None) -> float:
    return float((ticks or 0) * (stream.time_base or 0))
