"""What signals share when they draw themselves on a preview's frames."""

from collections.abc import Sequence

import numpy as np

from cuefuse.signals.timed import INSTANT, step

# RGB for the person's left and right, which differ from each other and from skin even to the colour-blind.
SIDE_COLOURS = {"left": (0, 200, 255), "right": (255, 225, 0), "middle": (255, 255, 255)}
_BONES = (
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    ("neck", "head"),
    *(
        (f"{side}_{one}", f"{side}_{other}")
        for side in ("left", "right")
        for one, other in (
            *(("shoulder", "elbow"), ("elbow", "hand"), ("hand", "fingertip"), ("shoulder", "hip")),
            *(("hip", "knee"), ("knee", "foot"), ("foot", "toe"), ("ear", "eye")),
        )
    ),
)


def frame_at(times: np.ndarray, time: float) -> int | None:
    """The step that holds at `time`, if any does."""
    number = int(np.searchsorted(times, time + INSTANT)) - 1
    if number < 0 or time - times[number] > step(times[max(number - 2, 0) : number + 3]) + INSTANT:
        return None
    return number


def pen(image: np.ndarray) -> int:
    """The pixels of a line that shows well on this image."""
    return max(round(max(image.shape[:2]) / 400), 2)


def draw_bones(image: np.ndarray, joints: Sequence[str], pixels: np.ndarray) -> None:
    """Draw a body on an RGB image, in place.

    Args:
        image: Height × width × 3.
        joints: The joints' names.
        pixels: Joints × (x, y), NaN where unseen.
    """
    import cv2

    places = zip(joints, pixels, strict=True)
    seen = {joint: (round(x), round(y)) for joint, (x, y) in places if np.isfinite(x + y)}
    for one, other in _BONES:
        if one in seen and other in seen:
            side = one.partition("_")[0]
            colour = SIDE_COLOURS[side if other.startswith(side) else "middle"]
            for ink, width in (((0, 0, 0), pen(image) + 2), (colour, pen(image))):
                cv2.line(image, seen[one], seen[other], ink, width, cv2.LINE_AA)
