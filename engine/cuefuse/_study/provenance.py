"""How a lane's training recordings were read and converted, so that later ones are treated alike."""

from dataclasses import dataclass, field
from typing import Any

from cuefuse._files.digests import file_digest
from cuefuse._registry.spec import Spec, defaults, named_files
from cuefuse.errors import ModelError


@dataclass(frozen=True)
class Provenance:
    """A step is a reader or a converter. Models of formats 1 and 2 recorded nothing, so theirs is empty.

    Attributes:
        routes: The names of the steps that were taken, by the file's ending or the class of the signal in memory.
        converters: The converters among those steps, each with the plugin that gave it.
        defaults: By step, the default options of the time, for every step that could have served the lane.
        weights: By step that was taken, what `weight_digests` gave.
    """

    routes: dict[str, list[str]] = field(default_factory=dict)
    converters: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    weights: dict[str, list[str]] = field(default_factory=dict)


def source_kind(kind: str | type) -> str:
    """The key in `Provenance.routes` for a file's ending or a signal's class."""
    return kind if isinstance(kind, str) else kind.__name__


def weight_digests(spec: Spec) -> list[str]:
    """Fingerprints of the weights that a component needs, and of the files that its defaults name."""
    files = named_files([value for name, value in defaults(spec.cls).items() if name not in spec.options])
    return sorted([weights.sha256.lower() for weights in spec.weights] + [file_digest(path) for path in files])


def check_weights(spec: Spec, trained_with: list[str]) -> None:
    """Raise `ModelError` unless the component has the weights that `weight_digests` found in training."""
    if weight_digests(spec) != trained_with:
        raise ModelError(
            f"The {spec.component} has other weights than when the model was trained. "
            "Install the version of that plugin that it was trained with, or train again."
        )
