"""The command that says why a model answered as it did."""

import json
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import Device, Jobs, JsonOption, ModelArgument, Plugins, Timeout, check_target, named_inputs
from cuefuse._execution import DEFAULT_TIMEOUT
from cuefuse.errors import InputError

# As many as fit a screen, with the answer.
MAX_CUES = 8


def explain(
    model: ModelArgument,
    inputs: Annotated[list[str], typer.Argument(metavar="NAME=FILE...", help="One recording, as for `predict`.")],
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="An HTML file to write. It contains the recording.")
    ] = None,
    as_json: JsonOption = False,
    jobs: Jobs = None,
    device: Device = "auto",
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Show the cues and moments behind the answer for one recording.

    For example: `cuefuse explain model.cuefuse video=a.mp4 --out why.html`
    """
    from cuefuse._cli import display
    from cuefuse._report import explanation_cues as cues

    if bare := [text for text in inputs if "=" not in text]:
        raise InputError(f"'{bare[0]}': explain takes one recording. Give each of its inputs as NAME=FILE.")
    if out:
        check_target(out, model, *(Path(text.partition("=")[2]) for text in inputs), *(plugin or ()))
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Give the page a name that ends in .html, not {out.name}.")
    engine = cuefuse.Engine.load(model, plugin or (), jobs=jobs, device=device, timeout=timeout)
    engine.check_outputs([out] if out else [])
    explanation = engine.explain(named_inputs(inputs))
    if out:
        explanation.write(out)
    if as_json:
        typer.echo(json.dumps(explanation.to_dict(), indent=2))
        return
    display.predictions([explanation.prediction], None)
    top = cues.top_cues(explanation.features, MAX_CUES)
    if len(top):
        display.say("", f"The strongest cues, in log-odds of {cues.best_title(explanation.prediction)}:")
        display.table(list(top), top.to_numpy().tolist(), [4])
    if moments := cues.top_moments(explanation.moments):
        display.say("The strongest moments:", *moments, "")
    display.say(cues.NOT_THE_PERSON)
    display.model(engine)
    display.say(f"Page: {out}" if out else "Add --out PAGE.html for a page with the recording and its time line.")
