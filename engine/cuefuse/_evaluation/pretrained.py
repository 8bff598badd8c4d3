"""Which pretrained models an evaluation's features came from, and which works its components cite."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from cuefuse._extraction.measurement import Measurement
from cuefuse._model.dataset import Dataset
from cuefuse._registry.abilities import declared_citations
from cuefuse._registry.spec import Spec
from cuefuse._study.study import Study
from cuefuse.weights import HubModel


def pretrained_models(dataset: Dataset) -> dict[str, list[dict[str, str]]]:
    """By lane, the models of the readers, converters and extractors that measured any of its recordings.

    Returns:
        For each, the `component`, the `model`'s name, and its hub `revision` or else the `sha256` of its content.
    """
    found = {}
    for lane in dataset.jobs:
        steps = _measuring_steps(dataset, lane)
        models = []
        for name, weights in dict.fromkeys((step.name, weights) for step in steps for weights in step.weights):
            pin = {"revision": weights.revision} if isinstance(weights, HubModel) else {"sha256": weights.sha256}
            models.append({"component": name, "model": weights.name} | pin)
        if models:
            found[lane] = models
    return found


def citations(study: Study, dataset: Dataset) -> dict[str, dict[str, Any]]:
    """By name, the `kind` of each component that was used and cites anything, and its `bibtex` entries, unchecked."""
    specs = [step for lane in dataset.jobs for step in _measuring_steps(dataset, lane)]
    specs += [variant.classifier for lane in study.lanes for variant in lane.variants]
    found: dict[str, dict[str, Any]] = {}
    for spec in (*specs, study.rule):
        for entry in _entries(declared_citations(spec.cls), spec):
            own = found.setdefault(spec.name, {"kind": spec.component.kind, "bibtex": []})["bibtex"]
            if entry not in own:
                own.append(entry)
    return found


def _measuring_steps(dataset: Dataset, lane: str) -> list[Spec]:
    jobs = (job for rows in dataset.jobs[lane] for row in rows for job in row if isinstance(job.result, Measurement))
    return list(dict.fromkeys(step for job in jobs if job.request for step in (*job.request.steps, job.extractor.spec)))


def _entries(declared: Any, spec: Spec) -> Iterator[str]:
    """What is not text gives the name of its type, which publishing then reports as a malformed entry."""
    if isinstance(declared, Mapping):
        models = ["", *(weights.name.lower() for weights in spec.weights)]
        for pattern, entries in declared.items():
            if any(fnmatchcase(model, str(pattern).lower()) for model in models):
                yield from _entries(entries, spec)
    elif isinstance(declared, list | tuple):
        for entry in declared:
            yield from _entries(entry, spec)
    else:
        yield declared.encode(errors="replace").decode() if isinstance(declared, str) else type(declared).__name__
