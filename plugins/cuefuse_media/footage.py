"""Decoding any stretch of a file's frames, as a player would show them."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from cuefuse.errors import NoSignal, UnreadableFile
from cuefuse.limits import TooLarge, limits
from cuefuse_media.containers import (
    RAW_VIDEO_FORMATS,
    check_length,
    format_name,
    open_media,
    start_time,
    stated_duration,
    tracks,
)
from cuefuse_media.damage import CheckedPackets, check_loss
from cuefuse_media.fields import FieldPairs
from cuefuse_media.timetable import HIDDEN, Timetable

# 8K video. A frame of it is 100 MB as RGB.
MAX_PIXELS = 8192 * 4320
# These stamp a packet with the time at which it is decoded, which differs from when it is shown if there are B-frames.
UNORDERED_FORMATS = ("asf", "avi", *RAW_VIDEO_FORMATS)
# These have an index by which FFmpeg lands on key frames. In others, packets are passed over without decoding.
INDEXED_FORMATS = ("avi", "matroska", "mov")
# FFmpeg's own assumption, in frames a second, where a header states no rate.
DEFAULT_RATE = 25


class Footage:
    """The main video track of a file. It holds no open file, so it can be iterated from several threads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # Frames may be decoded in another thread, which knows nothing of the caller's limits.
        self._max_pixels = min(MAX_PIXELS, limits().pixels)
        with open_media(path) as container:
            check_length(stated_duration(container, path) or 0, path)
            track = picture_track(container, self._path, self._max_pixels)
            self._reordered = format_name(container) not in UNORDERED_FORMATS
            packets = _counted(_filled(CheckedPackets(container, track, path)), path)
            rate = track.guessed_rate
            if format_name(container) in RAW_VIDEO_FORMATS:
                rate = track.codec_context.framerate
                packets = _unstamped(packets)
            step = 1 / float(rate or DEFAULT_RATE)
            fields = FieldPairs(track.codec_context.extradata or b"") if track.codec_context.name == "h264" else None
            self.timetable = Timetable.of(packets, start_time(container), step, self._reordered, fields)
            self._may_lead = not self._reordered and bool(track.codec_context.has_b_frames)
            self._size = _shown_size(track)
        check_length(self.timetable.times[-1], path)

    def frames(self, first: int, last: int) -> Iterator[np.ndarray]:
        """Decode the frames from the number `first` up to `last`. One that does not decode repeats its neighbour.

        Yields:
            Upright RGB images: uint8, of shape (height, width, 3).
        """
        if first >= last:
            return
        image: np.ndarray | None = None
        converter = None
        due = first
        with closing(self._decoded(first)) as frames:
            for slot, frame in frames:
                if slot < due:
                    continue
                converter = converter or _ImageConverter(frame, self._size)
                before, image = image, converter.image(frame)
                for _ in range(due, min(slot, last)):
                    yield image if before is None else before
                if slot < last:
                    yield image
                due = slot + 1
                if due >= last:
                    return
        check_loss((last - due) / len(self.timetable.times) if image is not None else 1, self._path)
        yield from (image for _ in range(due, last) if image is not None)

    def _decoded(self, first: int) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """Frames with their slots, from the last key frame before the slot `first`."""
        slots = self.timetable.slots
        entry, ticks = self.timetable.entry(first)
        slot = max(int(slots[entry]), 0) - 1
        # Frames stored after a key frame may be shown before it, and need earlier ones. Where frames can only be
        # counted, none may be missed, so decoding begins a key frame earlier.
        counted_from = entry
        if self._may_lead:
            entry, ticks = self.timetable.entry(slot)
        lost = 0
        with closing(self._packets(entry, ticks)) as packets:
            for number, packet in zip(range(entry, len(slots) + 1), packets, strict=False):
                # The decoder hands a packet's timestamp on to its frame, however it reorders them.
                packet.pts = number
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    lost += 1
                    slot += counted_from <= number < len(slots) and slots[number] != HIDDEN
                    frames = []
                for frame in frames:
                    if frame.pts is not None and frame.pts < counted_from:
                        continue
                    lost += frame.is_corrupt
                    known = self._reordered and frame.pts is not None and frame.pts < len(slots)
                    slot = int(slots[frame.pts]) if known else slot + 1
                    if slot != HIDDEN:
                        yield slot, frame
                check_loss(lost / len(slots), self._path)

    def _packets(self, entry: int, ticks: int | None) -> Generator[av.Packet, None, None]:
        """The packets from the number `entry`, and an empty one that drains the decoder."""
        for may_seek in (True, False):
            with open_media(self._path) as container:
                track = picture_track(container, self._path, self._max_pixels)
                # Threads are the engine's to share out, and change how damage is concealed.
                track.codec_context.thread_count = 1
                # A stream can outgrow its header. FFmpeg counts padding too, hence the margin.
                track.codec_context.options = {"max_pixels": str(int(2 * self._max_pixels))}
                seeks = may_seek and entry > 0 and format_name(container) in INDEXED_FORMATS
                if seeks:
                    container.seek(ticks or 0, stream=track)
                packets = _filled(container.demux(track))
                head = list(islice(packets, 1))
                landed: int | None = 0
                if seeks:
                    landed = self.timetable.number_of(head[0]) if head else None
                if landed is not None and landed <= entry:
                    yield from islice(chain(head, packets), entry - landed, None)
                    drain = av.Packet()
                    drain.stream = track
                    yield drain
                    return


def picture_track(container: InputContainer, path: Path, max_pixels: float) -> av.VideoStream:
    """Return the video track that a player would show, unless its frames have more than `max_pixels`."""
    pictures = [track for track in container.streams.video if track in tracks(container)]
    if not pictures:
        raise NoSignal("The file has no video track.")
    # The first track marked as default, as a player would choose.
    track = max(pictures, key=lambda t: Disposition.default in t.disposition)
    if track.codec_context is None:
        raise UnreadableFile(f"{path} holds video of an unknown codec. Export it again as MP4.")
    width, height = max((track.width, track.height), _shown_size(track))
    if width * height > max_pixels:
        raise TooLarge(f"{path} is {width}×{height}, more than {max_pixels:,.0f} pixels. Export it smaller.")
    return track


def _filled(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
    return (packet for packet in packets if packet.size)


def _unstamped(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
    """Without the timestamps that FFmpeg makes up for a raw stream."""
    for packet in packets:
        packet.pts = packet.dts = None
        yield packet


def _counted(packets: Iterable[av.Packet], path: Path) -> Iterator[av.Packet]:
    max_frames = limits().frames
    for count, packet in enumerate(packets, start=1):
        if count > max_frames:
            raise TooLarge(f"{path} has more than {max_frames:,.0f} frames, which is the limit. Give a shorter file.")
        yield packet


def _shown_size(track: av.VideoStream) -> tuple[int, int]:
    """Width and height in square pixels."""
    return round(track.width * (track.sample_aspect_ratio or 1)), track.height


class _ImageConverter:
    """How a track's frames become upright images of one `size`: that of the header, with square pixels."""

    def __init__(self, frame: av.VideoFrame, size: tuple[int, int]) -> None:
        self._size = size
        # It keeps its tables from one frame to the next.
        self._reformatter = VideoReformatter()
        # The display matrix shows the stored point (x, y) at (a·x + c·y, b·x + d·y).
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        # As `cv2.flip` names them.
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))

    def image(self, frame: av.VideoFrame) -> np.ndarray:
        image: np.ndarray = self._reformatter.reformat(frame, *self._size, "rgb24", threads=1).to_ndarray()
        if self._transposed:
            image = cv2.transpose(image)
        return np.ascontiguousarray(image) if self._flip is None else cv2.flip(image, self._flip)
