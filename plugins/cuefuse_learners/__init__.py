"""Classic classifiers and the fusion rules."""

from cuefuse.hooks import Components, hookimpl


@hookimpl
def cuefuse_classifiers() -> Components:
    return {}


@hookimpl
def cuefuse_fusers() -> Components:
    return {"mean": "cuefuse_learners.rules:Mean", "stack": "cuefuse_learners.stacking:Stack"}
