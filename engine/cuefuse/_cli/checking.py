"""The command that looks a study over before it is run."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cuefuse._cli.options import Jobs, JsonOption, ManifestOption, Plugins, StudyArgument
from cuefuse._cli.progress_lines import roughly
from cuefuse.errors import listing

if TYPE_CHECKING:
    from cuefuse._check.result import Check
    from cuefuse._check.tables import TableReading
    from cuefuse._check.timing import TimeAhead


def check(
    study: StudyArgument,
    manifest: ManifestOption = None,
    plugin: Plugins = None,
    jobs: Jobs = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Read every table, transcript and motion file, however long that takes.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Find a study's problems in seconds, and count the work ahead.

    It writes and downloads nothing. The exit status is 2 if it finds an error that would stop a run. With --json it
    prints `ok`, `errors`, `warnings`, `unchecked`, `tables`, `downloads`, `time` and the counts.
    """
    from cuefuse._check.run import check_file
    from cuefuse._cli import display

    with display.progress() as progress:
        found = check_file(study, plugin or (), manifest, thorough, progress, jobs)
    if as_json:
        typer.echo(json.dumps({"ok": found.ok} | asdict(found), indent=2))
    else:
        _show(found)
    raise typer.Exit(0 if found.ok else 2)


def _show(found: "Check") -> None:
    """Print the study's counts, its problems, and the work ahead."""
    from cuefuse._cli import display
    from cuefuse._report.formats import counted

    if found.classes:
        design = f", {found.design}" if found.design else ""
        display.say(f"{found.recordings} recordings of {found.subjects} subjects{design}", "")
    if found.ignored:
        left = listing(f"{count} labelled '{label}'" for label, count in found.ignored.items())
        display.say(f"Left out: {left}", "")
    tables = ("class", found.classes, ("recordings", "subjects")), ("lane", found.lanes, ("recordings", "fits"))
    for title, counts, columns in tables:
        rows = [[name, *(str(own.get(column, "-")) for column in columns)] for name, own in counts.items()]
        if rows:
            display.table([title, *columns], rows, [1, 2])
    for reading in found.tables:
        display.say(*_table_lines(reading), "")
    for download in found.downloads:
        display.say(f"To download: {download}. The run fetches it, and so does:")
        typer.echo(f"  {download.command}")  # Unwrapped, so that it can be copied.
    if found.time:
        display.say(*_time_lines(found.time))
    for kind, texts in (("Not checked", found.unchecked), ("Warning", found.warnings), ("Error", found.errors)):
        display.say(*(f"{kind}: {text}" for text in texts))
    fits = sum(lane.get("fits", 0) for lane in found.lanes.values())
    ahead = f" Evaluating makes {fits} fits." if found.ok else ""
    display.say(f"{counted(len(found.errors), 'error')}, {counted(len(found.warnings), 'warning')}.{ahead}")


def _table_lines(reading: "TableReading") -> list[str]:
    files = reading.example if reading.files == 1 else f"{reading.files} tables like {reading.example}"
    rows = "time steps" if reading.series else "one for each recording"
    lines = [
        f"{listing(reading.lanes)}: {files}",
        f"  Rows: {rows}, by the column {reading.id}" if reading.id else f"  Rows: {rows}",
    ]
    if reading.unit:
        clock = f"{reading.time}, in {reading.unit}" if reading.time else reading.unit
        lines.append(f"  Time: {clock}, counted from the first row" if reading.from_first_row else f"  Time: {clock}")
    elif reading.series:
        lines.append(f"  Time: none. {reading.question or 'Spans, segments and windows do not cut it.'}")
    if reading.features is not None:
        lines.append(f"  Features ({len(reading.features)}): {listing(reading.features)}")
    for reason in dict.fromkeys(reading.left_out.values()):
        names = [name for name, why in reading.left_out.items() if why == reason]
        lines.append(f"  Left out, {reason}: {listing(names)}")
    return lines


def _time_lines(time: "TimeAhead") -> list[str]:
    from cuefuse._report.formats import counted

    lines = []
    if time.cpu_seconds:
        parts = listing(f"{name} {roughly(seconds)}" for name, seconds in time.cpu_seconds.items())
        saved = f" The cache saves {roughly(time.cached_cpu_seconds)}." if time.cached_cpu_seconds else ""
        lines.append(
            f"Time ahead: about {roughly(time.seconds)} to measure the recordings with "
            f"{counted(time.workers, 'worker')}, besides downloads and fits. CPU time: {parts}.{saved}"
        )
    elif time.cached_cpu_seconds and not time.uncounted:
        lines.append("Time ahead: only the fits, as the slow measurements are in the cache.")
    if time.uncounted:
        lines.append(f"Time ahead: not known for {listing(time.uncounted)}, for want of a cost or of lengths.")
    return lines
