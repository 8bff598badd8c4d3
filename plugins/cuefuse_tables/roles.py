"""Columns that describe a row rather than measure anything, known by their names in any case."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

# `frameTime` is openSMILE's name.
_TIME = re.compile(r"(?:time|time[ _]?stamp|frametime)[ _]?[(\[]?(s|secs?|seconds|ms|)[)\]]?|seconds", re.I)
_INDEX = re.compile(r"|index|unnamed: \d+|frame[ _]?(index|idx|number|no|id)?", re.I)
# What OpenFace says of its own tracking, and whose row it is.
_BOOKKEEPING = ("face_id", "confidence", "success", "id", "subject")

# Names by which to know a table's header.
LANDMARKS = ("id", "subject", "time", "timestamp", "frametime", "frame")


def is_time(name: str) -> bool:
    """Whether a heading names a time column, as `time`, `Time (s)` and `timestamp_ms` do."""
    return bool(_TIME.fullmatch(name))


def ticks_per_second(name: str) -> int:
    """How many of a time column's units make a second, by its heading."""
    return 1000 if re.search(r"(time|stamp|[\W_])ms\W?$", name, re.I) else 1


def is_feature(name: str) -> bool:
    """Whether a column may be a feature: it is no id, time, index or tracker's note."""
    return not (name.lower() in _BOOKKEEPING or is_time(name) or _INDEX.fullmatch(name))


def named(wanted: str, names: Iterable[str]) -> str | None:
    """The first of `names` that is `wanted` in any case."""
    return next((name for name in names if name.casefold() == wanted.casefold()), None)


def matches(name: str, glob: str) -> bool:
    """Whether a glob fits a name, in any case. A name such as `F0 [Hz]` also fits itself."""
    return name.casefold() == glob.casefold() or fnmatchcase(name.casefold(), glob.casefold())
