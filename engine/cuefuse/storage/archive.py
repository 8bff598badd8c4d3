"""Nested state as a zip of one JSON document and `.npy` arrays: the format of models and cache entries."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np

INDEX = "index.json"
# Unpacked bytes. No model comes near this; a crafted zip would.
SIZE_LIMIT = 2**32

# What reading a truncated, altered or foreign file can raise.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError),
    *(AttributeError, LookupError, MemoryError, OverflowError, TypeError, ValueError),
)


def write(file: BinaryIO, state: Mapping[str, Any], pack: Callable[[Any], bytes] | None = None) -> None:
    """Write `state`. `pack` turns any other kind of object into bytes; without it they raise TypeError."""
    with zipfile.ZipFile(file, "w") as archive:

        def member(suffix: str) -> zipfile.ZipInfo:
            return zipfile.ZipInfo(f"{len(archive.filelist)}{suffix}")

        def encode(value: Any) -> Any:
            if isinstance(value, np.generic):
                return encode(value.item())
            if value is None or isinstance(value, bool | int | float | str):
                return value
            if isinstance(value, PurePath):
                return str(value)
            if isinstance(value, list):
                return [encode(item) for item in value]
            if isinstance(value, tuple):
                return {"$tuple": [encode(item) for item in value]}
            if isinstance(value, Mapping):
                if all(isinstance(key, str) and not key.startswith("$") for key in value):
                    return {key: encode(item) for key, item in value.items()}
                return {"$dict": [[encode(key), encode(item)] for key, item in value.items()]}
            if isinstance(value, np.ndarray) and value.dtype.hasobject:
                return {"$objects": encode(value.tolist())}
            if isinstance(value, np.ndarray):
                with archive.open(info := member(".npy"), "w", force_zip64=value.nbytes > 2**30) as stream:
                    np.lib.format.write_array(stream, value, allow_pickle=False)
                return {"$array": info.filename}
            if pack is None:
                raise TypeError(f"{type(value).__name__} is neither JSON nor an array")
            archive.writestr(info := member(".skops"), pack(value))
            return {"$packed": info.filename}

        archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(encode(state)))


def read(
    file: Path | BinaryIO,
    unpack: Callable[[bytes], Any] | None = None,
    *,
    only: Collection[str] | None = None,
) -> dict[str, Any]:
    """Read the state back, or `only` some of its top-level keys. A bad file raises one of `DAMAGE`."""
    with zipfile.ZipFile(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > SIZE_LIMIT:
            raise ValueError(f"it unpacks to more than {SIZE_LIMIT >> 30} GiB")

        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return [decode(item) for item in value]
            if not isinstance(value, dict):
                return value
            match next(iter(value.items()), None):
                case ("$tuple", items):
                    return tuple(decode(items))
                case ("$dict", items):
                    return dict(decode(items))
                case ("$objects", items):
                    return np.array(decode(items), dtype=object)
                case ("$array", name):
                    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                case ("$packed", name) if unpack is not None:
                    return unpack(archive.read(name))
            return {key: decode(item) for key, item in value.items()}

        index = dict(json.loads(archive.read(INDEX)))
        return {key: decode(item) for key, item in index.items() if only is None or key in only}
