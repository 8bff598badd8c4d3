"""The command that drafts a study."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cuefuse._cli.options import Plugins, check_writable
from cuefuse.errors import listing

# Files named on a line. The config lists the rest.
MAX_NAMED = 8


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of recordings.")],
    pattern: Annotated[
        list[str] | None, typer.Option(help='Fields in the paths, such as "{subject}/run_{take}/*". Repeatable.')
    ] = None,
    tier: Annotated[str | None, typer.Option(help="The ELAN tier, or the sheet's column, that holds labels.")] = None,
    turns: Annotated[str | None, typer.Option(help="The tier or column that says who speaks when.")] = None,
    speaker: Annotated[str | None, typer.Option(help="The subject's value among the turns; * for all of them.")] = None,
    baseline: Annotated[
        str | None, typer.Option(help="Each person's norm: subject for all their rows, or such as phase=warmup.")
    ] = None,
    synthetic: Annotated[bool, typer.Option("--synthetic", help="Mark the study as made-up data.")] = False,
    out: Annotated[Path | None, typer.Option(help="The folder to write to. [default: FOLDER]")] = None,
    plugin: Plugins = None,
) -> None:
    """Draft a manifest and a config from a folder of recordings."""
    from cuefuse._init.draft import draft
    from cuefuse._init.folder import CONFIG, MANIFEST
    from cuefuse._init.wishes import Wishes

    out = out or folder
    check_writable(out)
    found = draft(folder, out, Wishes(pattern or (), tier, turns, speaker, baseline, synthetic), plugin or ())
    found.write()
    rows, notes = found.rows, found.notes
    labels = Counter(row["label"] for row in rows if row["label"])
    lines = [
        f"Wrote {out / MANIFEST} ({len(rows)} rows) and {out / CONFIG}.",
        f"  Subjects: {len({row['subject'] for row in rows} - {''}) or 'unknown'}",
        f"  Labels: {listing(f'{notes.shown(label)} ({count})' for label, count in labels.most_common()) or 'unknown'}",
        f"  Files: {listing(f'{column} ({count})' for column, count in found.inputs.items())}",
        f"  Lanes: {listing(lane.name for lane in found.lanes if not lane.against)}",
    ]
    if offered := [lane.name for lane in found.lanes if lane.against]:
        lines.append(f"  Offered as comments: {listing(offered)}")
    sections = {"Guessed:": notes.guesses, "To look at:": notes.doubts(MAX_NAMED), "To do first:": notes.remedies}
    for heading, items in sections.items():
        lines += [heading, *(f"  {item}" for item in items)] if items else []
    plugins = [word for path in plugin or () for word in ("--plugin", str(path))]
    # Double quotes are the ones that the shells of Windows know too.
    words = (word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"' for word in (str(out / CONFIG), *plugins))
    typer.echo("\n".join([*lines, f"Next: cuefuse check {' '.join(words)}"]))
