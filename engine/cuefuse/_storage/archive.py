"""Nested state as a zip of one JSON document and `.npy` arrays: the format of models and cache entries."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path, PurePath
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from cuefuse._files.zips import open_zip

INDEX = "index.json"
# Unpacked bytes. No model comes near this; a crafted zip would.
SIZE_LIMIT = 2**32
# Lists and tables within each other. A model has about ten.
MAX_DEPTH = 200
# Parsed JSON can take fifty times its bytes. It is written unpacked; a program that zips a model anew may pack it
# some tenfold, so beyond this many bytes it may not be packed more than this.
SMALL_JSON_BYTES, MAX_JSON_RATIO = 2**20, 40
# An array without values takes memory once it is listed or given columns. With one column it may take this much.
MAX_EMPTY_BYTES = 2**22
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_PLAIN = frozenset({type(None), bool, int, float, str})

# What reading a truncated, altered or foreign file can raise.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(AttributeError, LookupError, MemoryError, OverflowError, TypeError, ValueError),
    *(SyntaxError, TokenError),  # From the header of an array.
)


def write(file: BinaryIO, state: Mapping[str, Any], pack: Callable[[Any], bytes] | None = None) -> None:
    """Write `state`. `pack` turns any other kind of object into bytes; without it they raise TypeError."""
    with zipfile.ZipFile(file, "w") as archive:

        def member(suffix: str) -> zipfile.ZipInfo:
            return zipfile.ZipInfo(f"{len(archive.filelist)}{suffix}")

        def encode(value: Any) -> Any:
            if type(value) in _PLAIN:
                return value
            if isinstance(value, np.generic):
                return encode(value.item())
            if isinstance(value, bool | int | float | str):
                return value
            if isinstance(value, PurePath):
                return str(value)
            if isinstance(value, list):
                return value if _is_flat(value) else [encode(item) for item in value]
            if isinstance(value, tuple):
                return {"$tuple": encode(list(value))}
            if isinstance(value, Mapping):
                if all(isinstance(key, str) and not key.startswith("$") for key in value):
                    return {key: encode(item) for key, item in value.items()}
                return {"$dict": [[encode(key), encode(item)] for key, item in value.items()]}
            if isinstance(value, np.ndarray) and value.dtype.hasobject:
                return {"$objects": encode(value.tolist())}
            if isinstance(value, np.ndarray):
                info = member(".npy")
                with archive.open(info, "w", force_zip64=value.nbytes > 2**30) as stream:
                    np.lib.format.write_array(stream, value, allow_pickle=False)
                return {"$array": info.filename}
            if pack is None:
                raise TypeError(f"{type(value).__name__} is neither JSON nor an array")
            info = member(".skops")
            archive.writestr(info, pack(value))
            return {"$packed": info.filename}

        archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(encode(state)))


def read(
    file: Path | BinaryIO,
    unpack: Callable[[bytes], Any] | None = None,
    *,
    only: Collection[str] | None = None,
) -> dict[str, Any]:
    """Read the state back, or `only` some of its top-level keys. A bad file raises one of `DAMAGE`."""
    with open_zip(file, SIZE_LIMIT) as archive:
        json_room = max(SMALL_JSON_BYTES, MAX_JSON_RATIO * archive.start_dir)
        taken: set[str] = set()

        def take(name: str, parsed: bool = True) -> bytes:
            nonlocal json_room
            if name in taken:
                raise ValueError(f"it uses {name} twice, which would multiply its size")
            taken.add(name)
            if parsed:
                json_room -= archive.getinfo(name).file_size
            if json_room < 0:
                raise ValueError(f"its {name} unpacks to more than {MAX_JSON_RATIO} times the file, which is the limit")
            return archive.read(name)

        def decode(value: Any, depth: int) -> Any:
            depth += 1
            if depth > MAX_DEPTH:
                raise ValueError(_TOO_DEEP)
            if isinstance(value, list):
                return value if _is_flat(value) else [decode(item, depth) for item in value]
            if not isinstance(value, dict):
                return value
            match next(iter(value.items()), None):
                case ("$tuple", items):
                    return tuple(decode(items, depth))
                case ("$dict", items):
                    return dict(decode(items, depth))
                case ("$objects", items):
                    return np.array(decode(items, depth), dtype=object)
                case ("$array", name):
                    return _array(take(name, parsed=False))
                case ("$packed", name) if unpack is not None:
                    return unpack(take(name))
            return value if _is_flat(value.values()) else {key: decode(item, depth) for key, item in value.items()}

        try:
            index = dict(json.loads(take(INDEX)))
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
        return {key: decode(item, 0) for key, item in index.items() if only is None or key in only}


def _is_flat(values: Iterable[Any]) -> bool:
    """Whether all are JSON's own scalars. Most of a cache entry is such names and numbers."""
    return _PLAIN.issuperset(map(type, values))


def array_header(raw: bytes) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """The shape, Fortran order, type and first value's offset of a `.npy` file that holds all that it claims.

    NumPy's own reader would take the memory that the header asks for before it looks for the values.
    """
    npy, stream = np.lib.format, io.BytesIO(raw)
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    claimed = math.prod(max(length, 1) for length in shape) * max(dtype.itemsize, 1)
    if min(shape, default=0) < 0 or claimed > (MAX_EMPTY_BYTES if 0 in shape else len(raw)):
        raise ValueError(f"an array claims the shape {shape}, which is more than it holds")
    return shape, fortran, dtype, stream.tell()


def _array(raw: bytes) -> np.ndarray:
    shape, fortran, dtype, offset = array_header(raw)
    # `frombuffer` refuses an array of objects, and so never unpickles.
    values = np.frombuffer(raw, dtype, math.prod(shape), offset)
    return values.reshape(shape, order="F" if fortran else "C").copy("K")
