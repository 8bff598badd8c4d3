"""A synthetic face, with which `cuefuse plugins check` tries the extractor."""

import numpy as np

from cuefuse import Face
from cuefuse.signals.face import MESH_POINTS
from cuefuse_face.expression import PAIRS

# Frames a second, and the pixels of an eye span.
RATE, SPAN = 25, 60


def specimen(seconds: float, pace: float) -> Face:
    """The average face, which talks, nods and blinks `pace` times a second. Its mesh has only the points in `PAIRS`."""
    times = np.arange(round(seconds * RATE)) / RATE
    wave = np.sin(2 * np.pi * pace * times)
    mesh = np.zeros((len(times), MESH_POINTS, 3), np.float32)
    for name, pair in PAIRS.items():
        mesh[:, [pair.left, pair.right]] = np.multiply(pair.average, [(SPAN, -SPAN, -SPAN), (-SPAN, -SPAN, -SPAN)])
        if name.startswith(("lower_lip", "chin")):
            mesh[:, [pair.left, pair.right], 1] += 2 + 2 * wave[:, None]
    opening = np.outer(np.where(wave > 0.9, 0.05, 0.3), (1, 1))
    return Face(times, mesh, np.outer(wave, (1, 5, 0)), opening, np.outer(wave, (0, -5)))
