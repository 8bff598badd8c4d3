"""The commands. Each imports what it needs, so that `--help` is quick."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse.errors import InputError
from cuefuse.execution import DEFAULT_TIMEOUT

app = typer.Typer(
    help="Fuse the modalities of recordings into one calibrated decision, and say how far it can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

RESULTS = ("metrics.json", "predictions.csv", "cues.csv", "report.html")

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
Manifest = Annotated[Path | None, typer.Option(help="A manifest to use in place of the study's own.")]
Folder = Annotated[Path, typer.Option(help="The folder to write to.")]
Jobs = Annotated[int | None, typer.Option(min=0, help="Worker processes; 0 for none. [default: one per core]")]
Timeout = Annotated[float, typer.Option(help="Seconds that a worker may spend on one file or one fit.")]


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cuefuse {cuefuse.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(out: Folder = Path("cuefuse-demo"), jobs: Jobs = None) -> None:
    """Make a small synthetic study and evaluate it."""
    from cuefuse.demo import make_study

    study = make_study(out)
    typer.echo(f"Made a synthetic study: {study}")
    evaluate(study, out / "results", jobs=jobs)


@app.command()
def extract(
    study: Study,
    out: Folder = Path("features"),
    frames: Annotated[bool, typer.Option("--frames", help="Also write each recording's series.")] = False,
    manifest: Manifest = None,
    jobs: Jobs = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Write each lane's features as CSV. Needs no labels."""
    from cuefuse.cli import display
    from cuefuse.extraction.result import outputs

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(study, manifest=manifest, jobs=jobs, timeout=timeout, progress=progress)
        _check_writable(out)
        engine.check_outputs(outputs(out, engine.lanes, frames))
        extraction = engine.extract(frames=frames)
    extraction.write(out)
    display.absences(extraction.absent)
    typer.echo(f"Wrote {', '.join(f'{lane}.csv' for lane in extraction.data)} to {out}")


@app.command()
def evaluate(
    study: Study,
    out: Folder = Path("results"),
    manifest: Manifest = None,
    jobs: Jobs = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Measure how well the study does on people whom it has not seen."""
    from cuefuse.cli import display

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(study, manifest=manifest, jobs=jobs, timeout=timeout, progress=progress)
        _check_writable(out)
        engine.check_outputs(out / name for name in RESULTS)
        evaluation = engine.evaluate()
    evaluation.write(out)
    display.figures(evaluation.metrics)
    display.absences(evaluation.metrics["absent"])
    typer.echo(f"Wrote {', '.join(RESULTS)} to {out}")
    typer.echo(f"Report: {out / 'report.html'}")


@app.command()
def train(
    study: Study,
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("model.cuefuse"),
    manifest: Manifest = None,
    jobs: Jobs = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Train on the whole study and save one model file."""
    from cuefuse.cli import display

    with display.progress() as progress:
        engine = cuefuse.Engine.from_config(study, manifest=manifest, jobs=jobs, timeout=timeout, progress=progress)
        _check_target(out, study)
        engine.check_outputs([out])
        engine.check_savable()
        engine.fit().save(out)
    display.figures(engine.figures)
    display.absences(engine.absent)
    typer.echo(f"Saved the model as {out}")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` saved.")],
    inputs: Annotated[list[str], typer.Argument(metavar="MANIFEST | NAME=FILE...", help="What to predict.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file to write.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    jobs: Jobs = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Predict every row of a manifest, or one recording, as in: audio=a.wav video=b.mp4"""
    from cuefuse.cli import display
    from cuefuse.prediction import write_predictions

    whole_manifest = len(inputs) == 1 and ("=" not in inputs[0] or Path(inputs[0]).is_file())
    if out:
        _check_target(out, model, *(Path(text if whole_manifest else text.partition("=")[2]) for text in inputs))
    if whole_manifest:
        with display.progress() as progress:
            engine = cuefuse.Engine.load(model, jobs=jobs, timeout=timeout, progress=progress)
            engine.check_outputs([out] if out else [], inputs[0])
            predictions = engine.predict_manifest(inputs[0])
    else:
        engine = cuefuse.Engine.load(model)
        engine.check_outputs([out] if out else [])
        predictions = [engine.predict(_named(inputs))]
    if out:
        write_predictions(out, predictions)
    if as_json:
        fields = [prediction.to_dict() for prediction in predictions]
        typer.echo(json.dumps(fields if whole_manifest else fields[0], indent=2))
    else:
        display.predictions(predictions, engine.figures, out)


@app.command()
def preview(
    source: Annotated[Path, typer.Argument(metavar="VIDEO | STUDY | MODEL", help="A video alone needs no more.")],
    inputs: Annotated[list[str] | None, typer.Argument(metavar="[ID | NAME=FILE...]", help="What to show.")] = None,
    out: Annotated[Path, typer.Option(help="The MP4 to write, or a PNG for the middle frame.")] = Path("preview.mp4"),
    kind: Annotated[str | None, typer.Option(help="For a video alone, the modality to show. [default: blob]")] = None,
    manifest: Manifest = None,
) -> None:
    """Draw what was tracked, and the timeline of states, as in: study.toml ID, or model.cuefuse video=b.mp4"""
    from zipfile import is_zipfile

    from cuefuse.cli import display

    if not source.is_file():
        raise InputError(f"There is no file {source}. Give a video, or a study or model and then NAME=FILE.")
    _check_target(out, source)
    inputs, is_study = inputs or [], source.suffix.lower() == ".toml"
    by_id = is_study and len(inputs) == 1 and "=" not in inputs[0] and not Path(inputs[0]).is_file()
    named = {} if by_id else _named(inputs)
    with display.progress() as progress:
        if not (is_study or is_zipfile(source)):
            lanes = {kind or "blob": {"kind": kind or "blob", "input": "video"}}
            engine = cuefuse.Engine.from_config({"modalities": lanes}, progress=progress)
            if "video" in named:
                raise InputError(f"{source} is neither a study (.toml) nor a model. Give one of those, or one video.")
            named["video"] = str(source)
        elif kind:
            raise InputError("--kind is for a video alone. Leave it out: a study or model shows its own lanes.")
        else:
            make = partial(cuefuse.Engine.from_config, manifest=manifest) if is_study else cuefuse.Engine.load
            engine = make(source, progress=progress)
            if out.exists():
                engine.check_outputs([out])
        captions = engine.preview(inputs[0] if by_id else named, out)
    typer.echo("\n".join([*captions, f"Wrote {out}"]))


@app.command()
def plugins(
    load: Annotated[bool, typer.Option("--load", help="Also import every component, to find any that fail.")] = False,
) -> None:
    """List the installed components, and the plugins that failed to load."""
    from cuefuse.cli import display
    from cuefuse.plugins.registry import Registry

    display.components(Registry(), load)


models = typer.Typer(help="Pretrained weights that plugins need.", no_args_is_help=True)
app.add_typer(models, name="models")


@models.command()
def fetch() -> None:
    """Get every installed plugin's weights now, rather than on first use."""
    from cuefuse import weights
    from cuefuse.plugins.registry import Registry

    for path in weights.fetch(*weights.declared(Registry().loadable())):
        typer.echo(f"{path.name}: SHA-256 checked")
    typer.echo(f"The weights are in {weights.folder()}")


def _named(inputs: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for text in inputs:
        name, equals, value = text.partition("=")
        if not equals or name in named:
            raise InputError(f"'{text}': give one manifest, or each input once as NAME=FILE.")
        named[name] = value
    return named


def _check_writable(folder: Path) -> None:
    """Fail now rather than after the long work."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write into {existing}: {error.strerror}. Choose another --out.") from None


def _check_target(out: Path, *inputs: Path) -> None:
    from cuefuse.storage.outputs import refuse_overwriting

    if out.exists() and not out.is_file():
        raise InputError(f"--out {out} is a {'folder' if out.is_dir() else 'device'}. Name a file.")
    refuse_overwriting([out], inputs)
    _check_writable(out.parent)
