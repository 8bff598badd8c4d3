"""Which columns of a series count up, as a clock does."""

from collections.abc import Sequence
from typing import Any

from cuefuse.features import Features


def ramps(features: Sequence[Features]) -> dict[str, Any]:
    return {}
