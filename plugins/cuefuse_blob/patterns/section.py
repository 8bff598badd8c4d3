"""The states as a section of the report."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cuefuse.features import Features
from cuefuse.sections import STATE_COLOURS, LaneView, Section
from cuefuse_blob.patterns.clips import SPEEDS, STILL
from cuefuse_blob.patterns.states import STATES, States, describe

# Timelines in the picture, and characters in the name of each: as many as stay legible.
MAX_TIMELINES, MAX_NAME = 24, 40
# Points in time at which a timeline is drawn: about the picture's width in pixels.
RESOLUTION = 1500
# The series of a larger study are not all loaded: this many describe it as well.
MAX_RECORDINGS = 2000


def section(view: LaneView, clip: float | None) -> Section | None:
    """Fit the states on a lane's recordings, without their labels, and describe them.

    Args:
        view: The evaluated lane.
        clip: The classifier's option: seconds of a clip, or None for the default.

    Returns:
        None if no recording has a clip.
    """
    present = view.recordings.query("present")
    ids = present.sample(min(len(present), MAX_RECORDINGS), random_state=np.random.default_rng(view.seed)).index
    tables = _tables(view, ids)
    series = [Features(frames=t.to_numpy(), columns=list(t), times=_clock(t)) for t in tables.values()]
    if not series:
        return None
    states, clips = States.of(series, clip, view.seed)
    timelines = {name: own for name, own in zip(tables, states.timelines(clips, len(series)), strict=True) if own}
    if not timelines:
        return None
    labels = view.recordings["label"].loc[list(timelines)]
    cutter = states.cutter
    time = pd.DataFrame([describe(own)["states"] for own in timelines.values()], labels.index).groupby(labels)
    table = (100 * time.mean()).round().rename(columns=lambda name: f"{name.capitalize()} %")
    table.insert(0, "Recordings", time.size())
    length = f"clips of {cutter.seconds:.3g} s" if cutter.seconds else "single rows"
    which = "all" if len(ids) == len(present) else "a random"
    # Each class in turn, so that all are among those shown.
    shown = labels.iloc[np.argsort(labels.groupby(labels).cumcount().to_numpy(), kind="stable")[:MAX_TIMELINES]]
    shown = shown.sort_values(kind="stable")
    how_many = f"the first {len(shown)}" if len(shown) < len(labels) else len(shown)
    items: list[Any] = [
        f"Three states and {len(states.hmm.patterns.share)} motion patterns, fitted on {length} of {which} "
        f"{len(timelines)} recordings without their labels. This describes the study and is not a held-out result: "
        "each fold fitted its own. The names only rank the states by their motion, and say nothing of what anyone felt."
    ]
    if cutter.blobs:
        items += ["Typical speeds in each state, in head sizes a second.", _speeds(states)]
    items += [
        "The share of time in each state, averaged over each class's recordings.",
        table.rename_axis("Class"),
        f"Timelines of {how_many} recordings, by class. White is time in which nothing was measured.",
        _picture({f"{name} ({label})": timelines[name] for name, label in shown.items()}, bool(cutter.seconds)),
    ]
    return Section(f"Motion states: the lane “{view.name}”", items)


def _tables(view: LaneView, ids: pd.Index) -> dict[str, pd.DataFrame]:
    """The series that the classifier sees: those of blobs, or else all side by side."""
    names = [choice["name"] for choice in view.options["features"]]
    parts = []
    for number, name in enumerate(names):
        earlier = names[:number].count(name)  # An extractor's second use in a lane is called `name#2`.
        part = view.series(f"{name}#{earlier + 1}" if earlier else name, ids)
        if part:
            parts.append(part)
    if not parts:
        return {}
    blob_parts = [part for part in parts if set(SPEEDS) <= set(next(iter(part.values())))]
    parts = blob_parts[:1] or parts
    return {name: pd.concat([part[name] for part in parts], axis=1) for name in parts[0]}


def _clock(table: pd.DataFrame) -> np.ndarray | None:
    return None if isinstance(table.index, pd.RangeIndex) else table.index.to_numpy()


def _speeds(states: States) -> pd.DataFrame:
    """Each state's typical speed of the head and hands, in head sizes a second."""
    cutter, hmm = states.cutter, states.hmm
    moving = slice(cutter.moving)
    logs = hmm.emissions @ hmm.patterns.mean * cutter.deviation[moving] + cutter.mean[moving]
    names = [name.removesuffix("_speed").replace("_", " ").capitalize() for name in cutter.columns[moving]]
    return pd.DataFrame(np.maximum(np.exp(logs) - STILL, 0).round(2), pd.Index(STATES, name="State"), names)


def _picture(timelines: dict[str, list[dict[str, Any]]], clocked: bool) -> Figure:
    """A coloured strip for each timeline. `clocked` says whether time is in seconds, rather than rows."""
    begins = min(own[0]["start"] for own in timelines.values())
    ends = max(own[-1]["stop"] for own in timelines.values())
    colours = dict(zip(STATES, STATE_COLOURS, strict=False))
    # A picture of pixels costs the same however many spans there are.
    pixels = np.full((len(timelines), RESOLUTION, 3), 255, np.uint8)
    for row, timeline in zip(pixels, timelines.values(), strict=True):
        for span in timeline:
            first, last = (round((span[end] - begins) / (ends - begins) * RESOLUTION) for end in ("start", "stop"))
            row[first:last] = colours[span["state"]]
    figure = Figure(figsize=(9, 1 + 0.22 * len(timelines)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(pixels, aspect="auto", interpolation="nearest", extent=(begins, ends, len(pixels) - 0.5, -0.5))
    axes.hlines(np.arange(len(pixels) + 1) - 0.5, begins, ends, color="white", linewidth=3)
    axes.set_yticks(range(len(pixels)), [name[-MAX_NAME:] for name in timelines], fontsize=8, parse_math=False)
    axes.set_xlabel("Seconds" if clocked else "Rows")
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.tick_params(left=False)
    keys = [Patch(color=np.divide(colour, 255).tolist(), label=name) for name, colour in colours.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure
