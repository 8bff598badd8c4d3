"""Writing video files for tests."""

from fractions import Fraction

import av
import numpy as np

MILLISECOND = Fraction(1, 1000)


def numbered(count, width=64, height=48):
    """Images that show their number as eight stripes, which survive any codec."""
    stripes = (np.arange(count)[:, None] >> np.arange(width) * 8 // width & 1) * 200 + 25
    return np.broadcast_to(stripes[:, None, :, None], (count, height, width, 3)).astype(np.uint8)


def numbers(images):
    middles = (image[len(image) // 2, np.arange(1, 16, 2) * image.shape[1] // 16, 1] for image in images)
    return [int((middle > 125) @ (1 << np.arange(8))) for middle in middles]


def film(path, images, times=None, codec="libx264", *, rate=25, pixels="yuv420p", setup=None, stamps=None, **options):
    """Writes images at `times` in seconds. `stamps` replaces the packets' times afterwards, as no encoder would."""
    with av.open(f"file:{path}", "w", options=options) as container:
        track = container.add_stream(codec, rate, width=images[0].shape[1], height=images[0].shape[0], pix_fmt=pixels)
        track.codec_context.gop_size, track.codec_context.thread_count = 12, 1
        track.options = {"x264-params": "scenecut=0:b-adapt=0", "x265-params": "log-level=none"}
        if times is not None:
            track.codec_context.time_base = MILLISECOND
        if setup:
            setup(track)
        packets = []
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = number if times is None else round(times[number] * 1000)
            frame.time_base = 1 / Fraction(rate) if times is None else MILLISECOND
            packets += track.encode(frame)
        for number, packet in enumerate(packets + track.encode(None)):
            if stamps is not None:
                packet.time_base = MILLISECOND
                packet.pts = packet.dts = round(stamps[number] * 1000)
            container.mux(packet)
    return path
