"""The commands about pretrained weights."""

import typer

from cuefuse._cli.options import Plugins

models = typer.Typer(help="Pretrained weights that plugins need.", no_args_is_help=True)


@models.command()
def fetch(plugin: Plugins = None) -> None:
    """Get every plugin's weights now, rather than on first use."""
    from cuefuse import weights
    from cuefuse._registry.registry import Registry

    for path in weights.fetch(*weights.declared(Registry(plugin or ()).loadable())):
        typer.echo(f"{path.name}: SHA-256 checked")
    typer.echo(f"The weights are in {weights.folder()}")
