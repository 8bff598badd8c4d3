"""A recording as a small MP4, with H.264 and AAC, which all common browsers play."""

import heapq
import io
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from cuefuse._files.h264 import PictureWriter
from cuefuse._report.explanation_media import Media, Track
from cuefuse.signals.timed import step
from cuefuse.signals.video import shrink
from cuefuse.signals.waveform import resample

# With base64's extra third, the page stays within the 25 MB that mail commonly allows.
MAX_BYTES = 18_000_000
# Encoders only approach the rate that they are given, and the file's index takes room too.
BUDGET_SHARE = 0.85
# Bits a second. Speech is clear at the most, and can still be followed at the least.
MAX_SOUND_BITS, MIN_SOUND_BITS = 48_000, 12_000
MAX_PICTURE_BITS, MIN_PICTURE_BITS = 800_000, 8_000
# The most of the budget that sound takes beside a picture.
SOUND_SHARE = 0.4
# Hz. It keeps the band of speech, and halves the time to encode 48 kHz.
SOUND_RATE = 24_000
# From these bits a second up: the picture's longer side in pixels, the most frames a second, and x264's preset.
# Where there are bits to spare, they buy speed.
PICTURE_SIZES = ((500_000, 480, 15, "ultrafast"), (80_000, 400, 10, "superfast"), (0, 256, 4, "superfast"))
# A player decodes from the last key frame, so this many frames between them keep seeking quick.
KEY_FRAME_INTERVAL = 60
# Seconds of sound that are held in memory at a time.
BLOCK_SECONDS = 10
# Seconds by which a copied track may begin after its file: less than a frame.
MAX_LATE_START = 0.01

_Frames = Iterator[tuple[float, Any]]


def clip(media: Media) -> bytes:
    """An MP4 whose second zero is `media.start`. It holds none of the source's tags, such as where it was made.

    It has at most `MAX_BYTES` for up to an hour and a half. Beyond that, the lowest rates give about 10 MB an hour.
    """
    files = {track.whole_file for track in media.tracks}
    file = files.pop()
    if file and not files and file.stat().st_size <= MAX_BYTES and (copy := _remuxed(file, media)):
        return copy
    return _encoded(media)


def _remuxed(file: Path, media: Media) -> bytes | None:
    """The file's own packets, if it is an MP4 or MOV that browsers play as the lanes read it."""
    if any(abs(track.offset - media.start) > MAX_LATE_START for track in media.tracks):
        return None
    buffer = io.BytesIO()
    try:
        with file.open("rb") as opened, av.open(opened, "r", format="mp4", metadata_errors="replace") as source:
            if not _is_playable(source, media):
                return None
            with av.open(buffer, "w", format="mp4") as target:
                streams = [*source.streams.video, *source.streams.audio]
                copies = {stream.index: target.add_stream_from_template(stream) for stream in streams}
                for packet in source.demux(streams):
                    if packet.is_corrupt:
                        return None
                    if packet.dts is not None:
                        packet.stream = copies[packet.stream.index]
                        target.mux(packet)
    except av.FFmpegError:  # It is of another format.
        return None
    return buffer.getvalue()


def _is_playable(source: InputContainer, media: Media) -> bool:
    pictures, sounds = source.streams.video, source.streams.audio
    if (len(pictures), len(sounds)) != (bool(media.picture), bool(media.sound)):
        return False
    codecs = [(stream.codec_context.name, stream.codec_context.pix_fmt) for stream in pictures]
    starts = [(stream.start_time or 0) * float(stream.time_base or 0) for stream in (*pictures, *sounds)]
    return (
        all(codec in (("h264", "yuv420p"), ("h264", "yuvj420p")) for codec in codecs)
        and all(stream.codec_context.name == "aac" for stream in sounds)
        and all(abs(start) <= MAX_LATE_START for start in starts)
    )


def _encoded(media: Media) -> bytes:
    bits = BUDGET_SHARE * 8 * MAX_BYTES / (media.stop - media.start)
    sound_bits = 0
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        writers = []
        if media.sound:
            share = SOUND_SHARE if media.picture else 1
            sound_bits = int(np.clip(share * bits, MIN_SOUND_BITS, MAX_SOUND_BITS))
            writers.append(_sound_packets(container, media.sound, media, sound_bits))
        if media.picture:
            picture_bits = int(np.clip(bits - sound_bits, MIN_PICTURE_BITS, MAX_PICTURE_BITS))
            writers.append(_picture_packets(container, media.picture, media, picture_bits))
        # Merging starts both writers, so both tracks are declared before the first packet is stored.
        for _, packets in heapq.merge(*writers, key=lambda timed: timed[0]):
            container.mux(packets)
    return buffer.getvalue()


def _sound_packets(container: OutputContainer, sound: Track, media: Media, bits: int) -> _Frames:
    """Packets of AAC, each lot with its second in the clip."""
    stream = container.add_stream("aac", SOUND_RATE, {"aac_coder": "fast"}, layout="mono")
    stream.bit_rate = bits
    yield 0.0, []
    written = 0
    for block in resample(_unbroken_sound(sound, media), sound.signal.rate, SOUND_RATE):
        if len(block):
            frame = av.AudioFrame.from_ndarray(np.clip(block, -1, 1)[None], "fltp", "mono")
            frame.sample_rate = SOUND_RATE
            frame.time_base = Fraction(1, SOUND_RATE)
            frame.pts = written
            yield written / SOUND_RATE, stream.encode(frame)
            written += len(block)
    yield math.inf, stream.encode(None)


def _unbroken_sound(sound: Track, media: Media) -> Iterator[np.ndarray]:
    """Blocks of samples for all of the clip, with silence where the sound has not begun, has a gap, or has ended."""
    rate = sound.signal.rate
    total, size = round((media.stop - media.start) * rate), math.ceil(BLOCK_SECONDS * rate)
    for first in range(0, total, size):
        block = np.zeros(min(size, total - first), np.float32)
        start = media.start - sound.offset + first / rate
        piece = sound.signal.cut(start, start + len(block) / rate)
        # A quarter of a sample keeps times that lie midway between two places from rounding both ways.
        places = np.floor((piece.times - start) * rate + 0.25).astype(int)
        block[places.clip(0, len(block) - 1)] = piece.samples
        yield block


def _picture_packets(container: OutputContainer, picture: Track, media: Media, bits: int) -> _Frames:
    """Packets of H.264, each lot with its second in the clip."""
    _, side, max_rate, preset = next(size for size in PICTURE_SIZES if bits >= size[0])
    frame_seconds = max(step(picture.signal.times), 1 / max_rate)
    options = {"preset": preset, "crf": "26", "maxrate": str(bits), "bufsize": str(2 * bits)}
    writer = PictureWriter(container, frame_seconds, options | {"g": str(KEY_FRAME_INTERVAL)})
    for time, image in _stills(picture, media, 1 / max_rate, side):
        yield time, writer.encode(image, time)
    yield math.inf, writer.finish()


def _stills(picture: Track, media: Media, frame_seconds: float, side: int) -> _Frames:
    """Small frames with their seconds in the clip. The first is shown from its start, and the last to its end."""
    times = picture.signal.times + picture.offset - media.start
    slots = np.floor((times - times[0]) / frame_seconds + 0.5)
    kept = np.diff(slots, prepend=-1) > 0
    for number, original in enumerate(picture.signal):
        if kept[number]:
            image = shrink(original, side)
            # H.264 in browsers needs even sides.
            image = np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
            yield (times[number] if number else 0.0), image
    last = media.stop - media.start - frame_seconds
    if last > times[-1] + frame_seconds:
        yield last, image
