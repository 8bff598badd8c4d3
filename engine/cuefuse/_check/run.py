"""Checking a study. A part that is wrong is noted, and the rest is checked without it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cuefuse._check.design import check_design
from cuefuse._check.inputs import check_inputs
from cuefuse._check.result import Check, noting
from cuefuse._check.timing import time_ahead
from cuefuse._execution import Progress
from cuefuse._extraction.cache import Cache
from cuefuse._model.savable import check_savable
from cuefuse._registry.registry import Registry
from cuefuse._study.config import Config, FusionConfig
from cuefuse._study.lanes import Lane
from cuefuse._study.manifest import Manifest
from cuefuse._study.one_person import on_one_person
from cuefuse._study.study import Study
from cuefuse.threads import cores
from cuefuse.weights import no_downloads
from cuefuse.weights._hub import no_look_ups


@no_look_ups()
def check_file(
    path: Path,
    plugins: Iterable[object],
    manifest: Path | None,
    thorough: bool,
    progress: Progress | None,
    jobs: int | None,
) -> Check:
    """Check the config at `path`, which may be too wrong to make an engine of. `manifest` replaces its own."""
    found = Check()
    with noting(found):
        study = _sound_part(Config.read(path), path.absolute().parent, Registry(plugins), found)
        return check(
            study.using(manifest), found, thorough=thorough, progress=progress, jobs=jobs, cache=Cache.default()
        )
    found.unchecked.append("The manifest and its files, as that takes the config and its plugins.")
    return found


def _sound_part(config: Config, base: Path, registry: Registry, found: Check) -> Study:
    lanes = []
    for name, lane in config.modalities.items():
        with noting(found):
            lanes.append(Lane.resolve(name, lane, registry, base))
    if len(lanes) < len(config.modalities):
        found.unchecked.append("The inputs of a lane whose settings are wrong were not checked.")
    with noting(found):
        lanes = list(on_one_person(lanes, config, registry, base))
    bare = config.model_copy(update={"modalities": {}})
    with noting(found):
        return Study.resolve(bare, base, registry).having(lanes)
    fusion = config.fusion.model_copy(update={"rule": FusionConfig().rule})
    return Study.resolve(bare.model_copy(update={"fusion": fusion}), base, registry).having(lanes)


@no_look_ups()
@no_downloads()
def check(
    study: Study,
    found: Check | None = None,
    *,
    thorough: bool,
    progress: Progress | None,
    jobs: int | None,
    cache: Cache | None,
) -> Check:
    """Find a study's problems without decoding its sound and video.

    Args:
        study: The study.
        found: What was already found, which is added to.
        thorough: Whether to read all tables and motion files, rather than those within a budget.
        progress: Is told of each file.
        jobs: The worker processes of the run whose time is estimated.
        cache: That run's cache.
    """
    found = found or Check()
    study = replace(study, lanes=tuple(map(_with_own_routes, study.lanes)))
    if study.lanes:
        with noting(found):
            check_savable(study)
    if failures := study.registry.failures().strip():
        found.warnings.append(failures)
    paths: list[Path | None] = [None]  # The study's own manifest.
    if study.config.evaluation.test_manifest:
        paths.append(study.config.evaluation.test_manifest)
    manifests = _readable_manifests(study, paths, found)
    if len(manifests) < len(paths):
        found.unchecked.append("The files were not looked into, as that takes the manifest's columns.")
        unfiled = replace(study, columns=replace(study.columns, inputs=(), segments=()))
        manifests = _readable_manifests(unfiled, paths, Check())
        if len(manifests) == len(paths):
            check_design(study, manifests, found)
        return found
    labels = check_design(study, manifests, found)
    if study.lanes:
        probes = check_inputs(study, manifests, labels, found, thorough, progress)
        found.time = time_ahead(probes, cache, workers=cores() if jobs is None else min(max(jobs, 1), cores()))
    return found


def _with_own_routes(lane: Lane) -> Lane:
    """Routes are remembered, and those that are found here may have models whose commits are made up."""
    extractors = tuple(extractor.trained(None) for extractor in lane.extractors)
    candidates = tuple((settings, _with_own_routes(candidate)) for settings, candidate in lane.candidates)
    return replace(lane, extractors=extractors, candidates=candidates)


def _readable_manifests(study: Study, paths: Iterable[Path | None], found: Check) -> list[Manifest]:
    manifests = []
    for path in paths:
        with noting(found):
            manifests.append(study.manifest(path, partial=bool(path), errors=found.errors))
    return manifests
