"""The command that shows and clears the cache."""

from enum import StrEnum
from typing import Annotated

import typer

from cuefuse.errors import CuefuseError


class Action(StrEnum):
    """What `cuefuse cache` is asked to do."""

    SHOW = "show"
    CLEAR = "clear"


def cache(
    action: Annotated[
        Action, typer.Argument(help="show describes the cache. clear empties it, and keeps downloaded weights.")
    ] = Action.SHOW,
    clear: Annotated[bool, typer.Option("--clear", help="The same as the argument clear.")] = False,
) -> None:
    """Show the cache's folder, size and limit, or clear it."""
    from rich.filesize import decimal

    from cuefuse._extraction.cache import Cache

    store = Cache.default()
    if action is Action.CLEAR or clear:
        removed = store.clear()
        typer.echo(f"Removed {len(removed):,} entries ({decimal(sum(e.size for e in removed))}) from {store.folder}")
        left = store.entries()
        if left:
            raise CuefuseError(f"{len(left):,} entries remain. A run is using them, or they are not yours to delete.")
        return
    entries = store.entries()
    typer.echo(f"Folder:  {store.folder} (CUEFUSE_CACHE moves it)")
    typer.echo(f"Entries: {len(entries):,}")
    typer.echo(f"Size:    {decimal(sum(entry.size for entry in entries))}")
    typer.echo(f"Limit:   {store.limit / 1e9:g} GB (CUEFUSE_CACHE_GB changes it)")
