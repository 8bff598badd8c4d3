"""The section's two figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which the colour-blind can tell apart. With the shapes, they serve 56 classes.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#1b2430")
SHAPES = "os^DvPX*"


def frequencies(found: pd.DataFrame, judged: pd.DataFrame, fewest: int) -> Figure:
    """A bar chart of how often each class (rows) shows each gesture (columns), with Wilson's 95% intervals.

    Args:
        found: The recordings that show the gesture.
        judged: Those in which it could be judged.
        fewest: With fewer of those than this, a note takes the bar's place.
    """
    from scipy.stats import binomtest

    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(found)
    for (row, column), total in np.ndenumerate(judged.to_numpy()):
        place, colour = column + (row + 0.5) * width - 0.4, COLOURS[row % len(COLOURS)]
        if total < fewest:
            note = f"only {total} judged" if total else "none judged"
            axes.text(place, 2, note, rotation=90, ha="center", va="bottom", fontsize=7, color=colour)
            continue
        share = binomtest(int(found.to_numpy()[row, column]), int(total))
        low, high = share.proportion_ci(method="wilson")
        axes.bar(place, 100 * share.statistic, width, color=colour)
        axes.vlines(place, 100 * low, 100 * high, color="#444444", linewidth=0.8)
    names = ["\n".join(name.rsplit(" ", 1)) for name in found]
    axes.set_xticks(range(len(names)), names, parse_math=False)
    axes.set(ylabel="Recordings, %", xlim=(-0.5, len(names) - 0.5), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    _legend(figure, found.index, "s")
    return figure


def components(groups: Mapping[str, pd.DataFrame], labels: pd.Series, hollow: Mapping[str, pd.Index]) -> Figure:
    """Scatter plots of the first two principal components, one for each group of features.

    Args:
        groups: By title, a table with a row for each recording id and a column for each feature.
        labels: The class of each recording id.
        hollow: By title, the ids to draw hollow.
    """
    figure = Figure(figsize=(max(2.6 * len(groups), 4), 3.3), layout="constrained")
    classes = pd.Index(sorted(set(labels)))
    for axes, (title, group) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
        scores, shares = principal_components(group)
        numbers = classes.get_indexer(labels[group.index])
        seen = group.index.isin(hollow.get(title, []))
        for number in np.unique(numbers):
            colour, shape = COLOURS[number % len(COLOURS)], SHAPES[number % len(SHAPES)]
            own = numbers == number
            fills = np.where(seen[own], "#ffffff00", f"{colour}b0").tolist()
            axes.scatter(*scores[own].T, s=24, marker=shape, edgecolors=colour, facecolors=fills, linewidths=0.8)
        axes.set_title(f"{title} ({group.shape[1]})", fontsize=11)
        axes.set(xlabel=f"First, {shares[0]:.0%}", ylabel=f"Second, {shares[1]:.0%}", xticks=[], yticks=[])
    _legend(figure, classes, SHAPES)
    return figure


def principal_components(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The first two principal components of the standardised features, with NaN taken as the mean.

    Returns:
        The scores, shape (recordings, 2), and each component's share of the variance, shape (2,).
    """
    varying = features.loc[:, features.max() > features.min()]
    standard = ((varying - varying.mean()) / varying.std()).fillna(0).to_numpy()
    # A column of zeros gives a single feature its second component.
    vectors, sizes, _ = np.linalg.svd(np.pad(standard, ((0, 0), (0, 1))), full_matrices=False)
    return (vectors * sizes)[:, :2], (sizes**2 / np.sum(sizes**2))[:2]


def _legend(figure: Figure, classes: pd.Index, shapes: str) -> None:
    marks = [
        Line2D([], [], linestyle="", marker=shapes[number % len(shapes)], color=COLOURS[number % len(COLOURS)])
        for number in range(len(classes))
    ]
    columns = min(len(classes), int(figure.get_figwidth() / 1.2))
    legend = figure.legend(marks, classes, loc="outside lower center", ncols=columns, frameon=False, handletextpad=0)
    for text in legend.get_texts():
        text.set_parse_math(False)
