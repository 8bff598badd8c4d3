"""Checking the frames that a session is given."""

from collections.abc import Iterator

import numpy as np

from cuefuse.errors import InputError
from cuefuse.signals import Video


def checked_frames(chunk: Video) -> Iterator[tuple[np.ndarray, float]]:
    """Each image with its seconds. Raises `InputError` for one that the networks cannot take."""
    for image, time in zip(chunk, chunk.times.tolist(), strict=True):
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"A frame must be RGB, height × width × 3 of uint8, not {image.shape} of {image.dtype}.")
        yield image, time
