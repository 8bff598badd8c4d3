"""The pictures that are drawn on: a video's frames at a handy size, or a plain stage where there is no video."""

from dataclasses import replace

import numpy as np

from cuefuse.signals import Skeleton, Video
from cuefuse.signals.video import shrink

# Pixels, frames a second, and the level of grey.
WIDTH, HEIGHT = 640, 480
RATE = 25
GREY = 70
# The share of the height that a figure fills, at the most.
FILL = 0.8


def fitted(frame: np.ndarray, least: int, most: int) -> tuple[np.ndarray, float]:
    """Copy an RGB frame so that its longer side has from `least` to `most` pixels. Also return the scale."""
    import cv2

    side = max(frame.shape[:2])
    image = cv2.resize(frame, None, fx=least / side, fy=least / side) if side < least else shrink(frame, most).copy()
    return image, max(image.shape[:2]) / side


def blank() -> np.ndarray:
    """Make one plain grey RGB frame."""
    return np.full((HEIGHT, WIDTH, 3), GREY, np.uint8)


def empty(start: float, stop: float, rate: float = RATE) -> Video:
    """Make a plain grey video from `start` to `stop` seconds, with `rate` frames a second."""
    times = start + np.arange(max(round((stop - start) * rate), 1)) / rate
    return Video([blank()] * len(times), times)


def figure(skeleton: Skeleton) -> Skeleton:
    """Give a skeleton its `image` on the stage: the view of a level camera that travels with the person.

    The camera looks between the X and Y axes, or straight at a flat skeleton.
    """
    across = (1, 0, 0) if skeleton.flat else (0.5**0.5, 0.5**0.5, 0)
    places = skeleton.positions @ np.transpose([across, (0, 0, -1)])
    seen = np.isfinite(places).sum(axis=1, keepdims=True)
    places -= np.nansum(places, axis=1, keepdims=True) / np.maximum(seen, 1)
    reach = np.abs(np.nan_to_num(places)).max() or 1
    return replace(skeleton, image=places * FILL * HEIGHT / (2 * reach) + (WIDTH / 2, HEIGHT / 2))
