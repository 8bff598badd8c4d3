"""Bytes to text, and the limits on both."""

from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from cuefuse.errors import InputError, UnreadableFile

# Four times an hour of OpenFace's 700 columns at 30 frames a second.
MAX_BYTES = 2 * 2**30
# As many float64 values as take 2 GiB: four hours of 23 joints at 240 frames a second.
MAX_VALUES = 2**28
# Lines: two days at 100 a second. Characters in one: a whole transcript of the largest size.
MAX_LINES, MAX_LINE = 20_000_000, 2**26
# Cells that are held as text take some 70 bytes each.
MAX_CELLS = 20_000_000
# Characters that are handled at a time: they fit the processor's cache.
BLOCK = 2**16
# Other code pages are left out because short files cannot tell them from the Western one.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def contents(path: Path, most_bytes: int = MAX_BYTES) -> bytes:
    """Read a file's bytes, refusing one of more than `most_bytes`."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {most_bytes / 2**20:,g} MiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFile(f"{path} cannot be opened: {error.strerror}.") from error


def check_cells(count: int, path: Path, most: int | None = None) -> None:
    """Refuse a sheet of more than `most` cells, by default `MAX_CELLS`."""
    if count > (most or MAX_CELLS):
        raise InputError(
            f"{path} has more than {most or MAX_CELLS:,} cells, empty ones included, which is the limit. "
            "Delete unused rows and columns, or split it."
        )


def counts(text: str, characters: str, start: int = 0) -> np.ndarray:
    """Count ASCII characters, several times as fast as `str.count`. The shape is (blocks of text, characters)."""
    blocks = (np.frombuffer(text[i : i + BLOCK].encode(), np.uint8) for i in range(start, len(text), BLOCK))
    return np.array([[np.count_nonzero(codes == code) for code in characters.encode()] for codes in blocks])


def read_text(path: str | Path, most_bytes: int = MAX_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32 with a byte-order mark, or Windows-1252.

    Args:
        path: The file.
        most_bytes: A larger file is refused.
    """
    raw = contents(Path(path), most_bytes)
    # With next to no sample to judge, the first encoding that fits wins. Judging by the look of the text
    # would take valid UTF-8 such as "°C,µV" for a code page.
    match = from_bytes(
        raw, steps=1, chunk_size=1, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise UnreadableFile(f"{path} holds bytes that are not text. Save it as UTF-8, or a workbook as .xlsx.")
    # Splitting text takes many times its memory where the pieces are very many.
    if len(text) > MAX_LINES and any(end in text and counts(text, end).sum() > MAX_LINES for end in "\r\n"):
        raise InputError(f"{path} has more than {MAX_LINES:,} lines, which is the limit. Split it.")
    start = 0
    while (stop := start + MAX_LINE + 1) <= len(text):
        if not (start := max(text.rfind(end, start, stop) for end in "\r\n") + 1):
            raise InputError(f"{path} has a line of more than {MAX_LINE:,} characters, which is the limit.")
    return text
