"""A lane for each input that has a fitting one, and the others to offer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cuefuse._init.kinds import Kind
from cuefuse._registry.registry import Registry
from cuefuse.errors import PluginError
from cuefuse.signals import Waveform

# Of the presets that read a signal, these suit any recording. The rest, such as gait, need a particular one.
GENERAL = ("speech", "body", "table", "text")
# A first result should come soon, so this stands in for the presets' networks.
QUICK, NETWORKS = "logistic", ("tcn-lstm", "gait-net")


@dataclass
class Lane:
    """`against` says why it is only offered."""

    name: str
    settings: dict[str, Any]
    about: str = ""
    against: str = ""


@dataclass(frozen=True)
class _Preset:
    name: str
    reads: type
    settings: dict[str, Any]
    about: str
    general: bool
    classifier: Any = None


def _presets(registry: Registry) -> Iterator[_Preset]:
    """The modalities, the general ones first, and then an extractor for each signal that none of them reads."""
    found = []
    for component in registry.all("modality"):
        with suppress(PluginError, ValueError, AttributeError):
            modality = component.load()
            names = [choice if isinstance(choice, str) else choice["name"] for choice in modality.features]
            (reads,) = {registry.get("extractor", name).load().reads for name in names}
            general = (
                component.name in GENERAL or not component.installed or reads.__module__.split(".")[0] != "cuefuse"
            )
            settings, about = {"kind": component.name}, f"{modality.description.rstrip('.') or component.name}."
            found.append(_Preset(component.name, reads, settings, about, general, modality.classifier))
    yield from sorted(found, key=lambda preset: preset.name not in GENERAL)
    served = {preset.reads for preset in found}
    for component in registry.all("extractor"):
        with suppress(PluginError, AttributeError):
            if (reads := component.load().reads) not in served:
                yield _Preset(component.name, reads, {"features": component.name, "classifier": QUICK}, "", True)


def _conversions(registry: Registry) -> list[tuple[type, type]]:
    found = []
    for component in registry.all("reader"):
        with suppress(PluginError, AttributeError):
            found.append((component.load().reads, component.load().gives))
    return found


def lanes_for(inputs: Mapping[str, Kind], registry: Registry, spans: bool, turns: str | None) -> list[Lane]:
    presets, conversions = list(_presets(registry)), _conversions(registry)
    heard = any(kind.signals[0] is Waveform for kind in inputs.values())
    lanes: list[Lane] = []
    for column, kind in inputs.items():
        converted = [gives for reads, gives in conversions if issubclass(kind.signals[0], reads)]
        for preset in presets:
            direct = any(issubclass(signal, preset.reads) for signal in kind.signals)
            if not direct and not any(issubclass(signal, preset.reads) for signal in converted):
                continue
            lane = Lane(_name(preset.name, column, lanes), preset.settings | {"input": column}, preset.about)
            if kind.obstacle:
                lane.against = f"Its reader needs more: {kind.obstacle}"
            elif spans and not kind.timed and not kind.ids:
                lane.against = "These files have no clock, so every span of a file would get the same features."
            elif not direct:
                lane.against = "It follows the person through every frame, which takes long."
            elif not preset.general:
                lane.against = "It suits only some recordings."
            elif preset.reads is Waveform and heard and kind.signals[0] is not Waveform:
                lane.against = "The camera has sound too, but a separate microphone is usually better."
            if preset.classifier in NETWORKS:
                lane.settings["classifier"] = QUICK
                lane.about += f" Without the line for the classifier it trains {preset.classifier}, which is slower."
            if preset.reads is Waveform and turns:
                lane.settings["segments"] = turns
            if kind.labelled and preset.name == "table":
                lane.settings["features"] = [{"name": "columns", "exclude": ["label", "class"]}]
            lanes.append(lane)
    # A config needs a lane, however slow or doubtful.
    if lanes and all(lane.against for lane in lanes):
        lanes[0].about, lanes[0].against = f"{lanes[0].about} {lanes[0].against}", ""
    return sorted(lanes, key=lambda lane: bool(lane.against))


def _name(preset: str, column: str, lanes: Sequence[Lane]) -> str:
    taken = {lane.name.casefold() for lane in lanes}
    own = column if column.startswith(f"{preset}_") else preset
    names = (own, f"{preset}_{column}", f"lane_{len(lanes) + 1}")
    return next(name for name in names if re.fullmatch(r"\w[\w-]{0,58}\w", name) and name.casefold() not in taken)
