"""Each lane's features, probabilities and cues as tables, and the report sections that plugins make of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cuefuse._evaluation.cues import FIELDS, cue_table
from cuefuse._evaluation.outcome import CrossValidation
from cuefuse._execution import one_thread
from cuefuse._learning.metrics import defined_mean
from cuefuse._learning.words import vocabulary
from cuefuse._model.dataset import Dataset
from cuefuse._registry.spec import Spec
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
    samples = np.arange(len(data.owner))
    categories = vocabulary(data, samples, labels.groups, ~data.counts.is_word)
    words = vocabulary(data, samples, labels.groups, data.counts.is_word)
    values, counts = data.per_recording(categories), data.word_means(words)
    names = data.names + categories + words
    cues = cue_table(values, names, labels, (counts, data.present) if words else None)
    # As dense columns, the words of a large study would outweigh all else, so they are made only for a section.
    if words and any(spec.abilities.report_section for spec in (study.rule, *_components(lane))):
        values = np.hstack([values, np.where(data.present[:, None], counts.toarray(), np.nan)])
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
        summaries=pd.DataFrame(values, ids, names[: values.shape[1]], copy=False),
        probabilities=pd.DataFrame(defined_mean(outcome.lanes[lane.name]), ids, labels.classes),
        cues=pd.DataFrame(cues, columns=FIELDS),
        manifest=recording_list.cells.set_axis(ids),
        splits=[(fold.train, fold.test) for fold in outcome.folds],
        options=lane.spelt_out(),
        seed=study.config.seed,
        series=dataset.series[lane.name],
    )


def _components(lane: Lane) -> list[Spec]:
    return [*(extractor.spec for extractor in lane.extractors), lane.classifier]


def plugin_sections(study: Study, views: Mapping[str, LaneView]) -> tuple[list[Section], list[str]]:
    """Ask the fusion rule, and each lane's extractors and classifier, for their sections of the report.

    Returns:
        The sections, and a warning for each that failed: a faulty picture must not cost the evaluation.
    """
    makers = [(study.rule, dict(views))]
    for lane in study.lanes:
        makers += [(spec, views[lane.name]) for spec in _components(lane)]  # type: ignore[misc]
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
