"""Training the model that is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from cuefuse._execution import Executor
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.measurement import Measurement
from cuefuse._fusion.model import Fusion
from cuefuse._fusion.outlook import fold_outlook, outlook
from cuefuse._fusion.rater import Rater
from cuefuse._fusion.trainer import UNLEARNT, FusionSettings, FusionTrainer
from cuefuse._learning.held_out import FitTask, Learner, cross_validate, run_fits
from cuefuse._learning.lane_model import LaneModel, Targets
from cuefuse._learning.lengths import Length
from cuefuse._learning.rating import RatingTargets
from cuefuse._learning.splitter import Splitter
from cuefuse._model.dataset import Dataset
from cuefuse._model.model import Model
from cuefuse._model.undecided import model_decisions
from cuefuse._storage.outputs import plain
from cuefuse._study.forms import SignalForm
from cuefuse._study.lanes import Lane
from cuefuse._study.study import Study
from cuefuse.errors import InputError


def learn(
    learners: Mapping[str, Learner],
    targets: Targets,
    splitter: Splitter,
    settings: FusionSettings,
    executor: Executor,
    done: dict[Any, Any] | None = None,
) -> tuple[dict[str, LaneModel], Fusion, list[str]]:
    """Each lane fitted on all it may train on, the fusion of their held-out predictions, and any warnings."""
    present = [learner.data.present for learner in learners.values()]
    settings = settings.for_training(present, targets.y, splitter.trainable.nonzero()[0])
    fold = splitter.final_fold(targets.y, settings.learns or isinstance(targets, RatingTargets))
    seed = settings.seed
    (held,) = cross_validate(learners, targets, [fold], seed, executor, done)
    tasks = [FitTask(name, learner, targets, (seed, 0), fold.train) for name, learner in learners.items()]
    classifiers = dict(zip(learners, run_fits(tasks, executor, "Training"), strict=True))
    if all(len(classifier.seen) < 2 for classifier in classifiers.values()):
        raise InputError("No lane is present for two classes, so there is nothing to learn.")
    trainer = FusionTrainer(settings, held.inner, targets.y[fold.train], targets.groups[fold.train])
    fusion = replace(trainer.fusion(), threshold=trainer.threshold(), outlook=outlook([fold_outlook(trainer.trial)]))
    if isinstance(targets, RatingTargets):
        fusion = replace(fusion, rater=Rater.fit(held.inner, targets, fold.train))
    return classifiers, fusion, [UNLEARNT] if settings.learns and not trainer.able else []


def _trained_on(lane: Lane, rows: Sequence[Sequence[ExtractionJob]], rates: Mapping[str, float | None]) -> Lane:
    """The lane with what it must know of these recordings to treat later ones alike."""
    extractors = []
    for place, extractor in enumerate(lane.extractors):
        jobs = [row[place] for row in rows if isinstance(row[place].result, Measurement)]
        taken = [(job.source, job.request.route) for job in jobs if job.request]
        provenance = extractor.router.record(taken, extractor.spec.cls.reads)
        form = SignalForm.common([job.result.form for job in jobs if isinstance(job.result, Measurement)])
        if lane.passes_through:
            form = form._replace(rate=None)
        extractors.append(extractor.trained(provenance, form, rates.get(extractor.key)))
    return replace(lane, extractors=tuple(extractors))


def train(study: Study, dataset: Dataset, executor: Executor, figures: dict[str, Any]) -> Model:
    """The model that is kept: fitted on all that the study may train on, and carrying these `figures`."""
    recordings = dataset.recording_list
    targets, splitter, settings = recordings.targets, recordings.splitter, recordings.settings
    classifiers, fusion, warnings = learn(dataset.learners, targets, splitter, settings, executor, dataset.fits)
    figures = figures | {"decisions": model_decisions(study.config, fusion)}
    if warnings:
        figures["warnings"] = [*figures.get("warnings", []), *warnings]
    lanes, layouts, lengths, norms, setups, choices = [], {}, {}, {}, {}, {}
    for lane in study.lanes:
        number = classifiers[lane.name].candidate
        chosen, jobs = lane.variants[number], dataset.jobs[lane.name][number]
        data = dataset.learners[lane.name].datasets[number]
        lanes.append(_trained_on(chosen, list(compress(jobs, splitter.trainable)), data.rates))
        layouts[lane.name] = data.layout
        setups[lane.name] = dataset.setups[lane.name][number]
        if lane.candidates:
            choices[lane.name] = lane.candidates[number][0]
        if lane.baseline:
            norms[lane.name] = dataset.norm_sizes[lane.name][number]
        if length := Length.of(chosen.config.window, dataset.seconds[lane.name][number][splitter.trainable]):
            lengths[lane.name] = length
    if choices:
        figures["chosen"] = choices
    study = study.having(lanes)
    files, absent = study.option_files(), dataset.absences()
    classes, figures = targets.classes, plain(figures)
    return Model(study, classes, layouts, classifiers, fusion, figures, files, lengths, norms, setups, absent)
