"""What a publication is made of."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from anyascii import anyascii
from matplotlib.figure import Figure

# Rows that are set in LaTeX: about two pages. The CSV file has them all.
MAX_ROWS = 100
# Letters of a lane's or section's name that go into a file's name.
MAX_SLUG = 32


class Column(NamedTuple):
    """A column in print: the rows' `key`, its `heading`, and for numbers the function that `show`s one.

    Unless it is not `bounded`, a row's `<key>_low` and `<key>_high` are shown as its interval.
    """

    key: str
    heading: str
    show: Callable[[Any], str] | None = None
    bounded: bool = True


@dataclass(frozen=True)
class Table:
    """A table of the report.

    Attributes:
        name: The stem of its files, and its label.
        caption: What it shows, in plain text.
        rows: At full precision. The CSV file has every key of them.
        columns: Those that are printed. One that is empty in every row is left out.
        split: Whether it rests on the study's split, and so leaks if that does.
        printed: The rows that are printed.
    """

    name: str
    caption: str
    rows: Sequence[Mapping[str, Any]]
    columns: Sequence[Column]
    split: bool = True
    printed: int = MAX_ROWS


@dataclass(frozen=True)
class Chart:
    """A figure of the report, at the size at which it is printed. The other attributes are as in `Table`."""

    name: str
    caption: str
    figure: Figure
    split: bool = True


def marks(metrics: Mapping[str, Any], split: bool = True) -> list[str]:
    """What must be said wherever a figure or table goes."""
    found = ["Synthetic data"] if metrics["synthetic"] else []
    return [*found, "Leaking split"] if split and metrics["leaking"] else found


def slug(text: str) -> str:
    """A part of a name that suits any file system, and LaTeX's labels. Two texts may have the same."""
    return re.sub(r"[^a-z0-9]+", "-", anyascii(text).lower())[:MAX_SLUG].strip("-") or "unnamed"


def lane_title(name: str, metrics: Mapping[str, Any]) -> str:
    """A lane's name, which says so if the lane is a reference only."""
    return f"{name} (reference)" if metrics["modalities"][name].get("reference") else name
