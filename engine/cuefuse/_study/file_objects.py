"""Bytes and open files as inputs. Readers take paths, so these are written to disk for as long as they are read."""

import gzip
import inspect
import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cuefuse._study.file_kinds import SAMPLE, base_name, inferred_suffix, stated_suffix
from cuefuse._study.lanes import LaneExtractor
from cuefuse.errors import InputError

_BYTES = bytes | bytearray | memoryview
# What Windows, the strictest, allows in no file's name.
_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"|?*\ud800-\udfff]')


@dataclass(frozen=True, eq=False)
class HeldFile:
    """A file in memory. Its `name` has no folders, and its ending chooses the reader."""

    name: str
    content: bytes = field(repr=False)


def is_file_object(column: str, value: Any, extractors: Sequence[LaneExtractor]) -> bool:
    """Whether a value is bytes, an open file or an upload, and no signal that the column's lanes take as it is."""
    if not (isinstance(value, _BYTES) or callable(getattr(_inner(value), "read", None))):
        return False
    return not any(extractor.has_route(value) for extractor in extractors if extractor.input == column)


def file_source(column: str, value: Any, extractors: Sequence[LaneExtractor]) -> Path | HeldFile:
    """The whole of a file object. It stays open and, if it can seek, where it was.

    Args:
        column: The input or the column of segments that it was given as.
        value: Something for which `is_file_object` holds.
        extractors: Those of the model's lanes.
    """
    name = _name(value)
    if stated_suffix(name) and _is_on_disk(value, name):
        return Path(name).absolute()
    content = bytes(value) if isinstance(value, _BYTES) else _content(column, _inner(value))
    name = _FORBIDDEN.sub("_", base_name(name)).strip(". ")
    if not stated_suffix(name):
        suffix = stated_suffix("", str(getattr(value, "content_type", None) or ""))
        name = (name or column) + (suffix or inferred_suffix(column, content[:SAMPLE], content[-SAMPLE:], extractors))
    return HeldFile(_FORBIDDEN.sub("_", base_name(name)), content)


def _inner(value: Any) -> Any:
    """The file within a web framework's upload, whose own `read` may have to be awaited."""
    inner = getattr(value, "file", None)
    return inner if callable(getattr(inner, "read", None)) else value


def _name(value: Any) -> str:
    """An upload's `name` may be that of its field, so `filename` comes first."""
    if isinstance(value, gzip.GzipFile | io.TextIOWrapper) and isinstance(getattr(value, "name", None), str):
        is_unpacked = isinstance(getattr(value, "buffer", value), gzip.GzipFile)
        return value.name.removesuffix(".gz") if is_unpacked else value.name
    for attribute in ("filename", "name"):
        name = getattr(value, attribute, None)
        if name and isinstance(name, str | bytes | os.PathLike):
            return os.fsdecode(name)
    return ""


def _is_on_disk(value: Any, name: str) -> bool:
    """Whether it is the file of that name, opened only to read its bytes, so that no copy is needed."""
    with suppress(OSError, ValueError):
        if isinstance(value, io.BufferedReader) and Path(name).is_file():
            return os.path.samestat(os.fstat(value.fileno()), Path(name).stat())
    return False


def _content(column: str, file: Any) -> bytes:
    if inspect.iscoroutinefunction(file.read):
        raise InputError(f"{column}: this file is asynchronous. Give its bytes, as in: await file.read()")
    position = None
    with suppress(AttributeError, OSError, ValueError):  # A pipe or a socket is read from where it is.
        position = file.tell()
    with suppress(AttributeError, OSError, ValueError):
        file.seek(0)
    try:
        content = file.read()
    except UnicodeDecodeError:
        raise InputError(f"{column}: the file is not text in the encoding that it was opened with. Use 'rb'.") from None
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{column}: the file cannot be read ({error}). Give one that is open, with 'rb'.") from None
    finally:
        with suppress(AttributeError, OSError, ValueError, TypeError):
            file.seek(position)
    if isinstance(content, str):
        return content.encode(errors="replace")
    if not isinstance(content, _BYTES):
        raise InputError(f"{column}: a {type(file).__name__} reads neither bytes nor text. Give a file, or a signal.")
    return bytes(content)
