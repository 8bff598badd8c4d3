"""The command that prints the config's JSON Schema."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of a study's config, for editors and validators."""
    from cuefuse._study.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
