"""Results as CSV and JSON files, in which the user's text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._files.atomic import atomic, write_text
from cuefuse._files.digests import digest
from cuefuse.errors import InputError

_FORMULA = re.compile(r"\s*(?![+-]?\d+(\.\d+)?\Z)[=+\-@]")
# The last part is the first letter of a name that Windows takes for a device, whatever its suffix.
_UNSAFE_IN_NAMES = re.compile(r'(?i)[\x00-\x1f<>:"/\\|?*%]|^\.|^(?=(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)).')
# File systems allow 255, which leaves room for a suffix.
MAX_NAME_BYTES = 200


def guarded(value: Any) -> Any:
    """A value as a CSV cell: empty for None and NaN, and never a formula."""
    if isinstance(value, str):
        # A leading apostrophe keeps a spreadsheet from running the text as a formula.
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None or value != value else value


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file as UTF-8, whole or not at all, with every cell `guarded`."""
    with atomic(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(map(guarded, header))
        writer.writerows(map(guarded, row) for row in rows)
        text.detach()


def plain(value: Any) -> Any:
    """`value` in strict JSON's types: NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def write_json(path: Path, value: Any) -> None:
    """Write a value as strict JSON, whole or not at all."""
    write_text(path, json.dumps(plain(value), indent=2, ensure_ascii=False) + "\n")


def refuse_overwriting(targets: Iterable[Path], sources: Iterable[Path]) -> None:
    """Raise if a target is one of the sources, or the folder of one, however the two are spelt."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken = {identity(target): target for target in targets if target.exists()}
    if not taken:
        return
    for path in {path for source in sources for path in (source, source.parent)}:
        target = taken.get(identity(path)) if path.exists() else None
        if target:
            role = "holds" if path.is_dir() else "is one of the"
            raise InputError(f"{target} {role} inputs, and would be overwritten. Choose another --out.")


def file_name(text: str) -> str:
    """A name for one file inside a folder: separators and the like become `%2F` and so on."""
    name = _UNSAFE_IN_NAMES.sub(lambda match: f"%{ord(match[0]):02X}", text)
    return name if len(name.encode()) <= MAX_NAME_BYTES else f"{name[:40]}-{digest(text)[:16]}"
