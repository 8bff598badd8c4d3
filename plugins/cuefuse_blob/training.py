"""The offline phase: a skin table from labelled pixels or masked images.

The default table is `python -m cuefuse_blob.training skin_table.npy --pixels uci_pixels.csv.gz`, from the UCI Skin
Segmentation data set by Rajen Bhatt and Abhinav Dhall (CC BY 4.0).
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from cuefuse.errors import InputError
from cuefuse_blob.skin import CELLS, colours, histogram

LabelledPixels = tuple[np.ndarray, np.ndarray]
# Cells over which counts are spread.
SPREAD = (1.0, 0.7, 0.7)
# The share of what is not skin that is taken to be of any colour, so that an unseen colour is not skin.
ANY_COLOUR = 0.2


def train_table(examples: Iterable[LabelledPixels]) -> np.ndarray:
    """Estimate the probability that each colour is skin.

    Args:
        examples: Pairs of RGB pixels, shape (..., 3) of uint8, and whether each is skin, shape (...).

    Returns:
        A table for `numpy.save`, shape `CELLS` of uint8, in which 255 is certain skin.
    """
    counts = np.zeros((2, *CELLS))
    for pixels, is_skin in examples:
        if pixels.dtype != np.uint8 or pixels.shape != (*is_skin.shape, 3):
            raise InputError(
                f"Pixels must be RGB of uint8 with one label each, not {pixels.shape} of {pixels.dtype} "
                f"with labels of {is_skin.shape}."
            )
        skin = (is_skin != 0).reshape(1, -1)
        picture = colours(pixels.reshape(1, -1, 3))
        counts += [histogram(picture, mask.view(np.uint8)) for mask in (skin, ~skin)]
    if not counts.any(axis=(1, 2, 3)).all():
        raise InputError("A skin table needs examples both of skin and of other things.")
    skin, other = (gaussian_filter(each / each.sum(), SPREAD) for each in counts)
    return np.round(255 * skin / (skin + (1 - ANY_COLOUR) * other + ANY_COLOUR / other.size)).astype(np.uint8)


def listed_pixels(path: Path) -> Iterator[LabelledPixels]:
    """From a CSV file with the columns R, G, B and label, which is 1 for skin."""
    rows = pd.read_csv(path, usecols=["R", "G", "B", "label"])
    if not rows[["R", "G", "B"]].isin(range(256)).all(axis=None):
        raise InputError(f"R, G and B in {path} must be whole numbers from 0 to 255.")
    yield rows[["R", "G", "B"]].to_numpy(np.uint8), rows["label"].to_numpy() == 1


def masked_images(images: Path, masks: Path) -> Iterator[LabelledPixels]:
    """From a folder of images and one of masks, white on skin, whose names are the same but for the suffix."""
    named = {path.stem: path for path in masks.iterdir()}
    for path in sorted(path for path in images.iterdir() if path.match("[!.]*.*")):
        if path.stem not in named:
            raise InputError(f"{masks} has no mask for {path.name}.")
        yield _picture(path, cv2.IMREAD_COLOR)[..., ::-1], _picture(named[path.stem], cv2.IMREAD_GRAYSCALE) > 127


def _picture(path: Path, mode: int) -> np.ndarray:
    content = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(content, mode) if content.size else None
    if picture is None:
        raise InputError(f"{path} is not an image.")
    return picture


def main(arguments: list[str] | None = None) -> None:
    """Train a table from the command line's `arguments`, and save it."""
    parser = argparse.ArgumentParser("python -m cuefuse_blob.training", description="Train a skin table.")
    parser.add_argument("table", type=Path, help="the .npy file to write")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--pixels", type=Path, metavar="CSV", help=listed_pixels.__doc__)
    source.add_argument("--images", type=Path, nargs=2, metavar=("IMAGES", "MASKS"), help=masked_images.__doc__)
    given = parser.parse_args(arguments)
    try:
        examples = listed_pixels(given.pixels) if given.pixels else masked_images(*given.images)
        np.save(given.table, train_table(examples))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
