"""The skin model on one still image."""

from pathlib import Path

import numpy as np

from cuefuse_blob.faces import find_faces
from cuefuse_blob.skin import adapt, colours, load_table, look_up, skin_mask, small_picture


def find_skin(image: np.ndarray, skin_table: Path | None = None) -> np.ndarray:
    """Find the skin in a still image, with the table adapted to the largest face if there is one.

    Args:
        image: RGB, shape (height, width, 3) of uint8.
        skin_table: A table from `python -m cuefuse_blob.training`, in place of the default.

    Returns:
        A boolean mask, shape (height, width).
    """
    small = small_picture(image)
    table = load_table(skin_table)
    face = next(find_faces(small), None)
    if face:
        table = adapt(table, small, face)
    return skin_mask(look_up(table, colours(image))) > 0
