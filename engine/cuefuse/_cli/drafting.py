"""The command that drafts a study."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuefuse._cli.options import Plugins, check_writable
from cuefuse.errors import listing

if TYPE_CHECKING:
    from cuefuse._init.draft import Draft

# Files named on a line. The config lists the rest.
MAX_NAMED = 8


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of recordings.")],
    pattern: Annotated[
        list[str] | None,
        typer.Option(
            help="Takes columns from the end of each path, as in `{subject}/run_{take}/*`. `*` is any text in a "
            "name, and `**` any folders. Repeatable: the first that fits a file counts."
        ),
    ] = None,
    tier: Annotated[
        str | None,
        typer.Option(
            help="The ELAN tier, or the sheet's column, that holds the labels. A glob may name several tiers."
        ),
    ] = None,
    turns: Annotated[str | None, typer.Option(help="The tier or column that says who speaks when.")] = None,
    speaker: Annotated[
        str | None,
        typer.Option(help="The subject's name in the turns or transcripts. `*` means that all the turns are theirs."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            help="Gives every lane a baseline: `subject` for all of a person's rows, or a column and value such as "
            "`phase=warmup`."
        ),
    ] = None,
    synthetic: Annotated[bool, typer.Option("--synthetic", help="Mark the study as made-up data.")] = False,
    pretrained: Annotated[
        bool, typer.Option(help="Draft the lanes that need pretrained weights. Without them, nothing is downloaded.")
    ] = True,
    out: Annotated[Path | None, typer.Option(help="The folder to write to. [default: FOLDER]")] = None,
    plugin: Plugins = None,
) -> None:
    """Draft a manifest and a config from a folder of recordings.

    It writes manifest.csv and study.toml, and prints what it guessed and what it left out. It overwrites nothing.
    """
    from cuefuse._init.draft import draft
    from cuefuse._init.folder import CONFIG, MANIFEST, SEGMENTS
    from cuefuse._init.options import DraftOptions

    out = out or folder
    check_writable(out)
    options = DraftOptions(pattern or (), tier, turns, speaker, baseline, synthetic, pretrained)
    study = draft(folder, out, options, plugin or ())
    study.write()
    typer.echo(f"Wrote {out / MANIFEST} ({len(study.rows)} rows) and {out / CONFIG}.")
    typer.echo("\n".join(_summary(study)))
    if study.notes.guesses or study.notes.remedies or study.notes.doubts(1):
        written = [MANIFEST, CONFIG, SEGMENTS] if study.turns else [MANIFEST, CONFIG]
        typer.echo(f"To draft again, first delete {listing(out / name for name in written)}, or give another --out.")
    plugins = "".join(f" --plugin {_quoted(str(path))}" for path in plugin or ())
    typer.echo(f"Next: cuefuse check {_quoted(str(out / CONFIG))}{plugins}")


def _summary(study: "Draft") -> list[str]:
    rows, notes = study.rows, study.notes
    subjects = {row.subject for row in rows if row.subject}
    files = {column: {row.inputs[column] for row in rows if column in row.inputs} for column in study.inputs}
    lines = [
        f"  Subjects: {len(subjects) or 'unknown'}",
        f"  Labels: {_labels(study) or 'unknown'}",
        f"  Files: {listing(f'{column} ({len(paths)})' for column, paths in files.items()) or 'none'}",
        f"  Lanes: {listing(lane.name for lane in study.lanes if not lane.objection)}",
    ]
    if offered := [lane.name for lane in study.lanes if lane.objection]:
        lines.append(f"  Offered as comments: {listing(offered)}")
    sections = {
        "Guessed:": notes.guesses,
        "The first run will download:": list(map(str, study.downloads)),
        "To look at:": notes.doubts(MAX_NAMED),
        "To do first:": notes.remedies,
    }
    for heading, items in sections.items():
        if items:
            lines += [heading, *(f"  {item}" for item in items)]
    return lines


def _labels(study: "Draft") -> str:
    """The classes with their counts, or the range of a rating."""
    import numpy as np

    from cuefuse._study.bins import as_numbers, is_quantity

    labels = [row.label for row in study.rows if row.label]
    numbers = as_numbers(labels)
    if labels and is_quantity(numbers):
        return f"a rating from {np.nanmin(numbers):g} to {np.nanmax(numbers):g}"
    return listing(f"{study.notes.shown(label)} ({count})" for label, count in Counter(labels).most_common())


def _quoted(word: str) -> str:
    """In double quotes where it needs any, as those are the ones that the shells of Windows know too."""
    return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'
