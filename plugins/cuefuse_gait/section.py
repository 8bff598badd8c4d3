"""The report's section: how often each class gestures, and the feature groups' principal components."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cuefuse import Features
from cuefuse.sections import LaneView, Section
from cuefuse_gait import pictures
from cuefuse_gait.measures import FEATURES
from cuefuse_gait.spans import GESTURES
from cuefuse_gait.walk import COLUMNS

if TYPE_CHECKING:
    from cuefuse_gait.gait_net import GaitNet

# A lane gets one section, from the first of these that it has.
MAKERS = ("gait-net", "gait", "gestures")
# These hold the section to a few seconds: recordings that the network learns from or that are drawn, and its steps.
MAX_RECORDINGS, MAX_STEPS = 400, 300
MAX_GESTURES = 12


def section(view: LaneView, maker: str, network: "GaitNet | None" = None) -> Section | None:
    """None unless `maker` is the component whose turn it is, and no component has `report = false`."""
    used = {choice["name"]: choice for choice in (*view.options["features"], view.options["classifier"])}
    makers = [name for name in MAKERS if name in used]
    if makers[:1] != [maker] or not all(used[name]["report"] for name in makers):
        return None
    present = view.recordings["present"]
    labels, summaries = view.recordings["label"][present], view.summaries[present]
    gait = summaries.filter(FEATURES)
    others = summaries.drop(columns=[name for name in summaries if name in FEATURES or name.startswith(COLUMNS)])
    # Annotations may have any names. What marks them as gestures is that they are 0, 1 or 2.
    gestures = others.filter(GESTURES) if "gestures" in used else others.loc[:, others.fillna(0).isin((0, 1, 2)).all()]
    items = _frequencies(gestures.iloc[:, :MAX_GESTURES], labels) if gestures.notna().any(axis=None) else []

    groups = {"Gait": gait, "Gestures": gestures}
    if all(_varies(group) for group in groups.values()):
        groups["Gait and gestures"] = gait.join(gestures)
    caption, learnt = "The first two principal components of each standardised group of features.", pd.Index([])
    shown = labels.sample(min(len(labels), MAX_RECORDINGS), random_state=np.random.default_rng(view.seed)).index
    if network and "poses" in used and (found := _deep(view, network, gait.join(others), shown)):
        groups["Deep"], learnt = found
        caption += (
            " The deep features come from one network, fitted on the training part of the first fold. It has seen the "
            "hollow points, so their separation is no evidence of accuracy; the filled points are held out."
        )
    drawn = {title: group[group.index.isin(shown)] for title, group in groups.items()}
    if varying := {title: group for title, group in drawn.items() if _varies(group)}:
        caption += f" A random {len(shown)} recordings are shown." * (len(shown) < len(labels))
        items += [caption, pictures.components(varying, labels, {"Deep": learnt})]
    return Section(f"Gait and gestures: the lane “{view.name}”", items) if items else None


def _varies(group: pd.DataFrame) -> bool:
    return bool((group.max() > group.min()).any())


def _frequencies(gestures: pd.DataFrame, labels: pd.Series) -> list[Any]:
    gestures = gestures.rename(columns=lambda name: name.replace("_", " ").capitalize())
    found, judged = (marks.groupby(labels).sum() for marks in (gestures > 0, gestures.notna()))
    counts = (found.astype(str) + " of " + judged.astype(str)).where(judged > 0)
    text = "The recordings of each class that show a gesture, out of those in which it could be judged."
    picture = [pictures.frequencies(found / judged)] if found.any(axis=None) else []
    return [text, *picture, counts.T.rename_axis(index="Gesture", columns=None)]


def _deep(
    view: LaneView, network: "GaitNet", summaries: pd.DataFrame, shown: pd.Index
) -> tuple[pd.DataFrame, pd.Index] | None:
    """The deep features by id of those `shown` and those that the network learnt from, and the latter's ids."""
    rows = view.recordings.iloc[view.splits[0][0]].query("present")
    rows = rows.sample(min(len(rows), MAX_RECORDINGS), random_state=np.random.default_rng(view.seed))
    if rows["label"].nunique() < 2:
        return None
    X = {
        name: Features.combine({"poses": Features(frames=poses.to_numpy(), columns=COLUMNS), "": Features(summary)})
        for name, poses in view.series("poses", [*rows.index, *shown]).items()
        for summary in [summaries.loc[name].to_dict()]
    }
    recipe = network.recipe(len(rows))
    network.set_params(epochs=min(recipe.epochs, max(MAX_STEPS * recipe.batch_size // len(rows), 1)))
    network.fit([X[name] for name in rows.index], rows["label"].to_numpy(), groups=rows["group"].to_numpy())
    return pd.DataFrame(network.deep_features(list(X.values())), list(X)), rows.index
