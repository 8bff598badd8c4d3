"""One prediction, taken apart."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._storage.outputs import plain
from cuefuse._study.recording import Recording

TABLES: dict[str, dict[str, type]] = {
    "features": {"lane": str, "feature": str, "kind": str}
    | dict.fromkeys(("value", "contribution", "low", "median", "high", "unfused"), float),
    "moments": {"lane": str} | dict.fromkeys(("start", "stop", "contribution", "unfused"), float),
    "words": {"lane": str, "word": str, "start": float, "stop": float, "speaker": object}
    | dict.fromkeys(("contribution", "unfused"), float),
    "lanes": {"lane": str, "contribution": float, "typical": float, "unfused": float, "note": object},
}
"""The columns of each table, with their types."""


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """Why a model gave one recording its answer. The public subclass describes the tables' columns.

    Attributes:
        recording: The inputs, with their span and offsets.
        model: The model that answered.
    """

    prediction: Prediction
    features: pd.DataFrame
    moments: pd.DataFrame
    words: pd.DataFrame
    lanes: pd.DataFrame
    methods: dict[str, str]
    recording: Recording
    model: Model

    def to_dict(self) -> dict[str, Any]:
        """All but the recording and the model, in JSON's types. Each table is a list of rows."""
        tables = {name: getattr(self, name).to_dict("records") for name in TABLES}
        return plain({"prediction": self.prediction.to_dict(), **tables, "methods": self.methods})

    def __repr__(self) -> str:
        sizes = f"{len(self.features)} features, {len(self.moments)} moments, {len(self.words)} words"
        return f"<Explanation of {self.prediction.best!r}: {sizes}>"


def table(name: str, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One of `TABLES`, from the rows of each lane. Features and moments are sorted."""
    columns = TABLES[name]
    parts = [part[list(columns)] for part in parts if len(part)]
    whole = (pd.concat(parts) if parts else pd.DataFrame(columns=list(columns))).astype(columns)
    if name in ("features", "moments"):
        whole = whole.sort_values(["contribution", "unfused"], ascending=False, kind="stable")
    return whole.reset_index(drop=True)
