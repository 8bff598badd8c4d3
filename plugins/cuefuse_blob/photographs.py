"""The skin model on one still image."""

from pathlib import Path

import numpy as np

from cuefuse_blob.faces import find_faces
from cuefuse_blob.skin import adapt, colours, load_table, look_up, skin_mask, small_picture


def find_skin(image: np.ndarray, skin_table: Path | None = None) -> np.ndarray:
    """Whether each pixel of an RGB image is skin, by the table adapted to the largest face if there is one."""
    small, table = small_picture(image), load_table(skin_table)
    if face := next(find_faces(small), None):
        table = adapt(table, small, face)
    return skin_mask(look_up(table, colours(image))) > 0
