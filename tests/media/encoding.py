"""Writing media files for tests."""

import base64
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import soxr

# Name: suffix, codec, rate, channels.
ENCODINGS = {
    "int16 8 kHz": ("wav", "pcm_s16le", 8000, 1),
    "24-bit 96 kHz": ("wav", "pcm_s24le", 96000, 2),
    "float 44.1 kHz": ("wav", "pcm_f32le", 44100, 1),
    "flac": ("flac", "flac", 22050, 2),
    "mp3": ("mp3", "libmp3lame", 44100, 2),
    "opus": ("opus", "libopus", 48000, 1),
    "aac": ("mp4", "aac", 48000, 2),
}
BITS_PER_CHANNEL = 64000
PICTURE_RATE = 10


def write(path, samples, rate, codec="pcm_f32le", *, at=0.0, pieces=(), picture=0.0, **options):
    """Writes samples from `at` seconds, then `pieces` of (time, samples), beside seconds of `picture`."""
    channels = np.reshape(samples, (len(samples), -1)).shape[1]
    layout = f"{channels}c"
    with av.open(f"file:{path}", "w", options=options) as container:
        sound = container.add_stream(codec, rate, layout=layout)
        sound.bit_rate = BITS_PER_CHANNEL * channels
        if picture:
            video = container.add_stream("flv" if path.suffix == ".flv" else "mpeg4", PICTURE_RATE, width=32, height=32)
            for number in range(round(picture * PICTURE_RATE)):
                frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                frame.pts = number
                container.mux(video.encode(frame))
            container.mux(video.encode(None))
        for time, piece in [(at, samples), *pieces]:
            for first in range(0, len(piece), 1024):
                packed = np.asarray(piece[first : first + 1024], np.float32).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = round(time * rate) + first
                container.mux(sound.encode(frame))
        container.mux(sound.encode(None))
    return path


def write_with_cover(path, source):
    """Copies the sound of `source`, with a picture that is larger than a few seconds of it."""
    side = 300
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", noise)[1].tobytes()
    with av.open(source) as plain, av.open(path, "w", "mp4" if path.suffix == ".m4a" else None) as container:
        sound = container.add_stream_from_template(plain.streams.audio[0])
        if path.suffix == ".opus":
            # FLAC's picture block: a front cover, its type, no description, its size and depth, and its bytes.
            block = struct.pack(">2I10s6I", 3, 10, b"image/jpeg", 0, side, side, 24, 0, len(jpeg)) + jpeg
            sound.metadata["METADATA_BLOCK_PICTURE"] = base64.b64encode(block).decode()
        else:
            cover = container.add_stream("mjpeg", width=side, height=side, pix_fmt="yuvj420p")
            cover.disposition = av.stream.Disposition.attached_pic
            container.mux(cover.encode(av.VideoFrame.from_ndarray(noise)))
        for packet in plain.demux(audio=0):
            if packet.size:
                packet.stream = sound
                container.mux(packet)
    return path


def encode(folder, samples, rate, name):
    """Writes mono samples in one of `ENCODINGS`."""
    suffix, codec, new_rate, channels = ENCODINGS[name]
    resampled = np.tile(soxr.resample(samples, rate, new_rate)[:, None], channels)
    return write(folder / f"{name}.{suffix}", resampled, new_rate, codec)
