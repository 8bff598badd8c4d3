"""Names as people type them into cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

import numpy as np

from cuefuse.errors import InputError, listing


def folded(name: str) -> str:
    """Give a key that is the same for names which differ only in case, spacing, Unicode form or a final full stop."""
    return " ".join(normalize("NFKC", name).casefold().split()).removesuffix(".")


def label_key(label: str) -> str:
    """As `folded`, and the same for 1, 1.0 and TRUE, which is how programs variously save one truth column."""
    key = re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", folded(label))
    return {"true": "1", "false": "0"}.get(key, key)


def one_spelling(cells: Sequence[str], preferred: Iterable[str] = (), key: Callable[[str], str] = folded) -> list[str]:
    """Respell the cells that have the same key in one way.

    Args:
        cells: The texts.
        preferred: Spellings to use where they fit. Otherwise the commonest is used.
        key: Tells which texts are the same.
    """
    spellings: dict[str, str] = {}
    counts = Counter(cells)
    for text in (*preferred, *sorted(counts, key=lambda text: (counts[text], text), reverse=True)):
        spellings.setdefault(key(text), text)
    respelt = {text: spellings[key(text)] for text in counts}
    return [respelt[cell] for cell in cells]


def people(cells: list[str], column: str) -> np.ndarray:
    """Give the names in a `column` as an array, refusing two that differ only in case or spacing."""
    pairs = sorted({(a, b) for a, b in zip(cells, one_spelling(cells), strict=True) if a != b})
    if pairs and column != "id":
        raise InputError(
            f"In the column '{column}', {listing(f'{a} and {b}' for a, b in pairs)} differ only in case or spelling. "
            "Spell them alike if they are one person, or rename one if they are two."
        )
    return np.array(cells)
