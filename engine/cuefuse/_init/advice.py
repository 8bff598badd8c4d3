"""What the user must do before a draft can be evaluated. Only remedies that suit these files are named."""

from collections.abc import Sequence

from cuefuse._init.annotations.headings import are_classes
from cuefuse._init.folder import Contents
from cuefuse._init.kinds import PICTURE_OPTIONS
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.patterns import Pattern
from cuefuse._init.rows import ManifestRow
from cuefuse._storage.toml_text import assignment
from cuefuse._study.spelling import folded
from cuefuse.errors import listing

_SUBJECT_PATTERNS = {
    "{subject}_*": "names begin with the person",
    "{subject}/**": "each folder is a person",
    "{subject}": "each name is another person",
}


def note_remedies(rows: list[ManifestRow], contents: Contents, patterns: Sequence[Pattern], notes: Notes) -> None:
    """Say how to give the subjects and labels that `rows` lack."""
    has_files = bool(rows[0].take.files)
    if unknown := list(dict.fromkeys(row.take.id for row in rows if not row.subject)):
        ways = []
        if contents.sheets and not any(row.subject for row in rows):
            ways.append(f"a column headed subject in {notes.shown(next(iter(contents.sheets)))}")
        if patterns:
            ways.append("{subject} in --pattern")
        elif has_files:
            ways += _subject_patterns(rows)
        notes.remedies.append(f"The subject is unknown for {listing(unknown, 5)}. {_remedy(ways)}")
    labels = {folded(row.label) for row in rows} - {""}
    if len(labels) < 2:
        sheets = [sheet.cells.drop(columns=list(sheet.written)) for sheet in contents.sheets.values()]
        ways = [f'--tier "{name}"' for cells in sheets for name in cells if _may_be_labels(list(cells[name]))]
        if contents.documents or any(kind.ids for kind in contents.inputs.values()):
            ways.append("--tier and the tier or column that holds them")
        if has_files:
            ways.append("{label} in --pattern")
        notes.remedies.append(f"Found {'only one label' if labels else 'no labels'}. {_remedy(ways)}")


def note_lacking_options(material: Material, notes: Notes) -> None:
    """Ask for what a reader lacks and no video tells."""
    if material.kind.lacks and not material.options_from_video:
        example = assignment("reader", {name: PICTURE_OPTIONS[name] for name in material.kind.lacks})
        notes.remedies.append(
            f"The files in {material.column} do not state their {listing(material.kind.lacks)}. To use them, put a "
            f"line such as {example}, with the true values, into their lanes in study.toml, and uncomment those."
        )


def _subject_patterns(rows: list[ManifestRow]) -> list[str]:
    """The usual patterns that fit every take, and find several people."""
    takes = list(dict.fromkeys(row.take for row in rows))
    ways = []
    for text, meaning in _SUBJECT_PATTERNS.items():
        pattern = [Pattern(text)]
        found = {next(filter(None, (file.fields(pattern).get("subject") for file in t.files)), "") for t in takes}
        if "" not in found and len(found) >= min(2, len(takes)):
            ways.append(f'--pattern "{text}" if {meaning}')
    return ways


def _may_be_labels(cells: list[str]) -> bool:
    return are_classes(cells) and (len(set(cells)) < len(cells) or len(cells) == 2)


def _remedy(ways: list[str]) -> str:
    return f"Fill in that column, or draft again with {', or '.join(ways)}." if ways else "Fill in that column."
