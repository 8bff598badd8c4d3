"""Encoding pictures as H.264 that every player shows at their own times."""

from collections.abc import Mapping
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import Colorspace

# MPEG's clock, which holds the usual frame rates exactly.
TICKS = 90_000


class PictureWriter:
    """Adds a track of pictures to a container, and gives the packets for it.

    Args:
        container: An MP4 that is open for writing.
        frame_seconds: The time for which a frame usually stays.
        options: Those of x264, such as `preset` and `crf`.
    """

    def __init__(self, container: OutputContainer, frame_seconds: float, options: Mapping[str, str]) -> None:
        rate = Fraction(1 / frame_seconds).limit_denominator(1001)
        # Without B-frames, frames are stored in the order shown, and uneven times survive in every player.
        self._stream = container.add_stream("libx264", rate, {**options, "bf": "0"})
        encoder = self._stream.codec_context
        encoder.time_base = self._stream.time_base = Fraction(1, TICKS)
        encoder.pix_fmt = "yuv420p"
        encoder.colorspace = Colorspace.ITU601
        self._tick = -1

    def encode(self, image: np.ndarray, seconds: float) -> list[av.Packet]:
        """Take the next RGB `image`, of shape (height, width, 3) with even sides, to be shown at `seconds`."""
        encoder = self._stream.codec_context
        if self._tick < 0:
            encoder.height, encoder.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, "rgb24")
        frame.pts = self._tick = max(round(seconds * TICKS), self._tick + 1)
        frame.time_base = encoder.time_base
        return self._stream.encode(frame)

    def finish(self) -> list[av.Packet]:
        """The packets that the encoder still holds."""
        return self._stream.encode(None)
