"""The analyses as a section of the report, at a cost that does not grow with the study."""

from typing import Any

import numpy as np
import pandas as pd

from cuefuse.sections import LaneView, Section
from cuefuse_mocap.body import pictures
from cuefuse_mocap.body.analyses import WINDOWS, Analyses
from cuefuse_mocap.body.catalogue import PARTS
from cuefuse_mocap.body.cross_validation import SplitIndices

# The best single features that are listed and drawn: as many as fit legibly on the bodies.
MAX_LISTED = 20
# These hold the section to a few seconds: folds, test recordings times classes, and frames of series to load.
MAX_FOLDS, MAX_TESTS, MAX_FRAMES = 100, 12_000, 250_000
# Noise is drawn again until about this many tests are averaged, within a limit of draws over all folds.
NOISY_TESTS, MAX_DRAWS = 4000, 1000
GROUPINGS = {
    "feature_type": "Feature type",
    "statistic": "Statistic",
    "body_part": "Body part",
    "parts_involved": "Body parts involved",
}


def section(view: LaneView) -> Section | None:
    """Build the report's section for a `body-cues` lane, or None if no fold can be fitted."""
    present = view.recordings[view.recordings["present"]]
    classes = present["label"].nunique()
    splits = _sample(view, classes)
    analyses = Analyses(view, splits)
    if not analyses.folds:
        return None
    sampled_tests = sum(len(test) for _, test in splits)
    all_tests = sum(len(test) for _, test in view.splits)
    frames = present["seconds"].sum() * analyses.rate
    windowed = frames * max(sampled_tests / len(view.recordings) * classes / 2, 1) <= MAX_FRAMES
    repetitions = max(min(NOISY_TESTS // (sampled_tests * classes), MAX_DRAWS // len(splits)), 1)
    lengths = [length for length in WINDOWS if windowed and length * analyses.rate >= 1]
    tables = analyses.tables(None, lengths, repetitions)

    voters = analyses.select if isinstance(analyses.select, str) else f"top {analyses.select}"
    opening = (
        "The analyses of Poppe et al., “Mining Bodily Cues to Deception”: a Gaussian classifier per feature and a "
        f"majority vote of the {voters} features, whatever classifier the lane itself uses. Every accuracy is "
        f"balanced over classes (chance is {1 / classes:.0%}) and held out on the study's own splits, with features "
        "selected inside each fold. Picking the best row or point is optimistic: confirm it on new people."
    )
    if sampled_tests < all_tests:
        opening += f" They use a random {sampled_tests:,} of the {all_tests:,} tests; cuefuse_mocap.analyse uses all."
    if not windowed:
        opening += " Window lengths are left out at this size; cuefuse_mocap.analyse gives them."
    draws = "1 draw" if repetitions == 1 else f"{repetitions} draws"
    curves_caption = (
        "Accuracy with only the most significant features, and with noise of r deviations added to the test features, "
        f"averaged over {draws}."
    )
    if "window" in tables:
        curves_caption += " Windows are judged singly, and then “combined” for each recording."
    top = tables["cues"].head(MAX_LISTED)
    items: list[Any] = [
        opening,
        "Each group's features voting alone. “Selected” is the share of them that a fold selects, on average.",
        _readable(pd.concat({title: tables[name] for name, title in GROUPINGS.items()}, names=["Grouping", "Group"])),
        f"The {len(top)} features that do best alone, those usually selected first, numbered as in the table. "
        f"They are the best of {len(tables['cues'])}, so their accuracies are optimistic, and some stand out by luck.",
        pictures.bodies(top.index, tables["body_part"]["selected"]),
        _readable(top.reset_index().set_axis(pd.RangeIndex(1, len(top) + 1, name="Rank"))),
        f"{curves_caption} The dotted line is chance.",
        pictures.curves(tables, 1 / classes),
    ]
    if "task" in tables:
        items += ["Training on one task and testing on another, within each fold."]
        items += [_readable(tables["task"].rename_axis(["Trained on", "Tested on"]))]
    return Section(f"Body cues: the lane “{view.name}”", items)


def _sample(view: LaneView, classes: int) -> list[SplitIndices]:
    """The study's splits, or where they are too many, some folds and some of their test recordings."""
    random = np.random.default_rng(view.seed)
    folds = [view.splits[number] for number in np.sort(random.permutation(len(view.splits))[:MAX_FOLDS])]
    share = MAX_TESTS / max(classes * sum(len(test) for _, test in folds), 1)
    return [(train, np.sort(random.permutation(test)[: int(np.ceil(share * len(test)))])) for train, test in folds]


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Shares as whole percentages, and words in place of names."""
    shares = table.select_dtypes(float).columns
    shown = table.assign(**{name: (100 * table[name]).round() for name in shares})
    if "parts" in shown:
        shown["parts"] = shown["parts"].replace(", ".join(PARTS), "all").str.replace("_", " ")
    return shown.rename(columns=lambda name: name.capitalize() + " %" * (name in shares))
