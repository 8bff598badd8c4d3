"""Estimators inside a model file: their own state where they offer one, otherwise skops."""

import io
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from cuefuse._files.zips import open_zip
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.registry import Registry, describe
from cuefuse._registry.spec import Spec, takes_device
from cuefuse._storage.archive import SIZE_LIMIT, SMALL_JSON_BYTES, array_header
from cuefuse.errors import ModelError, PluginError, listing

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
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
)
# Sparse matrices of counts pack some tenfold, and a very regular one a hundredfold.
MAX_SPARSE_RATIO = 200


@dataclass(frozen=True)
class _Attributes:
    """What an estimator of the class `owner` holds. Going through skops whole, they keep their exact types."""

    owner: str
    values: dict[str, Any]


def state_of(spec: Spec, estimator: Any) -> dict[str, Any]:
    with spec.blamed("failed to give its state"):
        if Abilities.of(estimator).gives_state:
            return {"state": estimator.get_state()}
        if not Abilities.of(estimator).learns:
            return {}
        # The class itself is not saved, as skops could not import one that was made in a function or loaded
        # from a file. It comes from the plugin, and its options from the config.
        own = {k: v for k, v in vars(estimator).items() if k not in spec.options or v is not spec.options[k]}
        if takes_device(spec.cls) and spec.options.get("device") is None:
            own.pop("device", None)  # The run that loads the model gives its own.
        return {"class": spec.cls.__name__, "attributes": _Attributes(spec.cls.__name__, own)}


def restored(spec: Spec, saved: dict[str, Any]) -> Any:
    if saved.get("class", spec.cls.__name__) != spec.cls.__name__:
        raise ModelError(f"It holds a {saved['class']}, but the {spec.component} is a {spec.cls.__name__}.")
    estimator = spec.build()
    with spec.blamed("failed to take its saved state"):
        if "state" in saved:
            estimator.set_state(saved["state"])
        elif "attributes" in saved:
            vars(estimator).update(saved["attributes"])
    return estimator


def scikit_learn_release() -> str:
    return ".".join(version("scikit-learn").split(".")[:2])


def _members_read(schema: bytes) -> list[dict[str, Any]]:
    """The nodes for which skops reads a member of its zip: all that name one, but those with an earlier one's id."""
    nodes = {}

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("file"), str):
            nodes[node.get("__id__") or object(), node["file"], node.get("__loader__")] = node
        return node

    json.loads(schema, object_hook=note)
    return list(nodes.values())


class Packer:
    """Packs and unpacks with skops, trusting only scikit-learn's types and the classes that plugins registered."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._spare_bytes = SMALL_JSON_BYTES

    def pack(self, value: Any) -> bytes:
        import skops.io

        remedy = "Give the component get_state() and set_state() that use JSON values and arrays."
        name, value = (value.owner, value.values) if isinstance(value, _Attributes) else (type(value).__name__, value)
        try:
            packed = skops.io.dumps(value)
        except Exception as error:
            raise ModelError(f"A {name} cannot be saved ({describe(error)}). {remedy}") from error
        if strangers := self._strangers(skops.io.get_untrusted_types(data=packed)):
            raise ModelError(f"A {name} cannot be saved: it holds {listing(strangers)}. {remedy}")
        return json.dumps(scikit_learn_release()).encode() + b"\n" + packed

    def unpack(self, data: bytes) -> Any:
        import skops.io

        release, _, packed = data.partition(b"\n")
        if (saved := json.loads(release)) != scikit_learn_release():
            raise ModelError(
                f"The model holds an estimator of scikit-learn {saved}, which {scikit_learn_release()} may misread. "
                f"Install scikit-learn=={saved}.*, or train again."
            )
        self._check_size(packed)
        untrusted = skops.io.get_untrusted_types(data=packed)
        if strangers := self._strangers(untrusted):
            raise ModelError(f"The model names {listing(strangers)}, which no installed plugin registered.")
        return skops.io.loads(packed, trusted=untrusted)

    def _check_size(self, packed: bytes) -> None:
        """Refuse a skops file that takes more bytes than it has. It lies in a zip already, and ratios multiply."""
        self._spare_bytes += len(packed)
        with open_zip(io.BytesIO(packed), SIZE_LIMIT) as archive:

            def take(name: str) -> bytes:
                self._spend(archive.getinfo(name).file_size)
                return archive.read(name)

            for node in _members_read(take("schema.json")):
                content = take(node["file"])
                if node["__loader__"] == "NdArrayNode":
                    array_header(content)
                elif node["__loader__"] == "SparseMatrixNode":  # One more zip, which SciPy deflates.
                    with open_zip(io.BytesIO(content), SIZE_LIMIT) as matrix:
                        unpacked = sum(member.file_size for member in matrix.infolist())
                    self._spend(max(unpacked - MAX_SPARSE_RATIO * len(content), 0))

    def _spend(self, size: int) -> None:
        self._spare_bytes -= size
        if self._spare_bytes < 0:
            raise ValueError("an estimator in it unpacks to more than it holds")

    def _strangers(self, names: list[str]) -> list[str]:
        strangers = {name for name in names if not name.startswith(_PARTS)}
        for component in (*self._registry.all("classifier"), *self._registry.all("fuser")):
            if strangers:
                with suppress(PluginError):
                    target = component.load()
                    module, name = target.__module__, target.__name__
                    # skops finds a class by importing its name.
                    if getattr(sys.modules.get(module), name, None) is target:
                        strangers.discard(f"{module}.{name}")
        return sorted(strangers)
