"""The commands that run a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import (
    Device,
    FolderOption,
    Jobs,
    ManifestOption,
    Plugins,
    Scheduler,
    StudyArgument,
    Timeout,
    check_target,
    check_writable,
)
from cuefuse._execution import DEFAULT_TIMEOUT


def demo(
    out: FolderOption = Path("cuefuse-demo"),
    evaluated: Annotated[
        bool, typer.Option("--evaluate/--no-evaluate", help="Evaluate the study after making it.")
    ] = True,
    jobs: Jobs = None,
    device: Device = "auto",
) -> None:
    """Make a small synthetic study and evaluate it."""
    from cuefuse._demo import make_study

    study = make_study(out)
    typer.echo(f"Made a synthetic study: {study}")
    if evaluated:
        evaluate(study, out / "results", jobs=jobs, device=device)


def extract(
    study: StudyArgument,
    out: FolderOption = Path("features"),
    frames: Annotated[
        bool, typer.Option("--frames", help="Also write each recording's series, as `<lane>/<id>.csv`.")
    ] = False,
    manifest: ManifestOption = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Write each lane's features as CSV.

    `<lane>.csv` has `id` and each recording's summary, averaged over any windows, and empty where the lane is absent.
    The manifest needs no labels or subjects.
    """
    from cuefuse._cli import display
    from cuefuse._extraction import shares
    from cuefuse._extraction.result import outputs

    with _opened(study, manifest, jobs, device, scheduler, timeout, plugin) as engine:
        check_writable(out)
        engine.check_outputs(outputs(out, engine.lanes, frames))
        extraction = engine.extract(frames=frames)
    extraction.write(out)
    display.absences(extraction.absent)
    display.say(*shares.findings(extraction.data))
    for line in extraction.notes.sentences():
        typer.echo(line)
    typer.echo(f"Wrote {', '.join(f'{lane}.csv' for lane in extraction.data)} to {out}")


def evaluate(
    study: StudyArgument,
    out: FolderOption = Path("results"),
    publish: Annotated[
        bool, typer.Option("--publish", help="Also write figures, tables and references for a paper.")
    ] = False,
    manifest: ManifestOption = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Measure how well the study does on people whom it has not seen.

    It prints the figures and findings, and writes report.html, metrics.json, predictions.csv and further tables.
    """
    from cuefuse._cli import display
    from cuefuse._report.evaluation import PUBLICATION, RESULTS, is_published

    with _opened(study, manifest, jobs, device, scheduler, timeout, plugin) as engine:
        check_writable(out)
        publish = publish or is_published(out)
        if publish:
            check_writable(out / PUBLICATION)
        engine.check_outputs(out / name for name in RESULTS)
        evaluation = engine.evaluate()
    evaluation.write(out, publish=publish)
    display.figures(evaluation.metrics)
    display.absences(evaluation.metrics["absent"])
    typer.echo(f"Wrote {', '.join(RESULTS)} to {out}")
    typer.echo(f"Report: {out / 'report.html'}")
    if publish:
        typer.echo(f"Figures, tables and references for a paper: {out / PUBLICATION / 'main.tex'}")


def train(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("model.cuefuse"),
    manifest: ManifestOption = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Train on the whole study and save one model file."""
    from cuefuse._cli import display

    with _opened(study, manifest, jobs, device, scheduler, timeout, plugin) as engine:
        check_target(out, study)
        engine.check_outputs([out])
        engine.check_savable()
        engine.fit().save(out)
    display.figures(engine.figures)
    display.absences(engine.absent)
    typer.echo(f"Saved the model as {out}")


@contextmanager
def _opened(
    study: Path, manifest: ManifestOption, jobs: Jobs, device: str, scheduler: Scheduler, timeout: float, files: Plugins
) -> Iterator["cuefuse.Engine"]:
    """The study's engine, whose progress is shown until the block ends."""
    from cuefuse._cli import display

    with display.progress() as progress:
        yield cuefuse.Engine.from_config(
            study,
            files or (),
            manifest=manifest,
            jobs=jobs,
            device=device,
            scheduler=scheduler,
            timeout=timeout,
            progress=progress,
        )
