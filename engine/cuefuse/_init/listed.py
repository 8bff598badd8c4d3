"""Studies whose texts or measurements stand in a sheet's own cells, and not in files."""

from pathlib import Path
from typing import Any

from cuefuse._init.annotations import headings
from cuefuse._init.annotations.facts import Facts
from cuefuse._init.kinds import COLUMNS, FileKind
from cuefuse._init.notes import Notes
from cuefuse._init.rows import ManifestRow
from cuefuse._init.takes import Take
from cuefuse.errors import listing
from cuefuse.sheets.cells import number
from cuefuse.signals import Table, Text


def listed_rows(sheets: dict[Path, Facts], notes: Notes) -> list[ManifestRow]:
    """Make a row of each row of one sheet: the longest, of those with labels if any has."""
    path = max(sheets, key=lambda path: ("label" in sheets[path].written, len(sheets[path].cells)))
    cells = sheets[path].cells
    keys = [name for name in cells if headings.names_files(name) and not headings.are_sentences(cells[name])]
    key = next((name for name in keys if cells[name].is_unique and all(cells[name])), None)
    notes.guesses.append(f"Found no recordings, so took each row of {notes.shown(path)} for one.")
    notes.doubt("Sheets that name none of the recordings", [other for other in sheets if other != path])
    rows = []
    for row, own in zip(cells.index, cells.to_dict("records"), strict=True):
        take = Take(id=own.pop(key) if key else f"row_{row}")
        rows.append(ManifestRow(take, take.id, own.pop("subject", ""), own.pop("label", ""), own))
    return rows


def add_cells(rows: list[ManifestRow], inputs: dict[str, FileKind], notes: Notes) -> dict[str, Any]:
    """Add to `inputs` a column of texts; or for want of any input, the columns of numbers.

    Returns:
        The config's `[columns]`, which say so.
    """
    if COLUMNS[Text] in inputs or rows[0].span:
        return {}
    names = dict.fromkeys(name for row in rows for name in row.details)
    columns = {name: [row.details.get(name, "") for row in rows] for name in names}
    # Beside other inputs, sentences under another heading may be a coder's notes, which give the label away.
    texts = [name for name in names if headings.names_texts(name)] or [name for name in names if not inputs]
    for name in texts:
        if headings.are_sentences(columns[name]):
            notes.guesses.append(f"Took the column {name} for what was said or written.")
            for row in rows:
                row.inputs[COLUMNS[Text]] = row.details.pop(name, "")
            inputs[COLUMNS[Text]] = FileKind((Text,), timed=False, in_cells=True)
            return {COLUMNS[Text]: {"text": COLUMNS[Text]}}
    numbers = [name for name in names if 2 * sum(number(cell) is not None for cell in columns[name]) > len(rows)]
    if inputs or not numbers:
        return {}
    notes.guesses.append(f"Took the columns {listing(numbers)} for features. Remove any that tell the label.")
    inputs[COLUMNS[Table]] = FileKind((Table,), timed=False, in_cells=True)
    return {COLUMNS[Table]: {"features": numbers}}
