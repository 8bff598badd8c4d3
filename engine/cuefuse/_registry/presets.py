"""Which signal each modality reads, and which signals files and converters give, as the plugins declare it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cuefuse._registry.abilities import Abilities
from cuefuse._registry.registry import Component, Registry
from cuefuse.errors import CuefuseError
from cuefuse.hooks import Modality


@dataclass(frozen=True)
class Preset:
    """A modality whose extractors all read one class of signal.

    Attributes:
        extractors: Each one's class, and its name and options as a config gives them.
    """

    name: str
    modality: Modality
    reads: type
    extractors: list[tuple[type, dict[str, Any]]]


def presets(registry: Registry) -> list[Preset]:
    """List the modalities by name, without those that are broken or read several classes of signal."""
    found = []
    for component in registry.all("modality"):
        with suppress(CuefuseError):
            modality = component.load()
            extractors = []
            for choice in modality.features:
                options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
                extractors.append((registry.get("extractor", options.get("name", "")).load(), options))
            signals = [Abilities.of(extractor).reads for extractor, _ in extractors]
            if len(set(signals)) == 1 and isinstance(signals[0], type):
                found.append(Preset(component.name, modality, signals[0], extractors))
    return found


def abilities_of(registry: Registry, kind: str) -> list[tuple[Component, Abilities]]:
    """List the components of a kind that can be imported, each with what its class declares."""
    found = []
    for component in registry.all(kind):
        with suppress(CuefuseError):
            found.append((component, Abilities.of(component.load())))
    return found


def file_readers(registry: Registry) -> list[tuple[Component, Abilities]]:
    """List the readers of files, as against converters."""
    return [(reader, able) for reader, able in abilities_of(registry, "reader") if able.gives and not able.reads]


def converted_from(registry: Registry, signal: type) -> list[type]:
    """List the classes of signal that a converter makes of `signal`."""
    converters = [able for _, able in abilities_of(registry, "reader") if able.reads and able.gives]
    return [converter.gives for converter in converters if issubclass(signal, converter.reads)]
