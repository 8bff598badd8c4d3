"""What the commands print."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from cuefuse.errors import CuefuseError, listing
from cuefuse.execution import Progress
from cuefuse.plugins.registry import HOOKS, Registry
from cuefuse.prediction import Prediction

MOST_REASONS = 10


def _console() -> Console:
    # Users' text is never markup. A pipe has no width, so nothing is folded or cut there.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 1000)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Iterable[int] = ()) -> None:
    table, right = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), set(numbers)
    for column, heading in enumerate(headings):
        table.add_column(heading, justify="right" if column in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    _console().print(table, "")


def _say(*lines: str) -> None:
    for line in lines:
        _console().print(line)


@contextmanager
def progress() -> Iterator[Progress | None]:
    """A callback that draws a bar per stage, where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    import rich.progress

    stages: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=Console(stderr=True), transient=True) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            (bars.update if done else bars.reset)(stages[stage], completed=done, total=total)

        yield update


def figures(metrics: Mapping[str, Any]) -> None:
    def row(name: str, found: Mapping[str, Any]) -> list[str]:
        ends = found["intervals"]["auc"]
        interval = f"{ends[0]:.2f} to {ends[1]:.2f}" if ends else "-"
        return [name, str(found["n"]), _number(found["accuracy"]), _number(found["auc"]), interval]

    if "fused" in metrics:
        marks = [mark.upper() + ": " for mark in ("synthetic", "leaking") if metrics[mark]]
        _say(f"{''.join(marks)}{metrics['recordings']} recordings of {metrics['subjects']} subjects, "
             f"{metrics['design']['description']}", "")  # fmt: skip
        rows = [row(*lane) for lane in (*metrics["modalities"].items(), ("fused", metrics["fused"]))]
        rows += [row(f"fused, {other['title']}", other["fused"]) for other in metrics.get("comparisons", {}).values()]
        _table(["lane", "n", "accuracy", "AUC", "95% interval"], rows, range(1, 5))
    _say(*metrics.get("summary", []), *(f"Warning: {warning}" for warning in metrics["warnings"]))


def absences(absent: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Faults come first, so that a damaged file is not lost among recordings that merely lack the lane."""
    for lane, entries in absent.items():
        reasons: dict[str, list[str]] = {}
        for entry in sorted(entries, key=lambda entry: not entry["failed"]):
            reasons.setdefault(entry["reason"], []).append(entry["id"])
        for reason, ids in list(reasons.items())[:MOST_REASONS]:
            _say(f"{lane} is absent for {listing(ids, 3)}: {reason}")
        if rest := sum(map(len, list(reasons.values())[MOST_REASONS:])):
            _say(f"{lane} is absent for {rest} more, for other reasons")


def predictions(found: Sequence[Prediction], model: Mapping[str, Any], written: Path | None) -> None:
    if len(found) == 1 and not written:
        _prediction(found[0])
    else:
        if written:
            _say(
                f"Wrote {len(found)} predictions to {written}; {sum(bool(p.decision) for p in found)} have a decision."
            )
        else:
            rows = (
                [str(p.id), p.best or "-", _number(p.probabilities.get(p.best or "")), p.decision or "none"]
                for p in found
            )
            _table(["id", "best", "probability", "decision"], rows, [2])
        for lane in found[0].modalities:
            results = ((p.id or "the recording", p.modalities[lane]) for p in found)
            absences({lane: [{"id": name, "reason": r.absent, "failed": r.failed} for name, r in results if r.absent]})
    if model.get("synthetic"):
        _say("The model was trained on synthetic data.")
    if "fused" in model:
        split = "On a leaking split" if model["leaking"] else f"On unseen {model['design']['unseen']}"
        accuracy, auc = (_number(model["fused"][name]) for name in ("accuracy", "auc"))
        _say(f"{split}, this model scored accuracy {accuracy} and AUC {auc}.")


def _prediction(prediction: Prediction) -> None:
    best = prediction.best
    if best:
        rows = [
            [lane, _number(result.calibrated[best]), f"{result.contribution:+.2f}"]
            for lane, result in prediction.modalities.items()
            if result.calibrated
        ]
        rows.append(["fused", _number(prediction.probabilities[best]), ""])
        _table(["lane", f"calibrated probability of {best}", "contribution"], rows, [1, 2])
    _say(*(f"{lane} is absent: {result.absent}" for lane, result in prediction.modalities.items() if result.absent))
    _say(f"Decision: {prediction.decision}" if prediction.decision else f"No decision: {prediction.reason}.")


def components(registry: Registry, load: bool) -> None:
    rows, problems = [], registry.failures().splitlines()[1:]
    for kind in HOOKS:
        for component in registry.all(kind):
            rows.append([kind, component.name, component.plugin, component.version])
            try:
                (component.load if load else component.find)()
                registry.get(kind, component.name)
            except CuefuseError as error:
                problems.append(str(error))
    _table(["kind", "name", "plugin", "version"], rows)
    _say(*dict.fromkeys(problems))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
