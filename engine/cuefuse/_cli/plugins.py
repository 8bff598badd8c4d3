"""The commands about plugins."""

import re
import shutil
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuefuse._cli.options import Plugins
from cuefuse.errors import CuefuseError, InputError, choices

if TYPE_CHECKING:
    from cuefuse._registry.registry import Component

plugins = typer.Typer(invoke_without_command=True)

INDENT = " " * 4
# Stands for a space at which a line may not break.
_GLUE = "\0"


def _say(text: str, indent: str = "") -> None:
    width = shutil.get_terminal_size().columns
    for line in text.splitlines():
        lines = textwrap.wrap(
            line,
            width,
            initial_indent=indent,
            subsequent_indent=indent + " " * (len(line) - len(line.lstrip()) + 2),
            break_on_hyphens=False,
            break_long_words=True,
        )
        typer.echo("\n".join(lines).replace(_GLUE, " "))


def _say_each(items: list[str]) -> None:
    """Several to a line, each in one piece where it fits."""
    room = shutil.get_terminal_size().columns - len(INDENT) - len("  ;")
    _say("; ".join(item.replace(" ", _GLUE) if len(item) <= room else item for item in items), INDENT)


def _heading(component: "Component") -> None:
    title = typer.style(f"{component.kind} {component.name}".ljust(40), bold=True)
    typer.echo(f"{title} {component.plugin} {component.version}".rstrip())


def _given(context: typer.Context, plugin: list[Path] | None) -> list[Path]:
    """--plugin may stand before the subcommand or after it."""
    before = context.parent.params["plugin"] if context.parent else None
    return [*(before or ()), *(plugin or ())]


@plugins.callback()
def overview(
    context: typer.Context,
    # The released manual shows --load, which asks for what is now always done.
    load: Annotated[bool, typer.Option("--load", hidden=True)] = False,
    plugin: Plugins = None,
) -> None:
    """List the components with their options, and the plugins that are broken."""
    if context.invoked_subcommand:
        return
    from cuefuse._cli.catalogue import Entry
    from cuefuse._registry.registry import HOOKS, Registry

    registry = Registry(plugin or ())
    problems = registry.failures().splitlines()[1:]
    components = [component for kind in HOOKS for component in registry.all(kind)]
    for component in components:
        _heading(component)
        try:
            entry = Entry.of(component)
            registry.get(component.kind, component.name)
        except CuefuseError as error:
            _say("Broken: see below.", INDENT)
            problems.append(str(error))
        else:
            _say(entry.doc.partition("\n")[0], INDENT)
            _say_each(entry.facts)
            _say_each(entry.options)
        typer.echo()
    _say("For one component in full: cuefuse plugins show NAME")
    if problems:
        typer.echo("\nBroken:")
        _say("\n".join(dict.fromkeys(problems)), "  ")


@plugins.command()
def show(
    context: typer.Context, name: Annotated[str, typer.Argument(help="A component's name.")], plugin: Plugins = None
) -> None:
    """Show the whole description and the options of a component."""
    from cuefuse._cli.catalogue import Entry
    from cuefuse._registry.registry import Registry

    registry = Registry(_given(context, plugin))
    found = [component for component in registry.components if component.name == name]
    if not found:
        known = {component.name for component in registry.components}
        raise InputError(f"No plugin has a component '{name}'. {choices(name, known)}{registry.failures()}")
    for component in found:
        entry = Entry.of(component)
        _heading(component)
        _say_each(entry.facts)
        # A line that goes on from the one before is joined to it, to be broken at the terminal's width.
        _say("\n" + re.sub(r"(?<=\S)\n(?: {8}|(?=\S))", " ", entry.doc), INDENT)
        if entry.options:
            _say("\n  ".join(["\nOptions:", *entry.options]), INDENT)
        typer.echo()


@plugins.command()
def new(name: Annotated[str, typer.Argument(help="The name of the plugin and of its new folder.")]) -> None:
    """Write a small plugin that installs and passes its own tests."""
    from cuefuse._scaffold import write_plugin

    plugin = write_plugin(name, Path())
    typer.echo(f"Wrote {name}/. Next:")
    for command in (f'pip install -e "./{name}[test]"', f"cuefuse plugins check {plugin}", f"pytest {name}"):
        typer.echo(f"  {command}")


@plugins.command()
def check(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(help="A plugin's entry point, module, distribution or file, or a component.")
    ] = "",
    plugin: Plugins = None,
) -> None:
    """Test whether a plugin's components keep their contracts.

    The exit status is 1 if any does not. Without NAME, the files given by --plugin are checked.
    """
    from cuefuse.testing._suite import Suite

    files = _given(context, plugin)
    counts: Counter[str] = Counter()
    unrun: list[str] = []
    if not (name or files):
        raise InputError("Say which plugin to check: its entry point, module, distribution or file.")
    with Suite([name], plugins=files) if name else Suite(files) as suite:
        for (kind, component), checks in groupby(suite.checks(), lambda check: (check.kind, check.name)):
            outcomes = [check.run() for check in checks]
            counts.update(outcome.status for outcome in outcomes)
            unrun += [component for each in outcomes if (each.check.rule, each.status) == ("output", "skipped")]
            typer.secho(f"{kind} {component}", bold=True)
            alike: dict[tuple[str, str], list[str]] = {}
            for outcome in outcomes:
                alike.setdefault((outcome.status, outcome.reason), []).append(outcome.check.rule)
            for (status, reason), rules in alike.items():
                _say(f"{status.upper() if status == 'failed' else status}: {', '.join(rules)}", "  ")
                _say(reason, INDENT + "  ")
    typer.echo(f"\n{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    if unrun:
        _say(f"Never ran, so nothing is known of: {', '.join(unrun)}")
    raise typer.Exit(1 if counts["failed"] else 0)
