"""The commands about pretrained weights."""

from typing import Annotated

import typer

from cuefuse._cli.options import Plugins
from cuefuse.errors import InputError

models = typer.Typer(help="Pretrained weights that plugins need.", no_args_is_help=True)

_FILES_HELP = "Which files of the named models to get. Repeatable. [default: those that the plugins use]"


@models.command()
def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Components, or hub models with an optional @REVISION."),
    ] = None,
    files: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help=_FILES_HELP)] = None,
    plugin: Plugins = None,
) -> None:
    """Download pretrained weights now, so that later runs need no network.

    Without NAME, it downloads the default weights of every installed plugin.
    """
    from cuefuse import weights
    from cuefuse._registry.registry import Registry

    if files and not names:
        raise InputError("--files needs the name of a hub model.")
    registry = Registry(plugin or ())
    classes = [each for each in registry.loadable() if isinstance(each, type)]
    components = [each for kind in ("reader", "extractor", "classifier") for each in registry.all(kind)]
    named = [each for each in components if each.name in (names or ()) and not files]
    wanted = [needed for each in named for needed in weights.needed(each.load(), {})]
    if names:
        options = [found for each in classes for found in weights.model_options(each).values()]
        used = dict.fromkeys(pattern for option, _ in options for pattern in option.files)
        chooser = weights.ModelOption(tuple(files or used or ["*"]))
        # A bare name means the revision of an option that has it as its default.
        defaults = {str(default).partition("@")[0]: default for _, default in options}
        hub_names = [name for name in names if name not in {each.name for each in named}]
        wanted += [chooser.weights(chooser.pin(name, default=defaults.get(name))) for name in hub_names]
    else:
        wanted = [needed for each in classes for needed in weights.needed(each, {})]
    wanted = list(dict.fromkeys(wanted))
    for each, path in zip(wanted, weights.fetch(*wanted), strict=True):
        typer.echo(f"{each.name}: SHA-256 checked" if isinstance(each, weights.Weights) else f"{each.name}: {path}")
    typer.echo(f"The weights are in {weights.folder()}")
