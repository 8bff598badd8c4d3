"""How much of each lane was measured: overall, by class and by recording."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cuefuse._evaluation.amounts import compare_classes
from cuefuse._extraction import shares
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.shares import Shares
from cuefuse._model.dataset import Dataset
from cuefuse._study.labels import Labels

# Classes differ only where their mean shares are at least this far apart, however sure the difference is.
MIN_CLASS_GAP = 0.05
# The recordings that are listed for each lane, of those below this share; and the features.
MAX_WORST, WELL_MEASURED, MAX_SELDOM = 10, 0.9, 100


def measured(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """Give `measured` of `metrics.json`, without anything that names a recording.

    Returns:
        By lane: the mean `share`, `values` and `time`, the `quartiles` of the share, and the number of `recordings`
        and of `absent` ones; the same for each of the `classes`; whether it is `mostly_empty`; whether the share
        `differs` between classes where the lane is present, and the corrected `p` of that; and the number of
        `features`, of which `seldom_count` are `seldom` measured.
    """
    labels = dataset.recording_list.labels
    lanes = {name: Shares.of(data) for name, data in _data(dataset).items()}
    found = {}
    for name, own in lanes.items():
        classes = {label: _figures(own, labels.y == number) for number, label in enumerate(labels.classes)}
        found[name] = {
            **_figures(own, np.ones(len(labels.y), bool)),
            "classes": {label: figures for label, figures in classes.items() if figures},
            "mostly_empty": own.mostly_empty,
            **_class_test(own, labels, len(lanes)),
            "features": len(dataset.learners[name].data.names),
            "seldom_count": len(own.seldom),
            "seldom": dict(list(own.seldom.items())[:MAX_SELDOM]),
        }
    return found


def table(dataset: Dataset) -> pd.DataFrame:
    """A row per recording and lane, as in `measured.csv`."""
    labels = dataset.recording_list.labels
    names = np.array(labels.classes, dtype=object)[labels.y]
    return shares.table(_data(dataset), dataset.recording_list.recordings, subject=labels.subjects, label=names)


def with_worst(found: Mapping[str, dict[str, Any]], rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The result of `measured`, with each lane's `worst` recordings among the `rows` of `table`."""
    poor = rows[rows["share"] < WELL_MEASURED].sort_values("share", kind="stable")
    columns = ["id", "label", "share", "values", "time", "reason"]
    return {
        lane: own | {"worst": poor.loc[poor["lane"] == lane, columns].head(MAX_WORST).to_dict("records")}
        for lane, own in found.items()
    }


def findings(dataset: Dataset, metrics: Mapping[str, Any], anonymous: bool) -> list[str]:
    """Sentences on the lanes that are mostly empty, or measured better in one class. See `shares.findings`."""
    sentences = shares.findings(_data(dataset), anonymous)
    for lane, own in metrics.get("measured", {}).items():
        # Where an amount of that kind explains a figure, the audit says more than this would.
        audited = metrics["audit"]["amounts"].get(lane, ())
        if not own["differs"] or any(entry["explains"] and entry["unit"] in ("tracked", "filled") for entry in audited):
            continue
        means = {label: each["share"] / _presence(each) for label, each in own["classes"].items() if _presence(each)}
        low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        sentences.append(
            f"The share of the lane {lane} that was measured differs between classes"
            f"{', where it is present' if own['absent'] else ''}: {means[high]:.0%} for {high} against "
            f"{means[low]:.0%} for {low}. The classes may have been recorded differently."
        )
    return sentences


def _data(dataset: Dataset) -> dict[str, LaneData]:
    return {name: learner.data for name, learner in dataset.learners.items()}


def _presence(figures: Mapping[str, Any]) -> float:
    return float(1 - figures["absent"] / figures["recordings"])


def _figures(own: Shares, rows: np.ndarray) -> dict[str, Any]:
    if not rows.any():
        return {}
    times = own.time[rows & ~np.isnan(own.time)]
    return {
        "share": float(own.share[rows].mean()),
        "values": float(own.values[rows].mean()),
        "time": float(times.mean()) if len(times) else None,
        "quartiles": np.quantile(own.share[rows], [0.25, 0.5, 0.75]).tolist(),
        "recordings": int(rows.sum()),
        "absent": int((rows & ~own.present).sum()),
    }


def _class_test(own: Shares, labels: Labels, lanes: int) -> dict[str, Any]:
    """Among the recordings that have the lane. Whether one class lacks it more often is the audit's question."""
    # Rounded, or the classes could differ in the last frame of every recording.
    share = np.where(own.present, own.share.round(2), np.nan)
    if len(np.unique(share[own.present])) < 2 or len(np.unique(labels.y[own.present])) < 2:
        return {"differs": False, "p": None}
    test = compare_classes(share, labels, lanes)
    gap = np.ptp([each["mean"] for each in test["classes"].values()])
    return {"differs": bool(test["differs_in"] and gap >= MIN_CLASS_GAP), "p": test["p"]}
