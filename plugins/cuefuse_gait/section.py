"""The report's section: how often each class gestures, and the feature groups' principal components."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from cuefuse import Features
from cuefuse.sections import LaneView, Section
from cuefuse_gait import pictures
from cuefuse_gait.measures import FEATURES
from cuefuse_gait.spans import GESTURES
from cuefuse_gait.walk import COLUMNS

if TYPE_CHECKING:
    from cuefuse.training import Recipe

# A lane gets one section, from the first of these that it has.
SECTION_OWNERS = ("gait-net", "gait", "gestures")
# These hold the section to a few seconds: recordings that the network learns from or that are drawn, and its steps.
MAX_RECORDINGS, MAX_STEPS = 400, 300
MAX_GESTURES = 12
# Fewer recordings are not drawn as a class or a group: a share of four has a 95% interval that spans half the scale.
MIN_RECORDINGS = 5


class DeepFeatureModel(Protocol):
    """What the section needs of `GaitNet` to fit it and draw its deep features."""

    def recipe(self, recordings: int) -> "Recipe": ...

    def set_params(self, **params: Any) -> Any: ...

    def fit(self, X: Sequence[Features], y: Any, *, groups: Any = None) -> Any: ...

    def deep_features(self, X: Sequence[Features]) -> np.ndarray: ...


def section(view: LaneView, caller: str, network: DeepFeatureModel | None = None) -> Section | None:
    """Build the report's section for one lane.

    Args:
        view: The evaluated lane.
        caller: The name of the component that asks. Only the first of `SECTION_OWNERS` in the lane gets a section.
        network: An unfitted network. It is fitted here, and its deep features are drawn too.

    Returns:
        None if the section is another component's, a component has `report = false`, or there is nothing to show.
    """
    used = {choice["name"]: choice for choice in (*view.options["features"], view.options["classifier"])}
    owners = [name for name in SECTION_OWNERS if name in used]
    if owners[:1] != [caller] or not all(used[name]["report"] for name in owners):
        return None
    present = view.recordings["present"]
    labels = view.recordings["label"][present]
    summaries = view.summaries[present]
    gait = summaries.filter(FEATURES)
    others = summaries.drop(columns=[name for name in summaries if name in FEATURES or name.startswith(COLUMNS)])
    # Annotations may have any names. What marks them as gestures is that they are 0, 1 or 2.
    gestures = others.filter(GESTURES) if "gestures" in used else others.loc[:, others.fillna(0).isin((0, 1, 2)).all()]
    items = _frequencies(gestures.iloc[:, :MAX_GESTURES], labels) if gestures.notna().any(axis=None) else []

    groups = {"Gait": gait, "Gestures": gestures}
    if all(_varies(_measured(group)) for group in groups.values()):
        groups["Gait and gestures"] = gait.join(gestures)
    caption = "The first two principal components of each standardised group of features."
    shown = labels.sample(min(len(labels), MAX_RECORDINGS), random_state=np.random.default_rng(view.seed)).index
    trained_on = pd.Index([])
    deep = _deep_features(view, network, gait.join(others), shown) if network and "poses" in used else None
    if deep:
        groups["Deep"], trained_on = deep
        caption += (
            " The deep features come from one network, fitted on the training part of the first fold. It has seen the "
            "hollow points, so their separation is no evidence of accuracy; the filled points are held out."
        )
    if len(shown) < len(labels):
        caption += f" A random {len(shown)} recordings are shown."
    drawn = {title: _measured(group[group.index.isin(shown)]) for title, group in groups.items()}
    varying = {title: group for title, group in drawn.items() if _varies(group)}
    if any(len(group) < len(shown) for group in varying.values()):
        caption += " A recording in which nothing of a group was measured is left out of that plot."
    if varying:
        items += [caption, pictures.components(varying, labels, {"Deep": trained_on})]
    return Section(f"Gait and gestures: the lane “{view.name}”", items) if items else None


def _measured(group: pd.DataFrame) -> pd.DataFrame:
    """Without the features that few recordings have, and the recordings that would be drawn at the others' mean."""
    return group.loc[:, group.count() >= MIN_RECORDINGS].dropna(how="all")


def _varies(group: pd.DataFrame) -> bool:
    return bool((group.max() > group.min()).any())


def _frequencies(gestures: pd.DataFrame, labels: pd.Series) -> list[Any]:
    """A paragraph, a bar chart and a table of how often each class shows each gesture."""
    gestures = gestures.rename(columns=lambda name: name.replace("_", " ").capitalize())
    found = (gestures > 0).groupby(labels).sum()
    judged = gestures.notna().groupby(labels).sum()
    counts = (found.astype(str) + " of " + judged.astype(str)).where(judged > 0)
    text = "The recordings of each class that show a gesture, out of those in which it could be judged."
    enough = judged >= MIN_RECORDINGS
    drawn = enough.any()
    picture = []
    if found[enough].any(axis=None):
        text += " Lines are 95% intervals, which take the recordings as independent."
        picture = [pictures.frequencies(found.loc[:, drawn], judged.loc[:, drawn], MIN_RECORDINGS)]
    if not enough.all(axis=None):
        text += (
            f" Where fewer than {MIN_RECORDINGS} of a class's recordings could be judged, no share is drawn: they do "
            f"not stand for the class. Any gesture could be judged in {gestures.notna().any(axis=1).sum()} of "
            f"{len(gestures)} recordings."
        )
    return [text, *picture, counts.T.rename_axis(index="Gesture", columns=None)]


def _deep_features(
    view: LaneView, network: DeepFeatureModel, summaries: pd.DataFrame, shown: pd.Index
) -> tuple[pd.DataFrame, pd.Index] | None:
    """Fit the network on the first fold's training part, and return deep features by id and the training ids."""
    rows = view.recordings.iloc[view.splits[0][0]].query("present")
    rows = rows.sample(min(len(rows), MAX_RECORDINGS), random_state=np.random.default_rng(view.seed))
    if rows["label"].nunique() < 2:
        return None
    X = {}
    for name, poses in view.series("poses", [*rows.index, *shown]).items():
        series = Features(frames=poses.to_numpy(), columns=COLUMNS)
        X[name] = Features.combine({"poses": series, "": Features(summaries.loc[name].to_dict())})
    recipe = network.recipe(len(rows))
    network.set_params(epochs=min(recipe.epochs, max(MAX_STEPS * recipe.batch_size // len(rows), 1)))
    network.fit([X[name] for name in rows.index], rows["label"].to_numpy(), groups=rows["group"].to_numpy())
    return pd.DataFrame(network.deep_features(list(X.values())), list(X)), rows.index
