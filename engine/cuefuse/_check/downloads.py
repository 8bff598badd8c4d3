"""The pretrained weights that a run would have to download."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from rich.filesize import decimal

from cuefuse._registry.abilities import stated_download
from cuefuse._registry.spec import Spec
from cuefuse.weights import HubModel, Weights, Wheel, located, needed
from cuefuse.weights._hub import fetch_command


@dataclass(frozen=True)
class Download:
    """A hub model, wheel or file that is not on this machine.

    Attributes:
        size: In bytes, or None where its component does not say.
        licence: None where its component does not say.
        command: What fetches it.
    """

    name: str
    size: int | None
    licence: str | None
    command: str

    def __str__(self) -> str:
        size = "size not known" if self.size is None else decimal(self.size)
        return f"{self.name} ({size}, {self.licence})" if self.licence else f"{self.name} ({size})"


def downloads_ahead(components: Iterable[Spec]) -> list[Download]:
    """List by name what these components need and this machine lacks. Call it within `no_look_ups`."""
    found = set()
    for spec in {(spec.cls, spec.options_key): spec for spec in components}.values():
        for weights in spec.weights:
            if isinstance(weights, HubModel | Weights) and not located(weights):
                name = _name(weights)
                found.add(Download(name, *stated_download(spec.cls, name), _command(spec, weights)))
    return sorted(found, key=lambda download: (download.name, download.command))


def _name(weights: HubModel | Weights) -> str:
    """A wheel comes once, however many files are taken from it."""
    wheel = weights.sources[0] if isinstance(weights, Weights) and weights.sources else None
    return wheel.file if isinstance(wheel, Wheel) else weights.name


def _command(spec: Spec, weights: HubModel | Weights) -> str:
    if isinstance(weights, Weights) or weights in needed(spec.cls, {}):
        return shlex.join(["cuefuse", "models", "fetch", spec.name])
    return fetch_command(weights)
