"""The commands that run a study."""

from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse.cli.options import Folder, Jobs, Manifest, Plugins, Scheduler, Study, Timeout, check_target, check_writable
from cuefuse.execution import DEFAULT_TIMEOUT


def demo(
    out: Folder = Path("cuefuse-demo"),
    evaluated: Annotated[bool, typer.Option("--evaluate/--no-evaluate", help="Evaluate it once made.")] = True,
    jobs: Jobs = None,
) -> None:
    """Make a small synthetic study and evaluate it."""
    from cuefuse.demo import make_study

    study = make_study(out)
    typer.echo(f"Made a synthetic study: {study}")
    if evaluated:
        evaluate(study, out / "results", jobs=jobs)


def extract(
    study: Study,
    out: Folder = Path("features"),
    frames: Annotated[bool, typer.Option("--frames", help="Also write each recording's series.")] = False,
    manifest: Manifest = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Write each lane's features as CSV. Needs no labels."""
    from cuefuse.cli import display
    from cuefuse.extraction.result import outputs
    from cuefuse.study.bookkeeping import described

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(
            study, plugin or (), manifest=manifest, jobs=jobs, scheduler=scheduler, timeout=timeout, progress=progress
        )
        check_writable(out)
        engine.check_outputs(outputs(out, engine.lanes, frames))
        extraction = engine.extract(frames=frames)
    extraction.write(out)
    display.absences(extraction.absent)
    for line in described(extraction.left_out):
        typer.echo(line)
    typer.echo(f"Wrote {', '.join(f'{lane}.csv' for lane in extraction.data)} to {out}")


def evaluate(
    study: Study,
    out: Folder = Path("results"),
    manifest: Manifest = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Measure how well the study does on people whom it has not seen."""
    from cuefuse.cli import display
    from cuefuse.evaluation.result import RESULTS

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(
            study, plugin or (), manifest=manifest, jobs=jobs, scheduler=scheduler, timeout=timeout, progress=progress
        )
        check_writable(out)
        engine.check_outputs(out / name for name in RESULTS)
        evaluation = engine.evaluate()
    evaluation.write(out)
    display.figures(evaluation.metrics)
    display.absences(evaluation.metrics["absent"])
    typer.echo(f"Wrote {', '.join(RESULTS)} to {out}")
    typer.echo(f"Report: {out / 'report.html'}")


def train(
    study: Study,
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("model.cuefuse"),
    manifest: Manifest = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Train on the whole study and save one model file."""
    from cuefuse.cli import display

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(
            study, plugin or (), manifest=manifest, jobs=jobs, scheduler=scheduler, timeout=timeout, progress=progress
        )
        check_target(out, study)
        engine.check_outputs([out])
        engine.check_savable()
        engine.fit().save(out)
    display.figures(engine.figures)
    display.absences(engine.absent)
    typer.echo(f"Saved the model as {out}")
