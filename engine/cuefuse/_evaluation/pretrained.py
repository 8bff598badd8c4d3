"""Which pretrained models an evaluation's features came from."""

from cuefuse._extraction.measurement import Measurement
from cuefuse._model.dataset import Dataset
from cuefuse.weights import HubModel


def pretrained_models(dataset: Dataset) -> dict[str, list[dict[str, str]]]:
    """By lane, the models of the readers, converters and extractors that measured any of its recordings.

    Returns:
        For each, the `component`, the `model`'s name, and its hub `revision` or else the `sha256` of its content.
    """
    found = {}
    for lane, candidates in dataset.jobs.items():
        jobs = (job for rows in candidates for row in rows for job in row if isinstance(job.result, Measurement))
        steps = dict.fromkeys(step for job in jobs if job.request for step in (*job.request.steps, job.extractor.spec))
        models = []
        for name, weights in dict.fromkeys((step.name, weights) for step in steps for weights in step.weights):
            pin = {"revision": weights.revision} if isinstance(weights, HubModel) else {"sha256": weights.sha256}
            models.append({"component": name, "model": weights.name} | pin)
        if models:
            found[lane] = models
    return found
