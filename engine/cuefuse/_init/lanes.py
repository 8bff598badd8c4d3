"""A lane for each input that a modality suits, and the others to offer, from what the plugins declare."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cuefuse._init.kinds import COLUMNS, LABEL_COLUMNS, FileKind
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.presets import Preset, converted_from, declared, presets
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import parameters
from cuefuse.hooks import DEFAULT_CLASSIFIER, Modality
from cuefuse.signals import Waveform


@dataclass
class DraftLane:
    """A lane of the config. With an `objection` it is only offered, as a comment."""

    name: str
    settings: dict[str, Any]
    description: str
    objection: str


def choose_lanes(inputs: Mapping[str, FileKind], registry: Registry, spans: bool, turns: str | None) -> list[DraftLane]:
    """Pair each input with each modality that can read it. Those that are only offered come last.

    Args:
        inputs: The kind of the files in each of the manifest's columns.
        registry: The plugins.
        spans: Whether rows are spans of their files.
        turns: The column of the subject's turns, if there is one.
    """
    # The first may have to serve for want of any other, so it should suit any recording and read a common signal.
    modalities = sorted(
        presets(registry), key=lambda preset: (bool(preset.modality.needs), preset.reads not in COLUMNS)
    )
    makeshifts = _makeshift_presets(registry, served=[preset.reads for preset in modalities])
    has_microphone = any(kind.signals[0] is Waveform for kind in inputs.values())
    lanes: list[DraftLane] = []
    for column, kind in inputs.items():
        signals = [*kind.signals, *converted_from(registry, kind.signals[0])]
        for preset in modalities + makeshifts:
            if not any(issubclass(signal, preset.reads) for signal in signals):
                continue
            settings: dict[str, Any] = {"kind": preset.name, "input": column}
            if preset in makeshifts:
                settings = {"features": preset.name, "classifier": DEFAULT_CLASSIFIER, "input": column}
            description = f"{preset.modality.description.rstrip('.') or preset.name}."
            if preset.modality.quick_classifier:
                settings["classifier"] = preset.modality.quick_classifier
                slow = preset.modality.classifier
                slow = slow if isinstance(slow, str) else slow["name"]
                description += f" Without the line for the classifier it trains {slow}, which is slower."
            if turns and preset.reads is Waveform:
                settings["segments"] = turns
            if kind.labelled and any(_can_exclude(extractor) for extractor, _ in preset.extractors):
                settings["features"] = [_without_labels(*extractor) for extractor in preset.extractors]
            objection = _objection(preset, kind, spans, has_microphone)
            lanes.append(DraftLane(_free_name(preset.name, column, lanes), settings, description, objection))
    # A config needs a lane, however slow or doubtful.
    if lanes and all(lane.objection for lane in lanes):
        lanes[0].description += f" {lanes[0].objection}"
        lanes[0].objection = ""
    return sorted(lanes, key=lambda lane: bool(lane.objection))


def _objection(preset: Preset, kind: FileKind, spans: bool, has_microphone: bool) -> str:
    """Why a modality that can read these files should only be offered, or nothing."""
    if kind.obstacle:
        return f"Its reader needs more: {kind.obstacle}"
    if spans and not kind.timed and not kind.ids:
        return "These files have no clock, so every span of a file would get the same features."
    if preset.modality.needs:
        return f"It suits only recordings with {preset.modality.needs}."
    if not any(issubclass(signal, preset.reads) for signal in kind.signals):
        return "A converter must first go through every file, which takes long."
    if preset.reads is Waveform and has_microphone and kind.signals[0] is not Waveform:
        return "The camera has sound too, but a separate microphone is usually better."
    return ""


def _makeshift_presets(registry: Registry, served: list[type]) -> list[Preset]:
    """A preset for each extractor of a signal that no modality reads."""
    found = []
    for component, extractor in declared(registry, "extractor"):
        if isinstance(extractor.reads, type) and extractor.reads not in served:
            modality = Modality([component.name], DEFAULT_CLASSIFIER)
            choice = (component.load(), {"name": component.name})
            found.append(Preset(component.name, modality, extractor.reads, [choice]))
    return found


def _can_exclude(extractor: type) -> bool:
    """Whether an extractor gives a table's own columns, and can be told to leave some out."""
    return Abilities.of(extractor).verbatim and "exclude" in parameters(extractor)


def _without_labels(extractor: type, choice: dict[str, Any]) -> dict[str, Any]:
    if not _can_exclude(extractor):
        return choice
    excluded = choice.get("exclude", [])
    excluded = [excluded] if isinstance(excluded, str) else excluded
    return choice | {"exclude": [*excluded, *LABEL_COLUMNS]}


def _free_name(preset: str, column: str, lanes: list[DraftLane]) -> str:
    taken = {lane.name.casefold() for lane in lanes}
    names = (column if column.startswith(f"{preset}_") else preset, f"{preset}_{column}", f"lane_{len(lanes) + 1}")
    return next(name for name in names if re.fullmatch(r"\w[\w-]{0,58}\w", name) and name.casefold() not in taken)
