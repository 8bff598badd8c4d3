"""Estimators inside a model file: their own state where they offer one, otherwise skops."""

import json
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from cuefuse.errors import ModelError, PluginError, listing
from cuefuse.plugins.registry import Registry, describe
from cuefuse.plugins.spec import Spec

# What scikit-learn's fitted estimators hold besides estimators, and skops does not trust by itself.
_PARTS = (
    "sklearn._loss.",
    "sklearn.calibration._",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._ball_tree.",
    "sklearn.neighbors._kd_tree.",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.",
    "numpy.dtype",
)


def state_of(spec: Spec, estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_state"):
        with spec.blamed("failed to give its state"):
            return {"state": estimator.get_state()}
    return {"object": estimator} if hasattr(estimator, "fit") else {}


def restored(spec: Spec, saved: dict[str, Any]) -> Any:
    if "object" in saved:
        if type(saved["object"]) is not spec.cls:
            raise ModelError(f"The model holds a {type(saved['object']).__name__} for the {spec.component}.")
        return saved["object"]
    estimator = spec.build()
    if "state" in saved:
        with spec.blamed("failed to take its saved state"):
            estimator.set_state(saved["state"])
    return estimator


def scikit_learn_release() -> str:
    return ".".join(version("scikit-learn").split(".")[:2])


class Packer:
    """Packs and unpacks with skops, trusting only scikit-learn's types and the classes that plugins registered."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def pack(self, value: Any) -> bytes:
        import skops.io

        remedy = "Give the component get_state() and set_state() that use JSON values and arrays."
        try:
            packed = skops.io.dumps(value)
        except Exception as error:
            raise ModelError(f"A {type(value).__name__} cannot be saved ({describe(error)}). {remedy}") from error
        if strangers := self._strangers(skops.io.get_untrusted_types(data=packed)):
            raise ModelError(f"A {type(value).__name__} holds {listing(strangers)}, which would not load. {remedy}")
        return json.dumps(scikit_learn_release()).encode() + b"\n" + packed

    def unpack(self, data: bytes) -> Any:
        import skops.io

        release, _, packed = data.partition(b"\n")
        if (saved := json.loads(release)) != scikit_learn_release():
            raise ModelError(
                f"The model holds an estimator of scikit-learn {saved}, which {scikit_learn_release()} may misread. "
                f"Install scikit-learn=={saved}.*, or train again."
            )
        untrusted = skops.io.get_untrusted_types(data=packed)
        if strangers := self._strangers(untrusted):
            raise ModelError(f"The model names {listing(strangers)}, which no installed plugin registered.")
        return skops.io.loads(packed, trusted=untrusted)

    def _strangers(self, names: list[str]) -> list[str]:
        strangers = {name for name in names if not name.startswith(_PARTS)}
        for component in (*self._registry.all("classifier"), *self._registry.all("fuser")):
            if strangers:
                with suppress(PluginError):
                    target = component.load()
                    strangers.discard(f"{target.__module__}.{target.__name__}")
        return sorted(strangers)
