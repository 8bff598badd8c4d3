"""What `Engine.explain` returns."""

import os
from pathlib import Path
from typing import Self

from cuefuse import _explanation
from cuefuse import _notebook as notebook
from cuefuse._files.atomic import write_text
from cuefuse._report import explanation_cues as cues
from cuefuse._storage.outputs import refuse_overwriting

# Rows that a notebook shows, and that `repr` does.
NOTEBOOK_CUES, BRIEF_ROWS = 10, 3


class Explanation(_explanation.Explanation):
    """Why a model gave one recording its answer, to be written as a page or shown in a notebook.

    A `contribution` is in log-odds of the fused answer for the prediction's `best`. With more than two classes, the
    odds are against the geometric mean of the others. Every table also has `unfused`: the lane's own log-odds, which
    describe even a lane that the fusion gives no weight. Times are seconds on the recording's clock.

    Attributes:
        prediction: What `predict` gives.
        features: A row for each `lane` and `feature`, largest `contribution` first, with its `description`, `value`
            and `unit`. `low`, `median` and `high` are its 5th, 50th and 95th percentiles in training. `kind` is
            "feature", "word", or "unnamed" for all the dimensions of an embedding.
        moments: A row for each stretch of each `lane`, from `start` to `stop`, largest first. A lane's moments do not
            overlap, and add up to its contribution.
        words: Each lane's transcript in order: `word`, `start`, `stop`, `speaker` and `contribution`.
        lanes: Each lane's `contribution`, and `typical`, the part that a typical training recording would get. Its
            features add up to the rest. `note` says why a lane is absent, or does not count.
        methods: By lane, how it was explained.
    """

    @classmethod
    def of(cls, found: _explanation.Explanation) -> Self:
        """The explanation `found`, with its features put in words."""
        return cls(**vars(found) | {"features": cues.described(found.features, found.model)})

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network. It contains the recording, whose files are read again.

        A whole MP4 or MOV with H.264 and AAC is copied, up to 18 MB. Anything else is encoded again, more coarsely the
        longer it is, so that an hour and a half stays under 25 MB. Tags, such as the place of recording, and the files'
        folders are left out.

        Args:
            path: The file. An earlier one is replaced, unless it is one of the inputs.
        """
        from cuefuse._report.explanation_page import render

        refuse_overwriting([Path(path)], (each for each in self.recording.inputs.values() if isinstance(each, Path)))
        write_text(Path(path), render(self))

    def _verdict(self) -> str:
        prediction = self.prediction
        leaning = f"{prediction.best} {prediction.probabilities[prediction.best]:.3f}; " if prediction.best else ""
        verdict = f"decision: {prediction.decision}" if prediction.decision else f"no decision: {prediction.reason}"
        return leaning + verdict

    def _repr_html_(self) -> str:
        noted = self.lanes.dropna(subset="note")
        notes = [f"{lane}: {note}" for lane, note in zip(noted["lane"], noted["note"], strict=True)]
        if moments := cues.top_moments(self.moments):
            notes.insert(0, f"The strongest moments: {'; '.join(moments)}.")
        scale = f" Contributions are in log-odds of {cues.best_title(self.prediction)}." if self.prediction.best else ""
        notes.append(f"{cues.NOT_THE_PERSON}{scale} write(path) gives a page with the recording.")
        table = cues.top_cues(self.features, NOTEBOOK_CUES)
        return notebook.html(f"Explanation: {self._verdict()}", table, notes, notebook.marks(self.model.figures))

    def __repr__(self) -> str:
        top = cues.top_cues(self.features, BRIEF_ROWS)
        lines = [f"{row.contribution} {row.lane}, {row.cue}" for row in top.itertuples()]
        marks = "".join(f"{mark}; " for mark in notebook.marks(self.model.figures))
        return "\n  ".join([f"<Explanation {marks}{self._verdict()}", *lines, *cues.top_moments(self.moments)]) + ">"
