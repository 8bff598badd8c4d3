"""What `Engine.evaluate` returns."""

import os
from pathlib import Path

import pandas as pd

from cuefuse import _notebook as notebook
from cuefuse._evaluation.result import Results
from cuefuse._files.atomic import together, write_text
from cuefuse._storage.outputs import refuse_overwriting, write_csv, write_json

RESULTS = ("metrics.json", "predictions.csv", "cues.csv", "report.html")


class Evaluation(Results):
    """An evaluation's results, which can be written to a folder or shown in a notebook."""

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write `metrics.json`, `predictions.csv`, `cues.csv` and `report.html`.

        Args:
            folder: Where they go. Earlier results there are replaced, but none of the study's inputs is.
        """
        from cuefuse._report.page import render

        refuse_overwriting((Path(folder, name) for name in RESULTS), self.recording_list.sources)
        with together(Path(folder), last="metrics.json") as draft:
            write_json(draft / "metrics.json", self.metrics)
            for name, table in (("predictions", self.predictions), ("cues", self.cues)):
                write_csv(draft / f"{name}.csv", list(table), table.itertuples(index=False))
            write_text(draft / "report.html", render(self))

    def to_frame(self) -> pd.DataFrame:
        """The figures of each lane and of their fusion, a row each.

        Returns:
            The columns `n`, `accuracy`, `auc`, its 95% interval `auc_low` to `auc_high`, `synthetic` and `leaking`.
        """
        return notebook.figures_frame(self.metrics)

    def _repr_html_(self) -> str:
        metrics = self.metrics
        notes = [*metrics["summary"], *notebook.warnings(metrics)]
        return notebook.html(notebook.design(metrics), self.to_frame(), notes, notebook.marks(metrics))

    def __repr__(self) -> str:
        return "\n".join(self.metrics["summary"])
