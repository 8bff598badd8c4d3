"""Each lane's features, probabilities and cues as tables, and the report sections that plugins make of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cuefuse._evaluation.cues import FIELDS, cue_table
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._execution import one_thread
from cuefuse._learning.lane_model import vocabulary
from cuefuse._learning.metrics import defined_mean
from cuefuse._model.dataset import Dataset
from cuefuse._study.lanes import Lane
from cuefuse._study.study import Study
from cuefuse.errors import CuefuseError
from cuefuse.sections import LaneView, Section


def lane_view(study: Study, lane: Lane, dataset: Dataset, outcome: CrossValidation) -> LaneView:
    """Gather one lane's summaries, held-out probabilities and cue table, each as a DataFrame."""
    recording_list = dataset.recording_list
    labels = recording_list.labels
    data = dataset.learners[lane.name].data
    ids = pd.Index([recording.id for recording in recording_list.recordings], name="id")
    words = vocabulary(data, np.arange(len(data.owner)), labels.groups)
    values = data.per_recording(words)
    names = data.names + words
    recordings = {
        "subject": labels.subjects,
        "label": np.array(labels.classes)[labels.y],
        "present": data.present,
        "group": labels.groups,
        "seconds": dataset.durations,
    }
    return LaneView(
        name=lane.name,
        recordings=pd.DataFrame(recordings, ids),
        summaries=pd.DataFrame(values, ids, names, copy=False),
        probabilities=pd.DataFrame(defined_mean(outcome.lanes[lane.name]), ids, labels.classes),
        cues=pd.DataFrame(cue_table(values, names, labels), columns=FIELDS),
        manifest=recording_list.cells.set_axis(ids),
        splits=[(fold.train, fold.test) for fold in outcome.folds],
        options=lane.spelt_out(),
        seed=study.config.seed,
        series=dataset.series[lane.name],
    )


def plugin_sections(study: Study, views: Mapping[str, LaneView]) -> tuple[list[Section], list[str]]:
    """Ask the fusion rule, and each lane's extractors and classifier, for their sections of the report.

    Returns:
        The sections, and a warning for each that failed: a faulty picture must not cost the evaluation.
    """
    makers = [(study.rule, dict(views))]
    for lane in study.lanes:
        specs = (*(extractor.spec for extractor in lane.extractors), lane.classifier)
        makers += [(spec, views[lane.name]) for spec in specs]  # type: ignore[misc]
    sections, failures = [], []
    for spec, view in makers:
        if spec.abilities.report_section:
            try:
                with spec.blamed("failed to make its section of the report"), one_thread() as limit:
                    limit()
                    section = spec.build(study.config.seed).report_section(view)
                    if section is not None:
                        sections.append(Section(str(section.title), list(section.items)))
            except CuefuseError as error:
                failures.append(str(error))
    return sections, failures
