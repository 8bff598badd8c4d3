"""Opening NumPy's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from cuefuse.errors import UnreadableFile


def open_npy(path: Path) -> np.ndarray:
    """Map the .npy file at `path` as a read-only array.

    Mapping checks the stated shape against the file's size before any memory is taken.

    Raises:
        UnreadableFile: The file cannot be opened, is damaged, or holds Python objects.
    """
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise UnreadableFile(f"{path} cannot be opened: {error.strerror}.") from error
    # The header is a Python literal, so a damaged one fails in any of the parser's ways, and in its words.
    except (ValueError, OverflowError, TypeError, SyntaxError, TokenError) as error:
        raise UnreadableFile(
            f"{path} is not a plain NumPy array: it is damaged, cut short, of another format or holds Python "
            "objects. Save an array of numbers with numpy.save."
        ) from error
