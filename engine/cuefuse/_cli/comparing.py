"""The command that sets two evaluations side by side."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import cuefuse
from cuefuse._cli.options import JsonOption

TITLES = {"auc": "AUC", "accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}
TITLES |= {"correlation": "correlation", "ccc": "CCC", "mae": "MAE"}


def compare(
    first: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of one evaluation's results.")],
    second: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of another, on the same recordings.")],
    lane: Annotated[
        list[str] | None, typer.Option(help="Compare this lane of both runs. Give it twice to name a lane of each.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two evaluations: the second's figures minus the first's, with 95% intervals."""
    from cuefuse._cli import display

    found = cuefuse.compare(first, second, lane or ())
    if as_json:
        typer.echo(json.dumps(asdict(found), indent=2))
        return
    rows = []
    for row in found.to_frame().dropna(subset="difference").astype({"low": float}).itertuples():
        interval = "-" if math.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}"
        figures = f"{row.first:.3f}", f"{row.second:.3f}", f"{row.difference:+.3f}"
        rows.append([row.lane, TITLES[row.figure], str(row.n), *figures, interval])
    display.table(["lane", "figure", "n", "first", "second", "difference", "95% interval"], rows, range(2, 7))
    display.say(found.summary, *(f"Warning: {warning}" for warning in found.warnings))
