"""The answer for one recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuefuse import _notebook as notebook
from cuefuse._storage.outputs import plain, write_csv
from cuefuse.errors import listing

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from cuefuse._fusion.rater import Rater


@dataclass(frozen=True)
class LaneResult:
    """What one lane said, or why it is `absent`.

    Attributes:
        probabilities: The classifier's own, with classes equally likely.
        calibrated: The same, scaled to what the lane achieved on unseen people.
        contribution: How much the lane adds to the log-odds of the prediction's `best`.
        failed: The lane is absent through a fault, such as a damaged file.
        details: Whatever more the classifier offers; with `window`, a list with an entry for each.
        rating: For a model of ratings, the one that this lane gives alone.
    """

    probabilities: dict[str, float] | None = None
    calibrated: dict[str, float] | None = None
    contribution: float | None = None
    absent: str | None = None
    failed: bool = False
    details: Any = None
    rating: float | None = None


@dataclass(frozen=True, repr=False)
class Prediction:
    """What a model makes of one recording, or of one window.

    Attributes:
        probabilities: The fused probability of each class.
        best: The most probable class, or None if every lane is absent.
        decision: The same, or None where the evidence is too weak.
        modalities: By name, each lane's own result.
        reason: Why `decision` is None.
        id: The recording's id, where it has one.
        start: In a stream or timeline, the second at which the window begins.
        stop: The second at which it ends.
        note: Where several people are in view and nobody was named, who was followed on a guess.
        rating: With `[labels] bins`, the rating on the label's own scale, or None if every lane is absent.
    """

    probabilities: dict[str, float]
    best: str | None
    decision: str | None
    modalities: dict[str, LaneResult]
    reason: str | None = None
    id: str | None = None
    start: float | None = None
    stop: float | None = None
    note: str | None = None
    rating: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The same fields in JSON's types."""
        return plain(asdict(self))

    def row(self) -> dict[str, Any]:
        """The prediction as a row of a table."""
        row: dict[str, Any] = {"id": self.id} | ({} if self.start is None else {"start": self.start, "stop": self.stop})
        row |= {"best": self.best, "decision": self.decision}
        if self.rating is not None:
            row["rating"] = self.rating
            row |= {f"{lane}.rating": result.rating for lane, result in self.modalities.items()}
        row |= self._by_class(self.probabilities)
        for lane, result in self.modalities.items():
            row |= self._by_class(result.probabilities, f"{lane}.")
            row |= {f"{lane}.contribution": result.contribution, f"{lane}.absent": result.absent}
        return row | {"reason": self.reason} | ({"note": self.note} if self.note else {})

    def to_frame(self) -> "pd.DataFrame":
        """The prediction as the one row of a table."""
        return Predictions([self]).to_frame()

    def _repr_html_(self) -> str:
        import pandas as pd

        rows = {
            lane: self._by_class(result.calibrated)
            | {"rating": result.rating, "contribution": result.contribution, "absent": result.absent}
            for lane, result in self.modalities.items()
        }
        fused = self._by_class(self.probabilities) | {"rating": self.rating}
        table = pd.DataFrame([*rows.values(), fused], pd.Index([*rows, "fused"], name="lane"))
        verdict = f"Decision: {self.decision}" if self.decision else f"No decision: {self.reason}"
        note = f"Probabilities are calibrated. A contribution is what the lane adds to the log-odds of {self.best}."
        notes = [text for text in (self.best and note, self.note) if text]
        return notebook.html(self._place() + verdict, table.dropna(axis=1, how="all"), notes)

    def _by_class(self, probabilities: dict[str, float] | None, prefix: str = "") -> dict[str, Any]:
        return {f"{prefix}p_{name}": (probabilities or {}).get(name) for name in self.probabilities}

    def _place(self) -> str:
        span = None if self.start is None else f"{self.start:.2f} to {self.stop:.2f} s"
        rating = None if self.rating is None else f"Rating {self.rating:.4g}"
        return "".join(f"{part}. " for part in (self.id, span, rating) if part)

    def __repr__(self) -> str:
        probabilities = ", ".join(f"{name} {value:.3f}" for name, value in self.probabilities.items())
        verdict = f"decision: {self.decision}" if self.decision else f"no decision: {self.reason}"
        guess = "; the subject was a guess" if self.note else ""
        return f"<Prediction {self._place()}{probabilities}; {verdict}{guess}>"


class Predictions(list[Prediction]):
    """A list of predictions that converts to a table. Make one from any iterable, such as a timeline."""

    def to_frame(self) -> "pd.DataFrame":
        """A row per prediction, with the columns that `cuefuse predict` writes."""
        import pandas as pd

        table = pd.DataFrame([prediction.row() for prediction in self] or {"id": [], "best": [], "decision": []})
        # A lane that is absent throughout leaves only None, which pandas does not take for numbers.
        lanes, classes = (self[0].modalities, self[0].probabilities) if self else ((), ())
        ends = ["contribution", *(f"p_{name}" for name in classes)]
        if "rating" in table:
            ends.append("rating")
        return table.astype({f"{lane}.{end}": float for lane in lanes for end in ends})

    def _repr_html_(self) -> str:
        table = self.to_frame()
        own = tuple(f"{lane}." for lane in self[0].modalities) if self else ()
        table = table[[name for name in table if not name.startswith(own)]].dropna(axis=1, how="all")
        absent = Counter(lane for each in self for lane, result in each.modalities.items() if result.absent)
        title = f"Predictions: {len(self)}, of which {sum(bool(each.decision) for each in self)} with a decision"
        return notebook.html(title, table, [f"{lane} is absent for {count}." for lane, count in absent.items()])

    def __repr__(self) -> str:
        return f"[{listing(map(repr, self), most=5)}]"


def with_ratings(predictions: Sequence[Prediction], rater: "Rater", probabilities: "np.ndarray") -> list[Prediction]:
    """The predictions with their ratings, from the lanes' own `probabilities` (recordings × lanes × bins)."""
    lanes = tuple(range(probabilities.shape[1]))
    fused = plain(rater.predict(probabilities, lanes))
    alone = [plain(rater.predict(probabilities, (lane,))) for lane in lanes]
    rated = []
    for row, prediction in enumerate(predictions):
        results = {
            name: replace(result, rating=ratings[row])
            for (name, result), ratings in zip(prediction.modalities.items(), alone, strict=True)
        }
        rated.append(replace(prediction, modalities=results, rating=fused[row]))
    return rated


def write_predictions(path: Path, predictions: Sequence[Prediction]) -> None:
    """Write predictions to a CSV file, a row each."""
    rows = [prediction.row() for prediction in predictions]
    # A row lacks the columns of a rating or a note that it does not have, so the longest rows set the order.
    header = list(dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row))
    write_csv(path, header, (map(row.get, header) for row in rows))
