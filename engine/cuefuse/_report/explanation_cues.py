"""An explanation's features in words and figures, for every place that shows them."""

import math

import numpy as np
import pandas as pd

from cuefuse._model.model import Model
from cuefuse._registry.abilities import feature_descriptions
from cuefuse._registry.descriptions import Description, describe_feature
from cuefuse._report import formats

# Log-odds below which a contribution shows as zero.
MIN_CONTRIBUTION = 0.0005
NOT_THE_PERSON = "This explains the model, not the person."


def described(features: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The table of features, with the columns `description` and `unit`."""
    by_lane: dict[str, dict[str, object]] = {lane.name: {} for lane in model.study.lanes}
    for lane in model.study.lanes:
        for extractor in lane.extractors:
            by_lane[lane.name] |= feature_descriptions(extractor.spec.cls)
    found = []
    for lane, name, kind in zip(features["lane"], features["feature"], features["kind"], strict=True):
        if kind == "word":
            found.append(Description(f"The {'words' if ' ' in name else 'word'} “{name}”", ""))
        elif kind == "unnamed":
            found.append(Description(f"All the unnamed dimensions of {name}", ""))
        else:
            found.append(describe_feature(name, by_lane[lane]))
    return features.assign(description=[each.words for each in found], unit=[each.unit for each in found])


def strongest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that moved the answer, the largest first, whether for it or against it."""
    moved = table[table["contribution"].abs() >= MIN_CONTRIBUTION]
    return moved.sort_values("contribution", key=np.abs, ascending=False, kind="stable")


def top_cues(features: pd.DataFrame, count: int) -> pd.DataFrame:
    """The strongest `count` of `described` features, as a table of text."""
    rows = [
        [cue["lane"], cue["description"], value_text(cue), range_text(cue), signed(cue["contribution"])]
        for cue in strongest(features).head(count).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["lane", "cue", "value", "90% of training", "contribution"])


def value_text(cue: dict) -> str:
    """A row's value with its unit, or nothing where it has no single value."""
    return "" if math.isnan(cue["value"]) else f"{quantity(cue['value'])} {cue['unit']}".strip()


def range_text(cue: dict) -> str:
    """A row's range in training, or nothing where that is not known."""
    return " to ".join(dict.fromkeys(filter(None, [quantity(cue["low"]), quantity(cue["high"])])))


def signed(contribution: float) -> str:
    """Log-odds with their sign, to two decimals, or three where they are small."""
    if abs(contribution) < MIN_CONTRIBUTION:
        return "0"
    return formats.figure(contribution, signed=True, digits=2 if abs(contribution) >= 0.1 else 3)


def quantity(value: float) -> str:
    """A measurement to three significant digits, but with all those before the point. NaN is empty."""
    if math.isnan(value):
        return ""
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    return text.replace("-", "−")
