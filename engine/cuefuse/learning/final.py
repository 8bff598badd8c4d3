"""Training the model that is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from cuefuse.errors import InputError
from cuefuse.execution import Executor
from cuefuse.extraction.forms import Form
from cuefuse.extraction.measurement import Measurement
from cuefuse.extraction.plan import Use
from cuefuse.fusion.model import Fusion
from cuefuse.fusion.trainer import UNLEARNT, Settings, Trainer
from cuefuse.learning.design import Design
from cuefuse.learning.held_out import FitTask, Learner, hold_out, run_fits
from cuefuse.learning.lane_model import LaneModel, Targets
from cuefuse.learning.lengths import Length
from cuefuse.model import Model
from cuefuse.storage.outputs import plain
from cuefuse.study.corpus import Corpus
from cuefuse.study.lanes import Lane
from cuefuse.study.study import Study


def learn(
    learners: Mapping[str, Learner],
    targets: Targets,
    design: Design,
    settings: Settings,
    executor: Executor,
    done: dict[Any, Any] | None = None,
) -> tuple[dict[str, LaneModel], Fusion, list[str]]:
    """Each lane fitted on all it may train on, the fusion of their held-out predictions, and any warnings."""
    present = [learner.data.present for learner in learners.values()]
    settings = settings.for_training(present, targets.y, design.trainable.nonzero()[0])
    fold, seed = design.final_fold(targets.y, settings.learns), settings.seed
    (held,) = hold_out(learners, targets, [fold], seed, executor, done)
    tasks = [FitTask(name, learner, targets, (seed, 0), fold.train) for name, learner in learners.items()]
    classifiers = dict(zip(learners, run_fits(tasks, executor, "Training"), strict=True))
    if all(len(classifier.seen) < 2 for classifier in classifiers.values()):
        raise InputError("No lane is present for two classes, so there is nothing to learn.")
    trainer = Trainer(settings, held.inner, targets.y[fold.train], targets.groups[fold.train])
    fusion = replace(trainer.fusion(), threshold=trainer.threshold())
    return classifiers, fusion, [UNLEARNT] if settings.learns and not trainer.able else []


def _trained_on(lane: Lane, rows: Sequence[Sequence[Use]], rates: Mapping[str, float | None]) -> Lane:
    """The lane with what it must know of these recordings to treat later ones alike."""
    extractors = []
    for place, extractor in enumerate(lane.extractors):
        uses = [row[place] for row in rows if isinstance(row[place].result, Measurement)]
        taken = [(use.source, use.request.route) for use in uses if use.request]
        provenance = extractor.router.record(taken, extractor.spec.cls.reads)
        form = Form.common([use.result.form for use in uses if isinstance(use.result, Measurement)])
        if lane.passes_through:
            form = form._replace(rate=None)
        extractors.append(extractor.trained(provenance, form, rates.get(extractor.key)))
    return replace(lane, extractors=tuple(extractors))


def train(study: Study, corpus: Corpus, executor: Executor, figures: dict[str, Any]) -> Model:
    targets, design, settings = corpus.roster.targets, corpus.roster.design, corpus.roster.settings
    classifiers, fusion, warnings = learn(corpus.learners, targets, design, settings, executor, corpus.fits)
    if warnings:
        figures = figures | {"warnings": [*figures.get("warnings", []), *warnings]}
    lanes, layouts, lengths, norms, setups = [], {}, {}, {}, {}
    for lane in study.lanes:
        number = classifiers[lane.name].candidate
        chosen, uses = lane.variants[number], corpus.uses[lane.name][number]
        data = corpus.learners[lane.name].datasets[number]
        lanes.append(_trained_on(chosen, list(compress(uses, design.trainable)), data.rates))
        layouts[lane.name] = data.layout
        setups[lane.name] = corpus.setups[lane.name][number]
        if lane.baseline:
            norms[lane.name] = corpus.norm_sizes[lane.name][number]
        if length := Length.of(chosen.config.window, corpus.seconds[lane.name][number][design.trainable]):
            lengths[lane.name] = length
    kept = {lane.name: lane.candidates[classifiers[lane.name].candidate][0] for lane in study.lanes if lane.candidates}
    study, figures = study.having(lanes), figures | ({"chosen": kept} if kept else {})
    files, absent = study.option_files(), corpus.absences()
    classes, figures = targets.classes, plain(figures)
    return Model(study, classes, layouts, classifiers, fusion, figures, files, lengths, norms, setups, absent)
