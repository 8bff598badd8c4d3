"""The command that applies a model."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import (
    Device,
    Jobs,
    JsonOption,
    ModelArgument,
    Plugins,
    Scheduler,
    Timeout,
    check_target,
    named_inputs,
)
from cuefuse._execution import DEFAULT_TIMEOUT
from cuefuse.errors import InputError


def predict(
    model: ModelArgument,
    inputs: Annotated[
        list[str], typer.Argument(metavar="MANIFEST | NAME=FILE...", help="A manifest, or each input of one recording.")
    ],
    out: Annotated[Path | None, typer.Option(help="A CSV file to write the predictions to.")] = None,
    as_json: JsonOption = False,
    timeline: Annotated[bool, typer.Option("--timeline", help="Predict window by window, as a stream would.")] = False,
    window: Annotated[
        float | None, typer.Option(help="Seconds in a timeline's window. [default: as in training]")
    ] = None,
    hop: Annotated[float | None, typer.Option(help="Seconds between windows' starts. [default: the window]")] = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Predict every row of a manifest, or one recording.

    For example: `cuefuse predict model.cuefuse audio=a.wav video=b.mp4`. Any other cell of a manifest's row can be
    given in the same way, such as `start=10`, `audio.offset=2` or `video.person=2`. For a baseline, repeat
    `baseline.audio=FILE`, or give `baseline=MANIFEST`.

    The CSV file has `id`, `best`, `decision` and `p_<class>`; each lane's `p_<class>`, `contribution` and `absent`;
    and the `reason` where there is no decision.
    """
    from cuefuse._cli import display
    from cuefuse._model.prediction import write_predictions

    if not timeline and (window, hop) != (None, None):
        raise InputError("--window and --hop shape a timeline. Add --timeline.")
    whole_manifest = len(inputs) == 1 and ("=" not in inputs[0] or Path(inputs[0]).is_file())
    if scheduler is not None and (timeline or not whole_manifest):
        raise InputError("--scheduler shares out the rows of a manifest. One recording, or a timeline, runs here.")
    if out:
        check_target(out, model, *(Path(text if whole_manifest else text.partition("=")[2]) for text in inputs))
    # A bar would slow the start of one quick prediction.
    with display.progress() if whole_manifest or timeline else nullcontext() as progress:
        engine = cuefuse.Engine.load(
            model, plugin or (), jobs=jobs, device=device, scheduler=scheduler, timeout=timeout, progress=progress
        )
        engine.check_outputs([out] if out else [], inputs[0] if whole_manifest else None)
        if timeline:
            given = inputs[0] if whole_manifest else named_inputs(inputs)
            predictions = list(engine.timeline(given, window, hop))
        elif whole_manifest:
            predictions = list(engine.predict_manifest(inputs[0]))
        else:
            predictions = [engine.predict(named_inputs(inputs))]
    if out:
        write_predictions(out, predictions)
    if as_json:
        fields = [prediction.to_dict() for prediction in predictions]
        typer.echo(json.dumps(fields if whole_manifest or timeline else fields[0], indent=2))
    else:
        (display.timeline if timeline else display.predictions)(predictions, out)
        display.model(engine)
