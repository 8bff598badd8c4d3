"""Synthetic H.264 whose fields are pictures of their own (PAFF), which no encoder in FFmpeg writes.

It is laid out as a camcorder's: High profile with scaling lists, 25 frames a second, top field first, and open groups
of 12 frames that are stored out of order. Its macroblocks are grey and uncompressed.
"""

import io
import re
from fractions import Fraction

import av
import numpy as np

FIELD_RATE, GROUP = 50, 12


def golomb(*values):
    return "".join(f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1) for value in values)


def packed(bits):
    """The bits as bytes, filled up with zeros."""
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def unit(kind, content, reference=True):
    return b"\0\0\0\1" + bytes([kind | 96 * reference]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", content)


def parameters(height, width):
    # One scaling list in full, one that ends early, and six left out.
    scaling = "1" + "1" + golomb(15, *[0] * 15) + "1" + golomb(3, 20) + "0" * 6
    timing = f"00001{1:032b}{FIELD_RATE:032b}1" + "000" + "11" + golomb(0, 0, 10, 10, 1, 3)
    sequence = f"{100:08b}{0:08b}{40:08b}" + golomb(0, 1, 0, 0) + "0" + scaling + golomb(4, 0, 4, 2) + "0"
    sequence += golomb(width // 16 - 1, height // 32 - 1) + "0010" + "1" + timing
    picture = golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + golomb(0, 0, 0) + "000"
    return unit(7, packed(sequence + "1")) + unit(8, packed(picture + "1"))


def picture(grey, frame_number, order, structure, reference):
    """Two slices. `structure` is the bits that say frame (0), top field (10) or bottom field (11)."""
    luma = np.rint(16 + grey * (219 / 255)).astype(np.uint8)
    blocks = luma.reshape(len(luma) // 16, 16, -1, 16).swapaxes(1, 2).reshape(2, -1, 256)
    first, slices = order == 0, b""
    for number, half in enumerate(blocks):
        header = golomb(number * len(half), 7, 0) + f"{frame_number:08b}" + structure + golomb(0) * first
        header += f"{order:08b}" + "0" * (reference + first) + golomb(0)
        heads = [header] + [""] * (len(half) - 1)
        coded = [
            packed(head + golomb(25)) + bytes(block) + b"\x80" * 128 for head, block in zip(heads, half, strict=True)
        ]
        slices += unit(5 if first else 1, b"".join(coded) + b"\x80", reference)
    return slices


def coded_frames(images, whole):
    """Each frame's number and its pictures, as stored: 0, 3, 1, 2, 6, 4, 5 and so on."""
    references = 0
    for number in sorted(range(len(images)), key=lambda n: (-(-n // 3), n % 3)):
        grey, reference = images[number][..., 0], number % 3 == 0
        parts = [(grey, "0")] if number in whole else [(grey[::2], "10"), (grey[1::2], "11")]
        pictures = [
            picture(lines, references, 2 * number + second, structure, reference)
            for second, (lines, structure) in enumerate(parts)
        ]
        if number % GROUP == 0:
            recovery_point = unit(6, b"\6\1\xc4\x80", reference=False)
            pictures[0] = parameters(*grey.shape) + recovery_point + pictures[0]
        references += reference
        yield number, [unit(9, b"\x10", reference=False) + each for each in pictures]


def by_fields(path, images, whole=(), together=False):
    """Writes 3n + 1 images. Those numbered in `whole` are coded as frames. With `together`, a pair shares a packet."""
    frames = list(coded_frames(images, whole))
    raw = b"".join(b"".join(pictures) for _, pictures in frames)
    if path.suffix == ".h264":
        path.write_bytes(raw)
        return path
    with av.open(io.BytesIO(raw), format="h264") as source, av.open(path, "w") as container:
        track = container.add_stream_from_template(source.streams.video[0])
        for stored, (number, pictures) in enumerate(frames):
            for second, content in enumerate([b"".join(pictures)] if together else pictures):
                packet = av.Packet(content)
                packet.stream, packet.time_base = track, Fraction(1, FIELD_RATE)
                packet.pts, packet.dts = 2 * number + second, 2 * (stored - 1) + second
                packet.duration = 2 if together else 2 // len(pictures)
                packet.is_keyframe = number % GROUP == 0 and not second
                container.mux(packet)
    return path
