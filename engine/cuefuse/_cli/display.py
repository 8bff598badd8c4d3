"""What the commands print."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from cuefuse import _notebook as notebook
from cuefuse._cli.progress_lines import ProgressLines
from cuefuse._execution import Progress
from cuefuse._model.prediction import Prediction
from cuefuse.errors import listing

if TYPE_CHECKING:
    from cuefuse._engine import Engine

# Distinct reasons that are printed for a lane or a timeline, so that the output fits a screen.
MAX_REASONS = 10


def _console() -> Console:
    # Users' text is never markup. A pipe has no width, so nothing is folded or cut there.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 1000)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Iterable[int] = ()) -> None:
    """Print a table. `numbers` are the indices of the columns to align to the right."""
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    right = set(numbers)
    for column, heading in enumerate(headings):
        drawn.add_column(heading, justify="right" if column in right else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*row)
    _console().print(drawn, "")


def say(*lines: str) -> None:
    """Print each line as plain text."""
    for line in lines:
        _console().print(line)


@contextmanager
def progress() -> Iterator[Progress]:
    """A callback that draws a bar per stage where standard error is a terminal, and else writes plain lines there."""
    if not sys.stderr.isatty():
        with ProgressLines(sys.stderr).running() as lines:
            yield lines
        return
    import rich.progress

    stages: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=Console(stderr=True), transient=True) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            if done:
                bars.update(stages[stage], completed=done, total=total)
            else:
                bars.reset(stages[stage], completed=done, total=total)

        yield update


def figures(metrics: Mapping[str, Any]) -> None:
    """Print the table of figures, the searches' choices, the findings and the warnings of an evaluation or a model."""
    titles = notebook.figure_titles(metrics)

    def row(name: str, found: Mapping[str, Any]) -> list[str]:
        ends = found["intervals"][list(titles)[-1]]
        interval = f"{ends[0]:.2f} to {ends[1]:.2f}" if ends else "-"
        return [name, str(found["n"]), *(number(found[key]) for key in titles), interval]

    if "fused" in metrics:
        marks = "".join(f"{mark.upper()}: " for mark in notebook.marks(metrics))
        say(marks + notebook.design(metrics), "")
        rows = [row(*named) for named in notebook.figure_rows(metrics)]
        table(["lane", "n", *titles.values(), "95% interval"], rows, range(1, len(titles) + 3))
    for lane, tried in metrics.get("search", {}).items():
        most = max(tried, key=lambda candidate: candidate["chosen"])
        folds = f"{most['chosen']} of {sum(candidate['chosen'] for candidate in tried)} folds"
        kept = f"; the model has {_settings(metrics['chosen'][lane])}" if "chosen" in metrics else ""
        say(f"Search in {lane}: {folds} chose {_settings(most['settings'])}{kept}.")
    own = [metrics["decisions"]["summary"]] if "decisions" in metrics else []
    say(*metrics.get("summary", []), *own, *notebook.warnings(metrics))


def absences(absent: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Print why each lane is absent for some recordings.

    Faults come first, so that a damaged file is not lost among recordings that merely lack the lane.

    Args:
        absent: By lane, an entry for each such recording, with its `id`, the `reason`, and whether reading `failed`.
    """
    for lane, entries in absent.items():
        reasons: dict[str, list[str]] = {}
        for entry in sorted(entries, key=lambda entry: not entry["failed"]):
            reasons.setdefault(entry["reason"], []).append(entry["id"])
        for reason, ids in list(reasons.items())[:MAX_REASONS]:
            say(f"{lane} is absent for {listing(ids, 3)}: {reason}")
        rest = sum(len(ids) for ids in list(reasons.values())[MAX_REASONS:])
        if rest:
            say(f"{lane} is absent for {rest} more, for other reasons")


def predictions(found: Sequence[Prediction], written: Path | None) -> None:
    """Print one prediction lane by lane, or several as a table. If they were `written` to a file, only count them."""
    if len(found) == 1 and not written:
        _prediction(found[0])
        if found[0].note:
            say(found[0].note)
    else:
        _many(found, written, ["id"], [[str(p.id)] for p in found], [p.id or "the recording" for p in found])
        _reasons(found, "recordings")


def timeline(found: Sequence[Prediction], written: Path | None) -> None:
    """Print the predictions for windows of time, and why some have no decision. `written` is as for `predictions`."""
    headings = ["start", "stop"] if found[0].id is None else ["id", "start", "stop"]
    rows = [[str(p.id), number(p.start), number(p.stop)][-len(headings) :] for p in found]
    names = [" ".join([*row[:-2], f"{row[-2]} to {row[-1]} s"]) for row in rows]
    _many(found, written, headings, rows, names)
    _reasons(found, "windows")


def _reasons(found: Sequence[Prediction], unit: str) -> None:
    reasons = Counter(p.reason for p in found if p.reason)
    for reason, count in reasons.most_common(MAX_REASONS):
        say(f"No decision in {count} of {len(found)} {unit}: {reason}.")


def _many(
    found: Sequence[Prediction], written: Path | None, headings: list[str], cells: list[list[str]], names: list[str]
) -> None:
    """Print several predictions. `cells` tell them apart in the table, and `names` in a sentence."""
    if any(p.rating is not None for p in found):
        headings = [*headings, "rating"]
        cells = [[*first, number(p.rating)] for first, p in zip(cells, found, strict=True)]
    if written:
        say(f"Wrote {len(found)} predictions to {written}; {sum(bool(p.decision) for p in found)} have a decision.")
    else:
        rows = (
            [*first, p.best or "-", number(p.probabilities.get(p.best or "")), p.decision or "none"]
            for first, p in zip(cells, found, strict=True)
        )
        columns = [*headings, "best", "probability", "decision"]
        numbers = [at for at, name in enumerate(columns) if name in ("start", "stop", "rating", "probability")]
        table(columns, rows, numbers)
    for lane in found[0].modalities:
        results = zip(names, (p.modalities[lane] for p in found), strict=True)
        absences({lane: [{"id": name, "reason": r.absent, "failed": r.failed} for name, r in results if r.absent]})
    for note in dict.fromkeys(p.note for p in found if p.note):
        say(f"{listing([name for name, p in zip(names, found, strict=True) if p.note == note], 5)}: {note}")


def model(engine: "Engine") -> None:
    """Print what a reader of predictions should know of the model."""
    metrics = engine.figures
    if lengths := engine.describe()["trained_on"]:
        say(f"The model was trained on {lengths}.")
    if metrics.get("synthetic"):
        say("The model was trained on synthetic data.")
    if "fused" in metrics:
        split = "On a leaking split" if metrics["leaking"] else f"On unseen {metrics['design']['unseen']}"
        *first, last = (
            f"{title} {number(metrics['fused'][key])}" for key, title in notebook.figure_titles(metrics).items()
        )
        say(f"{split}, this model scored {', '.join(first)} and {last}.")


def _prediction(prediction: Prediction) -> None:
    best = prediction.best
    if best:
        rows = [
            [lane, number(result.calibrated[best]), f"{result.contribution:+.2f}"]
            for lane, result in prediction.modalities.items()
            if result.calibrated
        ]
        rows.append(["fused", number(prediction.probabilities[best]), ""])
        table(["lane", f"calibrated probability of {best}", "contribution"], rows, [1, 2])
    say(*(f"{lane} is absent: {result.absent}" for lane, result in prediction.modalities.items() if result.absent))
    if prediction.rating is not None:
        say(f"Rating: {prediction.rating:.4g}")
    elif best:
        say(f"Most probable: {best} ({number(prediction.probabilities[best])})")
    say(f"Decision: {prediction.decision}" if prediction.decision else f"No decision: {prediction.reason}.")


def _settings(chosen: Mapping[str, Any]) -> str:
    from cuefuse._report.methods import assignments

    return assignments(dict(chosen))


def number(value: float | None) -> str:
    """A figure to two decimals, or a dash for None."""
    return "-" if value is None else f"{value:.2f}"
