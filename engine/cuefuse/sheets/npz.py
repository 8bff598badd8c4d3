"""NumPy's .npz files, read within the limits that hold for any zip."""

from pathlib import Path
from typing import IO

import numpy as np

from cuefuse._files.zips import Oversized, open_zip
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets.decoding import MAX_BYTES


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Read the arrays of the .npz file at `path`, by name. Those of Python objects are left out, never unpickled.

    Raises:
        UnreadableFile: The file cannot be opened or is damaged.
        InputError: It unpacks to more than `MAX_BYTES`, or to far more than its own size.
    """
    arrays = {}
    try:
        with open_zip(path, MAX_BYTES) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    array = _member_array(member) if name.endswith(".npy") else None
                if array is not None:
                    arrays[name.removesuffix(".npy")] = array
    except Oversized as error:
        raise InputError(f"{path}: {error}. Split it, or save it with numpy.savez.") from None
    except Exception as error:  # A damaged zip or header can raise nearly anything.
        raise UnreadableFile(f"{path} is not a whole .npz file. Save arrays of numbers with numpy.savez.") from error
    return arrays


def _member_array(member: IO[bytes]) -> np.ndarray | None:
    """Unlike `numpy.load`, it takes memory for what the member holds, and not for what its header claims."""
    is_first_version = np.lib.format.read_magic(member) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, is_fortran, dtype = read_header(member)
    if dtype.hasobject or not dtype.itemsize:
        return None
    return np.frombuffer(member.read(), dtype).reshape(shape, order="F" if is_fortran else "C")
