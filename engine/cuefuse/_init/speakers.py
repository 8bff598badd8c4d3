"""The columns `<input>.speaker`, which say who the subject is in each transcript or file of turns."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from cuefuse._extraction.signals import Signals
from cuefuse._init.annotations.headings import OTHER_ROLES, SUBJECT_ROLES, is_role, names_people
from cuefuse._init.marks import words
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.rows import ManifestRow
from cuefuse._study.routes import Router
from cuefuse._study.spelling import folded
from cuefuse.errors import CuefuseError, listing
from cuefuse.sheets.intervals import UNNAMED, SeveralRecordings

# Files whose speakers are listed in the advice.
MAX_LISTED = 5


def add_speakers(material: Material, given: str | None, notes: Notes) -> None:
    """Where files have several speakers, name the subject in each row, or say among whom to choose.

    `given` is the subject's name by the user's word.
    """
    column = f"{material.column}.speaker"
    router = Router(material.registry, {}, material.out)
    found = {path: _speakers(path, material.kind.signals[0], router) for path in material.paths}
    speakers = {}
    for row in material.rows:
        if material.column in row.inputs:
            own = found[material.path_of(row)]
            speakers[row] = own.get("") or own.get(row.take.id, [])
    speakers = {row: names for row, names in speakers.items() if len(names) > 1}
    hosts = _hosts(speakers)
    told: dict[str, None] = {}
    untold = {}
    for row, names in speakers.items():
        name = row.details.pop(column, "") or _subject_among(names, row, given, hosts)
        row.inputs[column] = name
        if name:
            told[name] = None
        else:
            untold[row.take.id] = f"{row.take.id} ({listing(map(notes.shown, names))})"
    if told:
        notes.guesses.append(f"Took {listing(map(notes.shown, told))} for the subject's name, in the column {column}.")
    if untold:
        notes.remedies.append(
            f"Several people speak in {listing(untold.values(), MAX_LISTED)}. Write the subject's name in the column "
            f"{column}; or, if it is the same in all, draft again with --speaker and that name."
        )


def _speakers(path: Path, signal: type, router: Router) -> dict[str, list[str]]:
    """Who speaks in a file: under "", or by recording where it holds several."""
    with suppress(CuefuseError):  # What is wrong with a file is for `check` to say.
        try:
            own = {"": Signals(path).at(router.route(path, signal))}
        except SeveralRecordings as several:
            own = {Path(name).stem: turns for name, turns in several.turns.items()} | several.turns
        return {name: sorted(set(each.speakers or ()) - {""}) for name, each in own.items()}
    return {}


def _hosts(speakers: dict[ManifestRow, list[str]]) -> set[str]:
    """The folded names of those who speak with everybody, as an interviewer does."""
    takes = {row.take: names for row, names in speakers.items()}
    subjects = {row.subject for row in speakers}
    if len(takes) < 2 or (len(subjects) == 1 and "" not in subjects):
        return set()
    counts = Counter(folded(name) for names in takes.values() for name in names if not is_role(name))
    return {name for name, count in counts.items() if count == len(takes)}


def _subject_among(names: list[str], row: ManifestRow, given: str | None, hosts: set[str]) -> str:
    """The name that the first telling sign points to, or nothing."""
    in_sheet = [folded(cell) for heading, cell in row.details.items() if names_people(heading)]
    guests = [name for name in names if folded(name) not in (*OTHER_ROLES, UNNAMED)]
    signs = [
        [name for name in names if given and folded(name) == folded(given)],
        [name for name in names if folded(name) in in_sheet],
        [name for name in names if words(name) == words(row.subject)],
        [name for name in names if folded(name) in SUBJECT_ROLES],
        [name for name in guests if len(name) > 1 and f" {words(name)} " in f" {words(row.take.id)} "],
        guests,
        [name for name in guests if folded(name) not in hosts],
    ]
    return next((fitting[0] for fitting in signs if len(fitting) == 1), "")
