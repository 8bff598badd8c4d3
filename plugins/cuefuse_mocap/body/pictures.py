"""The section's two figures: cues drawn on a body, and accuracy against each setting."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from cuefuse.geometry import BODY, PARENTS, STANDARD
from cuefuse_mocap.body.catalogue import FEATURES, PART_OF, PARTS, TYPES, Cue

INK, SOFT, PALE, ACCENT = "#1b2430", "#55606e", "#cfd6de", "#d55e00"
# Okabe and Ito's colours, which the colour-blind can tell apart.
LINES = {"all": "#999999", "stat-95": "#0072b2", "stat-99": "#e69f00", "combined": "#009e73", "accuracy": INK}
# For print in grey.
MARKERS = {"all": "s", "stat-95": "^", "stat-99": "v", "combined": "D", "accuracy": "o"}
# Seen from the front, with the limbs spread to make room for labels: metres to the person's left, and up.
_SPREAD = {
    "elbow": (0.36, 0.24),
    "hand": (0.5, 0.03),
    "knee": (0.16, -0.42),
    "foot": (0.22, -0.83),
    "toe": (0.33, -0.9),
}
_PLACES = {joint: place[1:] for joint, place in zip(BODY, STANDARD, strict=True)} | {
    f"{side}_{joint}": np.array([sign * x, z])
    for side, sign in (("left", 1), ("right", -1))
    for joint, (x, z) in _SPREAD.items()
}
# On the same scale: the head, the distance from one figure to the next, and a line of text.
_HEAD_RADIUS, _PITCH, _LINE = 0.085, 1.5, 0.13


def bodies(features: Iterable[str], selected: pd.Series) -> Figure:
    """Draw the best features on a stick figure for each feature type, and a last figure shaded by body part.

    Args:
        features: Names of features, the best first. Each is marked with its rank.
        selected: By body part, the share of its features that are selected.
    """
    ranks: dict[Cue, list[str]] = {}
    for rank, feature in enumerate(features, start=1):
        ranks.setdefault(FEATURES[feature][0], []).append(str(rank))
    notes = max(sum(cue.type == kind and not cue.joints for cue in ranks) for kind in TYPES)
    bottom = -1.05 - _LINE * notes
    figure = Figure(figsize=(10.2, 1.36 * (1.0 - bottom)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-_PITCH / 2, 4.5 * _PITCH), ylim=(bottom, 1.0), aspect="equal")
    axes.set_axis_off()
    for number, kind in enumerate(TYPES):
        shift = np.array([number * _PITCH, 0])
        _body(axes, shift, kind.capitalize(), dict.fromkeys(PARTS, PALE))
        _marks(axes, shift, {cue: ", ".join(own) for cue, own in ranks.items() if cue.type == kind})
    shift = np.array([len(TYPES) * _PITCH, 0])
    shade = colormaps["Blues"]
    shades = {part: PALE if np.isnan(share) else shade(0.25 + 0.75 * share) for part, share in selected.items()}
    _body(axes, shift, "Share selected", shades)
    labels = {"head": (0.26, 0.66), "torso": (0.14, 0.2), "left_arm": (0.5, -0.1), "left_leg": (0.38, -0.5)}
    for part, share in selected.items():
        x, z = labels[part.replace("right", "left")]
        text = "–" if np.isnan(share) else f"{share:.0%}"
        _text(axes, shift + np.array([-x if "right" in part else x, z]), text, color=INK)
    return figure


def _body(axes: Any, shift: np.ndarray, title: str, colours: Mapping[str, Any]) -> None:
    bones = [(_PLACES[parent] + shift, _PLACES[joint] + shift) for joint, parent in PARENTS.items()]
    own = [colours[PART_OF[joint]] for joint in PARENTS]
    axes.add_collection(LineCollection(bones, colors=own, linewidths=5, capstyle="round", zorder=1), autolim=False)
    axes.add_artist(Circle(_PLACES["head"] + shift + (0, 0.03), _HEAD_RADIUS, color=colours["head"], zorder=1))
    _text(axes, shift + np.array([0, 0.92]), title, color=INK, size=10, weight="bold")
    for x, side in ((-0.45, "right"), (0.45, "left")):
        _text(axes, shift + np.array([x, -0.78]), side, color=SOFT, size=7)


def _marks(axes: Any, shift: np.ndarray, labels: Mapping[Cue, str]) -> None:
    """A dot on each joint, a line between a pair, and totals and averages in words beneath."""
    taken: list[np.ndarray] = []
    beneath = -1.04
    for cue, label in labels.items():
        if not cue.joints:
            _text(axes, shift + np.array([0, beneath]), f"{cue.subject.replace('_', ' ')}: {label}", color=ACCENT)
            beneath -= _LINE
            continue
        ends = np.array([_PLACES[joint] for joint in cue.joints]) + shift
        axes.plot(*ends.T, "o--" if cue.type == "symmetry" else "o-", color=ACCENT, markersize=5, linewidth=1)
        spot = ends.mean(axis=0) + np.array([0, 0.085 if (ends == ends[0]).all() else 0])
        while any(abs(spot[0] - x) < 0.3 and abs(spot[1] - z) < 0.9 * _LINE for x, z in taken):
            spot += 0.02 * (ends[0] - ends[-1] if (ends != ends[0]).any() else np.array([0, -1]))
        taken.append(spot)
        _text(axes, spot, label, color=INK, bbox={"boxstyle": "round,pad=0.12", "fc": "#ffffffe6", "ec": "none"})


def _text(axes: Any, spot: np.ndarray, text: str, size: float = 8, **style: Any) -> None:
    axes.text(*spot, text, ha="center", va="center", size=size, **style)


def curves(tables: Mapping[str, pd.DataFrame], chance: float) -> Figure:
    """Plot accuracy against the number of features, noise and window length, from the tables of `analyse`."""
    titles = {"feature_count": "Number of features", "noise": "Noise r", "window": "Window, in seconds"}
    shown = {name: tables[name] for name in titles if name in tables}
    figure = Figure(figsize=(3.4 * len(shown), 2.7))
    figure.subplots_adjust(left=0.06, right=0.99, bottom=0.17, top=0.97, wspace=0.08)
    panels = figure.subplots(1, len(shown), sharey=True)
    panels[0].set_ylabel("Balanced accuracy", size=9)
    for axes, (name, table) in zip(panels, shown.items(), strict=True):
        x = table.index.to_numpy(dtype=float)
        ticks = {value: f"{value:g}" for value in x}
        if name == "feature_count":
            ticks = {np.log(count): f"{count:g}" for count in (1, 3, 10, 25, 100, x[-1]) if count <= x[-1]}
            x = np.log(x)
        elif name == "window":
            x = np.arange(len(x))
            ticks = dict(enumerate(ticks.values())) | {len(x) - 1: "whole"}
        axes.axhline(chance, color=SOFT, linewidth=0.8, linestyle=":")
        for column in table:
            axes.plot(
                x, table[column], marker=MARKERS[column], color=LINES[column], markersize=4, linewidth=1.4, label=column
            )
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set_xlabel(titles[name], size=9)
        axes.tick_params(labelsize=8, color=SOFT)
        axes.spines[["top", "right"]].set_visible(False)
    handles = panels[-1].get_lines()[1:]
    figure.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 0.96), ncols=4, fontsize=8, frameon=False)
    return figure
