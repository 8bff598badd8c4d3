"""The table of commands. Each imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

from cuefuse._cli import (
    caching,
    checking,
    comparing,
    drafting,
    explaining,
    models,
    plugins,
    predicting,
    previewing,
    schema,
    serving,
    studying,
    transcribing,
)
from cuefuse._version import __version__

app = typer.Typer(
    help="Fuse the modalities of recordings into one calibrated decision, and say how far it can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cuefuse {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


for command in (
    studying.demo,
    drafting.init,
    checking.check,
    transcribing.transcribe,
    studying.extract,
    studying.evaluate,
    comparing.compare,
    studying.train,
    predicting.predict,
    explaining.explain,
    previewing.preview,
    serving.serve,
    caching.cache,
    schema.schema,
):
    app.command()(command)
app.add_typer(plugins.plugins, name="plugins")
app.add_typer(models.models, name="models")
