"""Sheets with a row for each recording or person, such as a corpus's list of labels."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pandas as pd

from cuefuse._init.annotations import headings
from cuefuse._init.annotations.sheets import EXPECTED, MAX_COLUMNS, first_rows
from cuefuse._study.spelling import folded
from cuefuse.errors import CuefuseError
from cuefuse.sheets import Sheet
from cuefuse.sheets.cells import number


@dataclass(frozen=True, eq=False)
class Facts:
    """A sheet that tells about recordings.

    Attributes:
        cells: Its text, with the columns of labels and of people called `label` and `subject`.
        written: The sheet's own heading for each of those two that it has.
        has_measurements: Whether it is so wide, or has such a row of units or questions, as a program's export.
    """

    cells: pd.DataFrame
    written: dict[str, str]
    has_measurements: bool


def read_facts(path: Path, fields: Collection[str], label: str | None, stems: Collection[str]) -> Facts | None:
    """Read a sheet that has a label, a subject or only words, and a row for each recording or person; or give None.

    Args:
        path: Any file with a sheet's ending.
        fields: Those of the patterns, by which a sheet may name recordings.
        label: The heading that the user gave for the labels.
        stems: The folded names of the folder's files, without their endings.
    """
    head = first_rows(path)
    names = [name for cells in head for name in cells]
    telling = [name for name in names if headings.names_labels(name, label) or headings.names_people(name)]
    if not telling and (len(head) < 2 or any(number(cell) is not None for cell in head[-1][1:])):
        return None
    try:
        file = Sheet(path, expect=[*EXPECTED, *telling], header=True)
        sheet = file.text()
    except CuefuseError:
        if any(headings.heading(name) in ("label", "subject") for name in telling):
            raise
        return None  # Prose, or an export that is for a reader to make sense of.
    if min(sheet.shape) < 2:
        return None
    has_measurements = sheet.shape[1] > MAX_COLUMNS or any(file.below.values())
    written = _label_and_subject(sheet, label)
    # A program that was told no classes still writes their column, with a question mark or one value throughout.
    classes = set(sheet[written["label"]]) if "label" in written else set()
    if classes == {"?"} or (has_measurements and len(classes) == 1):
        del written["label"]
    displaced = {name: f"other {name}" for name in sheet if folded(name) in written}
    cells = sheet.rename(columns=displaced | {name: role for role, name in written.items()})

    has_texts = any(headings.are_sentences(cells[name]) for name in cells)
    keys = [[name] for name in cells if headings.names_files(name) or _lists_files(cells[name], stems)]
    if not (written or all(number(cell) is None for cell in cells.iloc[-1, 1:])):
        return None
    if written and not has_texts:  # Speakers beside sentences are a transcript's.
        if "subject" in written:
            keys.append(["subject"])
        keys.append([name for name in cells if folded(name) in set(fields) - {"label"}])
    # A slip may repeat a few keys. A series repeats most.
    is_keyed = any(key and 2 * cells.duplicated(key).sum() < len(cells) for key in keys)
    return Facts(cells, written, has_measurements) if is_keyed or (has_texts and "label" in written) else None


def _label_and_subject(sheet: pd.DataFrame, label: str | None) -> dict[str, str]:
    """The heading of each that the sheet has. One that is sure comes before one that its cells must bear out."""
    labels = [name for name in sheet if label and folded(name) == folded(label)]
    labels += [name for name in sheet if headings.heading(name) == "label"]
    labels += [name for name in sheet if headings.names_labels(name) and headings.are_classes(sheet[name])]
    others = [name for name in sheet if name not in labels[:1]]
    people = [name for name in others if headings.heading(name) == "subject"]
    people += [name for name in others if headings.names_people(name) and headings.are_people(sheet[name])]
    return {role: names[0] for role, names in (("label", labels), ("subject", people)) if names}


def _lists_files(cells: pd.Series, stems: Collection[str]) -> bool:
    """Whether most cells name a file of the folder. Numbers may do so by chance."""
    names = [PureWindowsPath(folded(cell)) for cell in cells if number(cell) is None and "\n" not in cell]
    return 2 * sum(name.name in stems or name.stem in stems for name in names) > len(cells)
