"""What `Engine.evaluate` returns."""

import os
from pathlib import Path

import pandas as pd

from cuefuse import _notebook as notebook
from cuefuse._evaluation.result import Results
from cuefuse._files.atomic import together, write_text
from cuefuse._storage import ledger
from cuefuse._storage.outputs import refuse_overwriting, write_csv, write_json

RESULTS = ("metrics.json", "predictions.csv", "cues.csv", "reliance.csv", "measured.csv", "report.html")
PUBLICATION = "publication"


def is_published(folder: Path) -> bool:
    """Whether this folder of results has a publication that an evaluation wrote."""
    return (folder / PUBLICATION / ledger.NAME).is_file()


class Evaluation(Results):
    """An evaluation's results, which can be written to a folder or shown in a notebook.

    Each lane and the fusion have these figures, with 95% `intervals`, the number of recordings `n`, `subjects` and
    `leaking`. A lane's come from its classifier's own probabilities, on the recordings that have it. An undefined
    figure is None.

    - `accuracy`, `balanced_accuracy`: of the most probable class.
    - `f1`: of `labels.positive`, or without it the mean over classes.
    - `auc`: beyond two classes, the mean of each against the rest.
    - `within_subject_auc`: the mean AUC among one person's own recordings, over people with several labels.
    - `log_loss`, `brier`: as scikit-learn defines them.
    - `calibration_error`: the mean gap between top probability and accuracy, in 10 bins. Small studies overstate it.
    - `decided`, `accuracy_when_decided`: the share that gets a decision, and its accuracy.
    - `mae`, `correlation`, `ccc`: for a rating, the mean absolute error, Pearson's r and Lin's concordance.

    The keys of `metrics` are:

    - `summary`, `warnings`: the findings, as sentences.
    - `modalities`, `fused`: the figures above.
    - `design`: the split, its `overlap` of subjects, each fold's threshold, and the `outlook` for decisions.
    - `best_lane`: the one with the highest AUC, among those with at least half as many recordings as the fullest.
    - `rules`, `combinations`: the figures of each rule and set of lanes, with the paired `minus_best_lane`.
    - `comparisons`: `early_fusion` with its `minus_late_fusion`, `ungrouped` and `subject_disjoint`, where they apply.
    - `audit`: `confounds`, `absence`, `absence_by_lane`, `duration`, `file_format`, `language` and `amounts`. An amount
      has its `unit`, its mean in the `classes`, a corrected `p`, its figures `alone`, and what it `explains`.
    - `permutation`: `p` for the fusion and each lane.
    - `search`: for each searching lane, its candidates' `settings` and the number of folds that had each `chosen`.
    - `rating`: the bins' `edges`, `values` and `shares`, and the figures of the `guess` that answers the training mean.
    - `measured`: each lane's mean shares, also by class, its `seldom` measured features and its `worst` recordings.
    - `segments`: each lane's seconds of speech `kept` and `left_out`, the recordings that were `mostly_left_out`, and
      those where the speaker was a `close_guess`.
    - `absent`, `left_out`, `guessed_subjects`: the recordings that lack a lane, the columns that are no features, and
      the people who were followed without being named.
    - `cues`, `reliance`: the first rows of those tables.
    - `synthetic`, `config`, `versions`, `pretrained`, `citations`: what was run, with every default spelt out.

    Attributes:
        metrics: The content of `metrics.json`.
        lanes: By name, a `LaneView` of each lane's features, probabilities and cues.
        measured: As in `measured.csv`, a row per recording (`id`, `subject`, `label`) and `lane`. `values` is the share
            of its features that have a value, `time` the share of its time with something to measure, and `share`
            their product. All are 0 where the lane is absent, and `reason` says why.
        reliance: As in `reliance.csv`, a row per `lane` and `feature`, largest first. `importance` is how far it moves
            held-out evidence, in nats, and `share` its part of the lane's total. `benefit` is how far it favours the
            true class, with a corrected `p`. `top_folds` is the share of folds that have it among their ten largest,
            and `stable` is the verdict.
    """

    def write(self, folder: str | os.PathLike[str], publish: bool = False) -> None:
        """Write `metrics.json`, `predictions.csv`, `cues.csv`, `reliance.csv`, `measured.csv` and `report.html`.

        Args:
            folder: Where they go. Earlier results there are replaced, but none of the study's inputs is.
            publish: Also write the folder `publication`: figures as PDF and SVG, tables as CSV and LaTeX, the
                methods paragraph, its references as BibTeX, and `main.tex`, which gathers them. One that an earlier
                evaluation wrote there is renewed in any case, since it would disagree with the new results.
        """
        from cuefuse._report.chart_values import chart_values
        from cuefuse._report.page import render

        folder, sources = Path(folder), self.recording_list.sources
        refuse_overwriting((folder / name for name in RESULTS), sources)
        publish = publish or is_published(folder)
        earlier = ledger.unchanged(folder / PUBLICATION, spared=sources)
        stale = [PUBLICATION / name for name in (*earlier, Path(ledger.NAME))] if earlier else []
        charts = chart_values(self)
        with together(folder, last="metrics.json", stale=stale) as draft:
            write_json(draft / "metrics.json", self.metrics)
            for name in ("predictions", "cues", "reliance", "measured"):
                table = getattr(self, name)
                write_csv(draft / f"{name}.csv", list(table), table.itertuples(index=False))
            write_text(draft / "report.html", render(self, charts))
            if publish:
                from cuefuse._report.publishing import write_publication

                write_publication(self, charts, draft / PUBLICATION)
                ledger.adopt(draft / PUBLICATION, folder / PUBLICATION, sources)
        ledger.remove_emptied(folder, stale)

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
