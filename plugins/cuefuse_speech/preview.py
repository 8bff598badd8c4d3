"""The components of a decomposition as `cuefuse preview` draws them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cuefuse_speech.preprocessing import overlapping
from cuefuse_speech.reconstruction import BLOCK_SECONDS, OVERLAP_SECONDS, ComponentChoice, Decomposition

PAGE_SECONDS = 2
# Later IMFs lie below the mel bands.
IMFS_SHOWN = 8
# Pixels for the rows' names.
MARGIN = 185
INK, KEPT, DROPPED = (240, 240, 240), (86, 180, 233), (140, 140, 140)


class Block(NamedTuple):
    """Rows × samples from `first` on, with each row's name and colour."""

    first: int
    rows: np.ndarray
    labels: list[tuple[str, tuple[int, int, int]]]


def blocks(samples: Iterator[np.ndarray], rate: int, decompose: Decomposition, name: str) -> Iterator[Block]:
    """Yield the sound, its components and their chosen sum, in the blocks that the extractor decomposes.

    Args:
        samples: Consecutive blocks at `rate` Hz.
        rate: Hz.
        decompose: The extractor's decomposition.
        name: What a component is called in the labels, such as "IMF".
    """
    first = 0
    overlap = round(OVERLAP_SECONDS * rate)
    for block in overlapping(samples, BLOCK_SECONDS * rate, overlap):
        choice = ComponentChoice.of(block, decompose)
        shown = np.zeros((min(len(choice.components), IMFS_SHOWN), len(block)))
        shown[:, choice.live] = choice.components[:IMFS_SHOWN]
        labels = [
            (f"{name} {row + 1}  r {choice.coefficients[row]:.2f}  kept {share:.0%}", KEPT if share else DROPPED)
            for row, share in enumerate(choice.shares[:IMFS_SHOWN])
        ]
        rows = np.vstack([block, shown, choice.rebuilt(block)])
        yield Block(first, rows, [("speech", INK), *labels, ("rebuilt", INK)])
        first += len(block) - overlap


def draw(block: Block, image: np.ndarray, sample: int, rate: int) -> None:
    """Draw into an RGB `image` the two seconds of a block that hold the sound's `sample`, with a cursor there."""
    page = PAGE_SECONDS * rate
    height, width = image.shape[:2]
    page_number, cursor = divmod(min(sample - block.first, block.rows.shape[1] - 1), page)
    shown = block.rows[:, page_number * page : (page_number + 1) * page]
    shown = shown / max(np.abs(shown[0]).max(), 1e-9)
    across = MARGIN + np.arange(shown.shape[1]) * (width - MARGIN) / page
    row_height = height / len(shown)
    for number, (row, (name, colour)) in enumerate(zip(shown, block.labels, strict=True)):
        middle = (number + 0.5) * row_height
        points = np.column_stack([across, round(middle) - row * row_height / 2]).round().astype(np.int32)
        cv2.polylines(image, [points], False, colour)
        cv2.putText(image, name, (6, int(middle) + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)
    cv2.line(image, (int(across[cursor]), 0), (int(across[cursor]), height), INK)
