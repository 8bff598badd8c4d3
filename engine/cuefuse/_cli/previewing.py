"""The command that draws what was measured."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import Device, Jobs, ManifestOption, Plugins, Scheduler, Timeout, check_target, named_inputs
from cuefuse._execution import DEFAULT_TIMEOUT
from cuefuse.errors import InputError


def preview(
    source: Annotated[
        Path, typer.Argument(metavar="FILE | STUDY | MODEL", help="A sound or video file, a study, or a saved model.")
    ],
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID | NAME=FILE...]", help="A row's id, or the inputs of one recording."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The file to write: an MP4 without sound, or a PNG of the middle frame and the words. [default: "
            "preview.mp4; for a whole study, preview.html]"
        ),
    ] = None,
    kind: Annotated[str | None, typer.Option(help="For a file alone, the one modality to show.")] = None,
    manifest: ManifestOption = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    plugin: Plugins = None,
) -> None:
    """Draw what was tracked and who says what, so that you can check it.

    `cuefuse preview clip.mp4` shows one file, and numbers the people in it. `cuefuse preview study.toml` makes a page
    of all the recordings, and `cuefuse preview study.toml ID` shows one row. `cuefuse preview model.cuefuse
    video=clip.mp4` adds the model's timeline.

    Add `start=600 stop=660` to show a span, or `video.person=2` to follow another person. The person's left is drawn
    blue, and their right yellow.
    """
    from zipfile import is_zipfile

    from cuefuse._cli import display
    from cuefuse._preview.lone_file import lone_config

    if not source.is_file():
        raise InputError(f"There is no file {source}. Give sound or video, or a study or model and then NAME=FILE.")
    inputs, is_study = inputs or [], source.suffix.lower() == ".toml"
    whole = is_study and not inputs
    out = out or Path("preview.html" if whole else "preview.mp4")
    check_target(out, source)
    row = _row_id(inputs[0]) if is_study and len(inputs) == 1 else None
    named = {} if row else named_inputs(inputs)
    with display.progress() as progress:
        if not (is_study or is_zipfile(source)):
            config, column = lone_config(source, kind, plugin or ())
            engine = cuefuse.Engine.from_config(config, plugin or (), device=device, progress=progress)
            if column in named:
                raise InputError(f"{source} is neither a study (.toml) nor a model. Give one of those, or one file.")
            named[column] = str(source)
        elif kind:
            raise InputError("--kind is for a file alone. Leave it out: a study or model shows its own lanes.")
        else:
            make = partial(cuefuse.Engine.from_config, manifest=manifest) if is_study else cuefuse.Engine.load
            engine = make(
                source, plugin or (), jobs=jobs, device=device, scheduler=scheduler, timeout=timeout, progress=progress
            )
            if out.exists():
                engine.check_outputs([out])
        if whole:
            options = [("--manifest", manifest), *(("--plugin", path) for path in plugin or ())]
            given = [str(word) for option in options if option[1] for word in option]
            captions = engine.contact_sheet(out, command=["cuefuse", "preview", str(source), *given])
        else:
            captions = engine.preview(row or named, out)
    typer.echo("\n".join([*captions, f"Wrote {out}"]))


def _row_id(argument: str) -> str | None:
    """The id that an argument names. One that looks like a file or like NAME=FILE is given as id=ID."""
    if argument.startswith("id="):
        return argument.removeprefix("id=")
    return None if "=" in argument or Path(argument).is_file() else argument
