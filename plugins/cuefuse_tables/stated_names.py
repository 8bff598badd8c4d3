"""Column names that a file gives in a comment, in place of a header."""

import json
from collections.abc import Sequence

from cuefuse.sheets.header import Row


def stated_names(head: Sequence[Row]) -> list[str]:
    """The names in a comment of JSON that lists each device's `column`s, as OpenSignals writes it.

    Args:
        head: The first rows of a sheet.

    Returns:
        A name for each column; those of a second device end in `_2`. Empty if no comment names all the columns.
    """
    comment = next((cells[0] for _, cells in head if cells[0].startswith("# {")), "# {}")
    try:
        devices = sorted(json.loads(comment[2:]).values(), key=lambda device: device.get("position", 0))
        lists = [device["column"] for device in devices]
        names = [name + (f"_{place + 1}" if place else "") for place, own in enumerate(lists) for name in own]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
    last = head[-1][1]
    return names if len(set(names)) == len(names) == len(last) - last.count("") else []
