"""An explanation's features and moments in words and figures, for every place that shows them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._registry.abilities import feature_descriptions
from cuefuse._registry.descriptions import Description, describe_feature
from cuefuse._report import formats
from cuefuse._report.explanation_charts import clock
from cuefuse._study.lanes import Lane

# Log-odds below which a contribution shows as zero.
MIN_CONTRIBUTION = 0.0005
NOT_THE_PERSON = "This explains the model, not the person."

Row = Mapping[Any, Any]


def described(features: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The table of features, with the columns `description` and `unit`."""
    lanes = {lane.name: lane for lane in model.study.lanes}
    stated: dict[str, dict[str, Any]] = {name: {} for name in lanes}
    for name, lane in lanes.items():
        for extractor in lane.extractors:
            stated[name] |= feature_descriptions(extractor.spec.cls)
    found = [_describe(cue, lanes[cue["lane"]], stated[cue["lane"]]) for cue in features.to_dict("records")]
    return features.assign(description=[each.words for each in found], unit=[each.unit for each in found])


def _describe(cue: Row, lane: Lane, stated: Mapping[str, Any]) -> Description:
    name = cue["feature"]
    if cue["kind"] == "word":
        opening = "Absence of the" if cue["value"] == 0 else "The"
        return Description(f"{opening} {'words' if ' ' in name else 'word'} “{name}”", "")
    if cue["kind"] == "unnamed":
        return Description(f"All the unnamed dimensions of {name}", "")
    words, unit = describe_feature(name, stated)
    return Description(f"{words} (less the person's baseline)" if lane.baseline else words, unit)


def best_title(prediction: Prediction) -> str:
    """What contributions are the log-odds of. A bin's name alone, such as "3", would read as a number."""
    return str(prediction.best) if prediction.rating is None else f"the likeliest bin ({prediction.best})"


def strongest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that moved the answer, the largest first, whether for it or against it."""
    moved = table[table["contribution"].abs() >= MIN_CONTRIBUTION]
    return moved.sort_values("contribution", key=np.abs, ascending=False, kind="stable")


def top_cues(features: pd.DataFrame, count: int) -> pd.DataFrame:
    """The strongest `count` of `described` features, as a table of text."""
    rows = [
        [cue["lane"], cue["description"], _value_text(cue), range_text(cue), signed(cue["contribution"])]
        for cue in strongest(features).head(count).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["lane", "cue", "value", "90% of training", "contribution"])


def top_moments(moments: pd.DataFrame, count: int = 3) -> list[str]:
    """The strongest `count` of the moments, each as a line of text."""
    lines = []
    for row in strongest(moments).head(count).to_dict("records"):
        start, stop = (clock(row[end], tenths=True) for end in ("start", "stop"))
        lines.append(f"{signed(row['contribution'])} {row['lane']}, {start} to {stop}")
    return lines


def has_value(cue: Row) -> bool:
    """Whether a row has a value to show. That of a word is a weight, which tells a reader nothing."""
    return cue["kind"] == "feature" and not math.isnan(cue["value"])


def _value_text(cue: Row) -> str:
    return f"{quantity(cue['value'])} {cue['unit']}".strip() if has_value(cue) else ""


def range_text(cue: Row) -> str:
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
