"""How much input a lane had for a recording."""

from collections.abc import Sequence
from typing import Any

from cuefuse.features import Features


def amounts(pieces: Sequence[Any], features: Sequence[Features]) -> dict[str, float]:
    return {}
