"""What signals share when they draw themselves on a preview's frames."""

from collections.abc import Sequence

import numpy as np

from cuefuse.signals.timed import INSTANT, step

# RGB for the person's left and right, which differ from each other and from skin even to the colour-blind.
SIDE_COLOURS = {"left": (0, 200, 255), "right": (255, 225, 0), "middle": (255, 255, 255)}
_ARM = [("shoulder", "elbow"), ("elbow", "hand"), ("hand", "fingertip")]
_LEG = [("hip", "knee"), ("knee", "foot"), ("foot", "toe")]
_ONE_SIDE = [*_ARM, ("shoulder", "hip"), *_LEG, ("ear", "eye")]
_BONES = [("left_shoulder", "right_shoulder"), ("left_hip", "right_hip"), ("neck", "head")]
_BONES += [(f"{side}_{one}", f"{side}_{other}") for side in ("left", "right") for one, other in _ONE_SIDE]


def frame_at(times: np.ndarray, time: float) -> int | None:
    """Find the step of a signal to draw on a video's frame.

    Args:
        times: Shape (steps,). The signal's seconds.
        time: The frame's seconds.

    Returns:
        The number of the last step that has begun, or None if there is none or it has already ended.
    """
    number = int(np.searchsorted(times, time + INSTANT)) - 1
    if number < 0 or time - times[number] > step(times[max(number - 2, 0) : number + 3]) + INSTANT:
        return None
    return number


def pen(image: np.ndarray) -> int:
    """Return the width in pixels of a line that shows well on `image`, of shape (height, width, 3)."""
    return max(round(max(image.shape[:2]) / 400), 2)


def draw_bones(image: np.ndarray, joints: Sequence[str], pixels: np.ndarray) -> None:
    """Draw a body on an RGB image, in place.

    Args:
        image: Shape (height, width, 3).
        joints: The joints' names.
        pixels: Shape (joints, 2). Each joint's x and y, NaN where unseen.
    """
    import cv2

    places = zip(joints, pixels, strict=True)
    seen = {joint: (round(x), round(y)) for joint, (x, y) in places if np.isfinite(x + y)}
    for one, other in _BONES:
        if one in seen and other in seen:
            side = one.partition("_")[0]
            colour = SIDE_COLOURS[side if other.startswith(side) else "middle"]
            # A black outline shows on any background.
            cv2.line(image, seen[one], seen[other], (0, 0, 0), pen(image) + 2, cv2.LINE_AA)
            cv2.line(image, seen[one], seen[other], colour, pen(image), cv2.LINE_AA)
