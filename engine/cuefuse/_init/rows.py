"""The manifest's rows, with a label and a subject wherever the folder tells them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cuefuse._init.answers import MAX_COLUMNS, heading
from cuefuse._init.linking import Index
from cuefuse._init.notes import Notes
from cuefuse._init.pairing import Take, words
from cuefuse._init.tiers import ROLES, Tiers
from cuefuse._study.spelling import folded, one_spelling
from cuefuse.errors import listing

FIRST, TURNS = ("id", "subject", "label", "start", "stop"), "turns"
_SPLITS = {"train", "test", "val", "dev", "valid", "validation", "training", "testing"}
_CLASS = re.compile(r"[01]|(class|label|cond|condition) ?\d+")
_BASELINE = re.compile("baseline|warm.?up|practice|neutral")


@dataclass(eq=False)
class Row:
    take: Take
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def holds(self, mark: tuple[str, str] | None) -> bool:
        """Whether it has a value in a column, however either is spelt."""
        return mark is not None and any(
            (folded(name), folded(cell)) == (folded(mark[0]), folded(mark[1])) for name, cell in self.cells.items()
        )


def labelled_by(column: str, sheets: Mapping[Path, pd.DataFrame]) -> dict[Path, pd.DataFrame]:
    """The sheets that have this column, with it as their label."""
    found = {}
    for path, sheet in sheets.items():
        if chosen := next((name for name in sheet if folded(name) == folded(column)), None):
            others = {name: f"other {name}" for name in sheet if heading(name) == "label"}
            found[path] = sheet.rename(columns=others | {chosen: "label"})
    return found


def facts_of(
    takes: list[Take], sheets: Mapping[Path, pd.DataFrame], fields: Sequence[str], notes: Notes
) -> dict[Take, dict[str, str]]:
    """What the pattern says of each take, and then what sheets do."""
    facts = {take: dict(take.fields or {}) for take in takes}
    index = Index(takes if sheets else [])
    for path, sheet in sheets.items():
        keys, rows = index.rows({name: sheet[name].tolist() for name in sheet}, fields)
        told = [name for name in sheet if name not in keys or heading(name) == "subject"]
        told = [name for name in told if sheet.shape[1] <= MAX_COLUMNS or heading(name) in ("label", "subject")]
        # An older manifest's paths are relative to another folder.
        told = [name for name in told if not os.path.isfile(path.parent / max(sheet[name]))]  # noqa: PTH113
        if not any(rows):
            notes.add("Sheets that name none of the recordings", path)
            continue
        notes.guesses.append(f"Took {listing(told)} from {notes.shown(path)}, by its column {listing(keys)}.")
        for cells, named in zip(sheet.to_dict("records"), rows, strict=True):
            if not named:
                notes.add(
                    f"Rows of {notes.shown(path)} that name no recording, or several", cells[keys[0]] or "(empty)"
                )
            for take in named:
                for name in (name for name in told if cells[name]):
                    kept = facts[take].setdefault(heading(name), cells[name])
                    if heading(name) in ("label", "subject") and folded(kept) != folded(cells[name]):
                        notes.add(
                            f"Another {heading(name)} in {notes.shown(path)} was passed over",
                            f"{take.id} ('{cells[name]}' for '{kept}')",
                        )
    return facts


def rows_of(
    facts: Mapping[Take, dict[str, str]], tiers: Tiers, baseline: tuple[str, str] | None, notes: Notes
) -> list[Row]:
    rows = []
    spans = {take: tiers.spans(take, baseline, notes) for take in facts}
    _settle_participants(spans, facts, notes)
    for take, known in facts.items():
        cells = {f"other {name}" if folded(name) in ("start", "stop", "end") else name: c for name, c in known.items()}
        if (given := cells.pop("id", take.id)) != take.id:
            cells["other id"] = given
        if tiers.label is None:
            rows.append(Row(take, cells | {"id": take.id}))
        elif not spans[take]:
            notes.add(f"Left out, as they have no annotations of '{tiers.label}'", *(f.path for f in take.inputs))
        for number, span in enumerate(spans[take], start=1):
            own = {"id": f"{take.id}_{number:02}", "subject": cells.get("subject") or span["subject"]}
            if "label" in (take.fields or {}):
                own |= {"label": cells["label"], "annotation": span["label"]}
            rows.append(Row(take, cells | span | own))
    _label_by_folder(rows, tiers, notes)
    return _labelled(rows, baseline, notes)


def _settle_participants(
    spans: Mapping[Take, list[dict[str, str]]], facts: Mapping[Take, dict[str, str]], notes: Notes
) -> None:
    """A participant is the subject, unless it is a role: a word such as Interviewee, or a name that all takes share."""
    needy = [rows for take, rows in spans.items() if rows and not facts[take].get("subject")]
    named = [names for rows in needy if (names := {folded(row["subject"]) for row in rows} - {""})]
    counts = Counter(name for names in named for name in names)
    roles = {name for name, count in counts.items() if count == len(named) > 1 or name in ROLES}
    for row in (row for rows in needy for row in rows if folded(row["subject"]) in roles):
        notes.add("Not taken for a subject, as this participant is a role, or in every take", row["subject"])
        row["subject"] = ""
    if counts.keys() - roles:
        notes.guesses.append("Took subjects from the annotations' participant.")


def _label_by_folder(rows: list[Row], tiers: Tiers, notes: Notes) -> None:
    folders = _class_folders(rows)
    names = listing(sorted(set(folders.values())))
    if folders and not any(row["label"] for row in rows):
        for row, folder in folders.items():
            row.cells["label"] = folder
        people = "" if all(row["subject"] for row in rows) else ' If they are people, give --pattern "{subject}/**".'
        notes.guesses.append(f"Took the folders {names} for labels.{people}")
    elif tiers.label and any(words(row["label"]) != words(folder) for row, folder in folders.items()):
        notes.guesses.append(f"Did not take the folders {names} for labels. If they are, put {{label}} in --pattern.")


def _class_folders(rows: list[Row]) -> dict[Row, str]:
    """The level of folders with the fewest names, unless those are numbered, as people and sessions are."""
    levels: dict[int, dict[Row, str]] = defaultdict(dict)
    for row in rows:
        told = [words(value) for value in (row["subject"], *(row.take.fields or {}).values()) if value]
        for depth, folder in enumerate(row.take.folders):
            if not any(f" {value} " in f" {words(folder)} " for value in told):
                levels[depth][row] = folder
    options = []
    for level in levels.values():
        names = {words(folder) for folder in level.values()}
        numbered = any(map(str.isdigit, "".join(names))) and len({re.sub(r"\d+", "", n) for n in names}) < len(names)
        classes = not numbered or all(map(_CLASS.fullmatch, names))
        if 2 <= len(names) <= max(len({row.take for row in level}) / 2, 2) and not names <= _SPLITS and classes:
            options.append(level)
    level = min(options, key=lambda level: len(set(map(words, level.values()))), default={})
    return dict(zip(level, one_spelling(list(level.values())), strict=True))


def baseline_mark(rows: Sequence[Row]) -> tuple[str, str] | None:
    """A column and value that seem to mark some rows as a person's norm."""
    pairs = (pair for row in rows for pair in row.cells.items() if pair[0] not in ("id", "subject"))
    return next((pair for pair in pairs if _BASELINE.fullmatch(folded(pair[1]))), None)


def _labelled(rows: list[Row], baseline: tuple[str, str] | None, notes: Notes) -> list[Row]:
    """Where some rows have labels, those without would only stop `evaluate`."""
    bare = [row for row in rows if not row["label"] and not row.holds(baseline)]
    if not any(row["label"] for row in rows):
        return rows
    remedy = f' (to keep them as the norm, give --baseline "{"=".join(mark)}")' if (mark := baseline_mark(bare)) else ""
    notes.add(f"Left out, as they have no label{remedy}", *(row["id"] for row in bare))
    return [row for row in rows if row["label"] or row.holds(baseline)]
