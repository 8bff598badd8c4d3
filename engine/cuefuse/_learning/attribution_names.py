"""Which of a lane's columns count as one feature."""

import re
from collections import Counter
from collections.abc import Sequence

# Columns that differ only in their numbers are unnamed dimensions from this many on. A face's 68 points stay apart.
MIN_NUMBERED = 128
# Fewer will do where the name says that they are dimensions, or is nothing but the number.
MIN_DIMENSIONS = 8
_DIMENSION = re.compile(r"^#(_|$)|(^|[^a-z])(emb|embed|embedding|dim|latent|hidden|state|vec|vector)s?_?#", re.I)


def feature_names(extractor: str, columns: Sequence[str]) -> list[str]:
    """The feature of each of an extractor's columns: the column itself, or for an unnamed dimension the extractor."""
    families = [re.sub(r"\d+", "#", name) for name in columns]
    unnamed = {
        family
        for family, size in Counter(families).items()
        if size >= MIN_NUMBERED or (size >= MIN_DIMENSIONS and _DIMENSION.search(family))
    }
    return [extractor if family in unnamed else name for name, family in zip(columns, families, strict=True)]
