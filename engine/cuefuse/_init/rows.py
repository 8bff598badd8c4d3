"""The manifest's rows, with a label and a subject wherever the folder tells them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cuefuse._init.annotations.facts import Facts
from cuefuse._init.annotations.headings import are_classes, is_role, names_categories
from cuefuse._init.linking import TakeIndex
from cuefuse._init.marks import words
from cuefuse._init.notes import Notes
from cuefuse._init.takes import Take
from cuefuse._init.tiers import labelled_spans
from cuefuse._study.bins import as_numbers, is_quantity
from cuefuse._study.spelling import folded, one_spelling
from cuefuse.errors import listing

_SPLITS = {"train", "test", "val", "dev", "valid", "validation", "training", "testing"}
_NUMBERED_CLASS = re.compile(r"[01]|(class|label|cond|condition) ?\d+")
_BASELINE = re.compile("baseline|warm.?up|practice|neutral")


@dataclass(eq=False)
class ManifestRow:
    """A take, or one span of it.

    Attributes:
        span: The cells `start` and `stop`, if it has them.
        details: What else patterns, sheets and tiers say of it, by column.
        inputs: The cells that name its files and give their offsets, by column.
    """

    take: Take
    id: str
    subject: str
    label: str
    details: dict[str, str]
    span: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)

    @property
    def cells(self) -> dict[str, str]:
        """All its cells, by column."""
        return self.details | {"id": self.id, "subject": self.subject, "label": self.label} | self.span | self.inputs

    def has(self, cell: tuple[str, str] | None) -> bool:
        """Tell whether it has this column and value, however either is spelt."""
        return cell is not None and any([*map(folded, own)] == [*map(folded, cell)] for own in self.cells.items())


def time_cell(seconds: float) -> str:
    """Write a time, but never with just three decimals, which a spreadsheet in German reads as thousands."""
    text = f"{seconds + 0.0:.6f}".rstrip("0").removesuffix(".")
    return f"{text}0" if len(text.partition(".")[2]) == 3 else text


def take_rows(takes: list[Take], sheets: dict[Path, Facts], fields: list[str], notes: Notes) -> list[ManifestRow]:
    """Make a row for each take, from what the pattern says of it and then what sheets do."""
    facts = {take: dict(take.fields) for take in takes}
    index = TakeIndex(takes if sheets else [])
    for path, sheet in sheets.items():
        keys, matches = index.match_rows(sheet.cells.to_dict("list"), fields)
        if not any(matches):
            notes.doubt("Sheets that name none of the recordings", [path])
            continue
        columns = [name for name in sheet.cells if _is_fact(name, sheet, keys, path)]
        renamed = {name: f"{own} (as the {name})" for name, own in sheet.written.items() if folded(own) != name}
        taken = [renamed.get(name, name) for name in columns]
        by = listing(sheet.written.get(key, key) for key in keys)
        notes.guesses.append(f"Took {listing(taken) or 'nothing'} from {notes.shown(path)}, by its column {by}.")
        for cells, named in zip(sheet.cells.to_dict("records"), matches, strict=True):
            if not named:
                key = cells[keys[0]] or "(empty)"
                notes.doubt(f"Rows of {notes.shown(path)} that name no recording, or several", [key])
            told = {name: cells[name] for name in columns if cells[name]}
            for take in named:
                for name, cell in told.items():
                    kept = facts[take].setdefault(name, cell)
                    if name in ("label", "subject") and folded(kept) != folded(cell):
                        conflict = f"{take.id} ('{cell}' for '{kept}')"
                        notes.doubt(f"Another {name} in {notes.shown(path)} was passed over", [conflict])
    rows = []
    for take, details in facts.items():
        if details.get("id") == take.id:
            del details["id"]
        rows.append(ManifestRow(take, take.id, details.pop("subject", ""), details.pop("label", ""), details))
    return rows


def _is_fact(column: str, sheet: Facts, keys: list[str], path: Path) -> bool:
    if column in sheet.written:
        return True
    # An older manifest's paths are relative to another folder. Unlike Path's, this check takes text of any length.
    is_path = os.path.isfile(path.parent / max(sheet.cells[column]))  # noqa: PTH113
    return not (is_path or column in keys or sheet.has_measurements)


def span_rows(
    wholes: list[ManifestRow], tier: str, turns: str | None, baseline: tuple[str, str] | None, notes: Notes
) -> list[ManifestRow]:
    """Replace the row of each take with one for each annotation of a tier."""
    rows = []
    participants: dict[ManifestRow, str] = {}
    for whole in wholes:
        spans = labelled_spans(whole.take, tier, turns, baseline, notes)
        if not spans:
            notes.doubt(f"Left out, as they have no annotations of '{tier}'", [f.path for f in whole.take.inputs])
        for number, (span, details) in enumerate(spans, start=1):
            participant = details.pop("subject", "")
            row = ManifestRow(whole.take, f"{whole.id}_{number:02}", whole.subject, span.value, whole.details | details)
            row.span = {"start": time_cell(span.start), "stop": time_cell(span.stop)}
            if "label" in whole.take.fields:
                row.label = whole.label
                row.details["annotation"] = span.value
            if not row.subject and (span.participant or participant):
                participants[row] = span.participant or participant
            rows.append(row)
    _take_participants_for_subjects(participants, notes)
    return rows


def _take_participants_for_subjects(participants: dict[ManifestRow, str], notes: Notes) -> None:
    """A role is no subject: a word such as Interviewee, or a name that all takes share."""
    takes = defaultdict(set)
    for row, name in participants.items():
        takes[folded(name)].add(row.take)
    n_takes = len({row.take for row in participants})
    for row, name in participants.items():
        if is_role(name, len(takes)) or len(takes[folded(name)]) == n_takes > 1:
            notes.doubt("Not taken for a subject, as this participant is a role, or in every take", [name])
        else:
            row.subject = name
    if any(row.subject for row in participants):
        notes.guesses.append("Took subjects from the annotations' participant.")


def label_by_folder(rows: list[ManifestRow], notes: Notes) -> None:
    """Where no row has a label, take it from the level of folders that looks most like classes."""
    levels: dict[int, dict[ManifestRow, str]] = defaultdict(dict)
    for row in rows:
        known = [words(value) for value in (row.subject, *row.take.fields.values()) if value]
        deepest = max((file.folders for file in row.take.files), key=len, default=[])
        for depth, folder in enumerate(deepest):
            if not any(f" {value} " in f" {words(folder)} " for value in known):
                levels[depth][row] = folder
    plausible = filter(_may_be_classes, levels.values())
    level = min(plausible, key=lambda level: len(set(map(words, level.values()))), default={})
    folders = one_spelling(list(level.values()))
    names = listing(sorted(set(folders)))
    if level and not any(row.label for row in rows):
        for row, folder in zip(level, folders, strict=True):
            row.label = folder
        people = "" if all(row.subject for row in rows) else ' If they are people, give --pattern "{subject}/**".'
        notes.guesses.append(f"Took the folders {names} for labels.{people}")
    elif any(row.span and words(row.label) != words(folder) for row, folder in level.items()):
        notes.guesses.append(f"Did not take the folders {names} for labels. If they are, put {{label}} in --pattern.")


def label_by_column(rows: list[ManifestRow], notes: Notes) -> None:
    """Where no row has a label, take it from a column such as `emotion`, `condition` or `rating`."""
    names = dict.fromkeys(name for row in rows for name in row.details if name not in row.take.fields)
    for name in filter(names_categories, names):
        cells = [row.details.get(name, "") for row in rows]
        if not any(row.label for row in rows) and (are_classes(cells) or is_quantity(as_numbers(cells))):
            for row in rows:
                row.label = row.details.pop(name, "")
            notes.guesses.append(f"Took the column {name} for labels. Choose another with --tier.")


def _may_be_classes(level: dict[ManifestRow, str]) -> bool:
    """Classes are few, and are not numbered as people and sessions are."""
    names = set(map(words, level.values()))
    is_numbered = len({re.sub(r"\d+", "", name) for name in names}) < len(names)
    if names <= _SPLITS or (is_numbered and not all(map(_NUMBERED_CLASS.fullmatch, names))):
        return False
    return 2 <= len(names) <= max(len({row.take for row in level}) / 2, 2)


def likely_baseline(rows: Iterable[ManifestRow]) -> tuple[str, str] | None:
    """Find a column and value that seem to mark some rows as a person's norm."""
    for row in rows:
        for column, value in [("label", row.label), *row.details.items()]:
            if _BASELINE.fullmatch(folded(value)):
                return column, value
    return None


def without_unlabelled(rows: list[ManifestRow], baseline: tuple[str, str] | None, notes: Notes) -> list[ManifestRow]:
    """Where some rows have labels, leave out those that have none and are no baseline. They would stop `evaluate`."""
    if not any(row.label for row in rows):
        return rows
    bare = [row for row in rows if not row.label and not row.has(baseline)]
    likely = likely_baseline(bare)
    remedy = f' (to keep them as the norm, give --baseline "{"=".join(likely)}")' if likely else ""
    notes.doubt(f"Left out, as they have no label{remedy}", [row.id for row in bare])
    return [row for row in rows if row.label or row.has(baseline)]
