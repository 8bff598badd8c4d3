"""The report's charts, drawn for print. No series is told from another by its colour alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cuefuse._evaluation.verdict import digits
from cuefuse._report import curves, formats
from cuefuse._report.listings import SIGNIFICANCE
from cuefuse._report.publishing import tables
from cuefuse._report.publishing.drawing import MAX_HEIGHT, ONE_COLUMN, SMALL, TWO_COLUMNS
from cuefuse._report.publishing.items import Chart, lane_title, slug

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

# Okabe and Ito's colours, which the colour-blind can tell apart, each with a dash of its own for print in grey.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#888888"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ((5, 1.5), (1, 1), (5, 1.5, 1, 1.5), (2.5, 2.5), (9, 2), (4, 1, 1, 1, 1, 1))
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.5, "zorder": 1}
# Inches: the height of a plot with its axis, of a line of lettering, and the width of a letter.
PLOT_HEIGHT, LINE, LETTER = 2.7, 0.15, 0.06
# The letters of a name that fit beside a plot of one column, beside a confusion matrix, and beside a plot of two.
SHORT_NAME, CLASS_NAME, LONG_NAME = 24, 48, 76
# Rows of a plot of intervals: as many as fit a page.
MAX_ROWS = 45
# Classes up to which a confusion matrix fits one column, has room for its counts, and has room for every name.
MAX_NARROW, MAX_COUNTED, MAX_NAMED = 7, 30, 50
# Inches: what its titles and colour bar take of the width, and the side of a cell in one column and at most.
FRAME, MIN_CELL, MAX_CELL = 1.0, 0.25, 1.0


def charts(evaluation: "Results", values: Mapping[str, Any]) -> Iterator[Chart]:
    """Every chart that applies to the study. `values` are its `chart_values`."""
    metrics = evaluation.metrics
    if values["scatter"]:
        yield _scatter(metrics, values["scatter"])
    if values["fused_roc"]:
        yield _roc(metrics, values)
    if values["bins"]:
        yield from (_calibration(metrics, values), _confusion(metrics, values), _risk(metrics, values))
    yield from _rivals(evaluation)
    if metrics["permutation"] and metrics["permutation"]["fused"]["auc"] is not None:
        yield _shuffles(metrics["permutation"])
    yield _measured(evaluation)
    yield from _cues(evaluation)
    yield from _reliance(evaluation)


def _plot(width: float = ONE_COLUMN, height: float = PLOT_HEIGHT, **settings: Any) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, min(height, MAX_HEIGHT)), layout="constrained")
    return figure, figure.add_subplot(**settings)


def _scatter(metrics: Mapping[str, Any], found: curves.Scatter) -> Chart:
    figure, axes = _plot(height=PLOT_HEIGHT + 0.3, xlabel="True rating", ylabel="Predicted rating")
    ends = found.ticks[0], found.ticks[-1]
    axes.plot(ends, ends, **GUIDE)
    axes.axhline(metrics["rating"]["mean"], dashes=DASHES[0], **GUIDE)
    axes.scatter(found.truth, found.predicted, 8, color=BLUE, alpha=0.5, linewidths=0)
    axes.set(xticks=found.ticks, yticks=found.ticks)
    caption = "Predicted against true ratings. The diagonal is a perfect answer, and the dashed line is the mean."
    if metrics["design"]["repeats"] > 1:
        caption += " These are of the first repeat."
    if len(found.truth) < metrics["fused"]["n"]:
        caption += f" A random {len(found.truth):,} recordings are drawn."
    return Chart("ratings", caption, figure)


def _roc(metrics: Mapping[str, Any], values: Mapping[str, Any]) -> Chart:
    show = partial(formats.figure, digits=digits(metrics["fused"]["intervals"]["auc"]))
    lanes = values["lane_rocs"]
    names = [f"fused ({show(metrics['fused']['auc'])})"]
    for name in lanes:
        title = formats.short(lane_title(name, metrics), SHORT_NAME + len(" (reference)"))
        names.append(f"{title} ({show(metrics['modalities'][name]['auc'])})")
    columns = 2 if max(map(len, names)) < SHORT_NAME - 4 else 1
    height = PLOT_HEIGHT + LINE * (np.ceil(len(names) / columns) + 2)
    figure, axes = _plot(height=height, xlabel="False positive rate", ylabel="True positive rate")
    axes.plot([0, 1], [0, 1], **GUIDE)
    lines = axes.plot(*values["fused_roc"], color="black", linewidth=1.5, zorder=3)
    for curve, colour, dashes in zip(lanes.values(), COLOURS, DASHES, strict=False):
        lines += axes.plot(*curve, color=colour, dashes=dashes)
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    figure.legend(lines, names, loc="outside lower center", ncols=columns, handlelength=3.2)
    what = f"for “{values['positive']}”" if len(metrics["classes"]) == 2 else "of each class against the rest, averaged"
    caption = f"ROC curves {what}, with their AUC in parentheses. The diagonal is chance."
    if values["undrawn"]:
        caption += f" Only the best {len(lanes)} lanes are drawn."
    return Chart("roc", caption, figure)


def _calibration(metrics: Mapping[str, Any], values: Mapping[str, Any]) -> Chart:
    low, high, confidence, accuracy, counts = np.transpose(values["bins"])
    left = 0.5 if len(metrics["classes"]) == 2 else 0
    figure = Figure(figsize=(ONE_COLUMN, PLOT_HEIGHT + 0.6), layout="constrained")
    axes, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    axes.plot([left, 1], [left, 1], **GUIDE)
    axes.plot(confidence, accuracy, "o-", color=BLUE, markersize=3.5, clip_on=False)
    axes.set(ylabel="Share correct", xlim=(left, 1), ylim=(0, 1.01))
    below.bar((low + high) / 2, counts, 0.9 * (high - low), color=GREY)
    below.set(xlabel="Probability of the predicted class", ylabel="Recordings")
    below.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    figure.align_ylabels()
    caption = "Calibration of the fused probabilities. On the diagonal they come true as often as they say."
    if not metrics["design"]["calibrated"]:
        caption += " They were not calibrated."
    return Chart("calibration", caption, figure)


def _confusion(metrics: Mapping[str, Any], values: Mapping[str, Any]) -> Chart:
    counts = np.array(values["confusion"])
    size = len(counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    names = [formats.short(name, CLASS_NAME) for name in metrics["classes"]]
    margin = LETTER * max(map(len, names))
    narrow = size <= MAX_NARROW and margin + FRAME + size * MIN_CELL <= ONE_COLUMN
    width = ONE_COLUMN if narrow else TWO_COLUMNS
    side = min(width - margin - FRAME, size * MAX_CELL)
    upright = margin + LETTER > side / size
    figure, axes = _plot(width, side + 0.45 + (margin if upright else LINE), xlabel="Predicted", ylabel="True")
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, rasterized=size > MAX_NAMED)
    step = math.ceil(size / MAX_NAMED)
    axes.set_xticks(range(0, size, step), names[::step], rotation=90 if upright else 0)
    axes.set_yticks(range(0, size, step), names[::step])
    axes.set(ylim=(size - 0.5, -0.5), box_aspect=1)
    axes.spines[:].set_visible(True)
    bar = figure.colorbar(mesh, fraction=0.12 / side, pad=0.08 / side, aspect=side / 0.12, format=PercentFormatter(1))
    bar.set_label("Share of the true class")
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
    texts = {(row, column): formats.count(count) for (row, column), count in np.ndenumerate(counts)}
    if size <= MAX_COUNTED and LETTER * max(map(len, texts.values())) < side / size:
        for (row, column), text in texts.items():
            if counts[row, column] or size <= MAX_NARROW:
                colour = "white" if shares[row, column] > 0.6 else "black"
                axes.text(column, row, text, ha="center", va="center", size=SMALL, color=colour)
    repeated = " per repeat" if metrics["design"]["repeats"] > 1 else ""
    return Chart("confusion", f"Recordings{repeated} by true and most probable class, decided or not.", figure)


def _risk(metrics: Mapping[str, Any], values: Mapping[str, Any]) -> Chart:
    design, fusion, fused = metrics["design"], metrics["config"]["fusion"], metrics["fused"]
    figure, axes = _plot(xlabel="Share of recordings taken, most confident first", ylabel="Error rate")
    axes.plot(*values["risk"], color="black", linewidth=1.5, clip_on=False)
    caption = "Risk against coverage of the fused answers."
    if design["calibrated"] and fusion["calibrate"] and design["decides"]:
        axes.axhline(1 - fusion["min_accuracy"], **GUIDE)
        caption += f" The horizontal line is the error rate allowed for decisions, {1 - fusion['min_accuracy']:.0%}."
    for _, _, share in values["thresholds"]:
        axes.axvline(share, color=ORANGE, dashes=DASHES[0], linewidth=0.7)
    if values["thresholds"]:
        levels = [f"{level:.2f} in {formats.counted(folds, 'fold')}" for level, folds, _ in values["thresholds"]]
        caption += f" Dashed lines are the thresholds chosen in training: {', '.join(levels)}."
    if fused["decided"]:
        axes.plot(fused["decided"], 1 - fused["accuracy_when_decided"], "o", color=BLUE, clip_on=False)
        caption += " The dot is the decisions that were made."
    axes.set(xlim=(0, 1), ylim=(0, min(max(1.15 * axes.get_ylim()[1], 0.1), 1)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return Chart("risk", caption, figure)


def _shuffles(test: Mapping[str, Any]) -> Chart:
    counts = curves.histogram(test["fused"]["shuffled_auc"])
    figure, axes = _plot(height=0.8 * PLOT_HEIGHT, xlabel="Fused AUC", ylabel="Shuffles", xlim=(0, 1.01))
    axes.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color=GREY)
    axes.axvline(test["fused"]["auc"], color="black", linewidth=1.5)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    shuffles = formats.counted(test["permutations"], "shuffle")
    caption = f"The fused AUC under {shuffles} of the labels (bars), and with the true labels (line)."
    return Chart("permutation", caption, figure)


def _named_rows(names: list[str], title: str) -> tuple[Figure, Axes]:
    """An empty plot with a row for each name, from the top down, and `title` under it."""
    names = [formats.short(name, LONG_NAME) for name in names]
    width = ONE_COLUMN if max(map(len, names)) <= SHORT_NAME else TWO_COLUMNS
    figure, axes = _plot(width, 0.6 + LINE * max(len(names), 2), xlabel=title)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes


def _intervals(rows: Sequence[Mapping[str, Any]], names: list[str], key: str, filled: list[bool], title: str) -> Figure:
    """Each row's `key` as a dot, on a line from its `_low` to its `_high`."""
    rows = rows[:MAX_ROWS]
    figure, axes = _named_rows(names[:MAX_ROWS], title)
    value, low, high = (np.array([row[key + end] for row in rows], dtype=float) for end in ("", "_low", "_high"))
    places = np.arange(len(rows))
    axes.axvline(0, **GUIDE)
    axes.hlines(places, low, high, color=BLUE)
    faces = [BLUE if own else "white" for own in filled[:MAX_ROWS]]
    axes.scatter(value, places, 16, facecolors=faces, edgecolors=BLUE, zorder=3, clip_on=False)
    return figure


def _rivals(evaluation: "Results") -> Iterator[Chart]:
    key = "auc_minus_best_lane"
    for table in tables.rivals(evaluation):
        rows = [row for row in table.rows if row[key] is not None]
        if rows:
            names = [row[table.columns[0].key] for row in rows]
            clear = [(row[f"{key}_low"] or 0) * (row[f"{key}_high"] or 0) > 0 for row in rows]
            caption = (
                f"The AUC of {'fusion rules' if table.name == 'rules' else 'combinations of lanes'} minus that of the "
                f"best lane, “{evaluation.metrics['best_lane']}”, with 95% intervals. A dot is filled where its "
                f"interval excludes zero.{formats.first_of(MAX_ROWS, len(rows), 'rows')}"
            )
            yield Chart(table.name, caption, _intervals(rows, names, key, clear, "AUC minus best lane"))


def _measured(evaluation: "Results") -> Chart:
    rows = next(tables.measured(evaluation)).rows
    if len(rows) > MAX_ROWS:
        rows = [row for row in rows if row["class"] == "all"]
    names = [f"{row['lane']}: {row['class']}" for row in rows]
    figure = _intervals(rows, names, "median", [True] * len(rows), "Share measured")
    axes = figure.axes[0]
    axes.barh(range(len(rows[:MAX_ROWS])), [row["share"] for row in rows[:MAX_ROWS]], 0.7, color="#dddddd", zorder=0)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    caption = "The share of a recording that each lane measured: the mean (bars), median (dots) and quartiles (lines)."
    return Chart("measured", caption + formats.first_of(MAX_ROWS, len(rows), "rows"), figure, split=False)


def _cues(evaluation: "Results") -> Iterator[Chart]:
    table = next(tables.cues(evaluation))
    binary = len(evaluation.metrics["classes"]) == 2
    for number, lane in enumerate(evaluation.lanes, start=1):
        rows = [row for row in table.rows if row["lane"] == lane and row["effect"] is not None]
        if rows:
            names = [row["feature"] if binary else f"{row['feature']}: {row['class']}" for row in rows]
            clear = [row["p_corrected"] <= SIGNIFICANCE for row in rows]
            caption = f"The lane “{lane}”. {table.caption} A dot is filled where that is {SIGNIFICANCE} or less."
            figure = _intervals(rows, names, "effect", clear, "Hedges' g")
            yield Chart(f"cues{number}-{slug(lane)}", caption, figure, split=False)


def _reliance(evaluation: "Results") -> Iterator[Chart]:
    table = next(tables.reliance(evaluation))
    for number, lane in enumerate(evaluation.lanes, start=1):
        rows = [row for row in table.rows if row["lane"] == lane]
        if rows:
            figure, axes = _named_rows([row["feature"] for row in rows], "Reliance, in log-odds")
            faces = [BLUE if row["stable"] else "white" for row in rows]
            axes.barh(range(len(rows)), [row["importance"] for row in rows], 0.7, color=faces, edgecolor=BLUE)
            caption = f"The lane “{lane}”. {table.caption} The bars of stable features are filled."
            yield Chart(f"reliance{number}-{slug(lane)}", caption, figure)
