"""The skin model on one still image."""

from pathlib import Path

import numpy as np

from cuefuse.signals.video import shrink
from cuefuse_blob.faces import SIDE, find_faces
from cuefuse_blob.skin import adapt, colours, load_table, look_up, skin_mask


def find_skin(image: np.ndarray, skin_table: Path | None = None) -> np.ndarray:
    """Whether each pixel of an RGB image is skin, by the table adapted to the largest face if there is one."""
    small, table = colours(shrink(image, SIDE)), load_table(skin_table)
    if faces := find_faces(small):
        table = adapt(table, small, faces[0])
    return skin_mask(look_up(table, colours(image))) > 0
