"""A lane for each input that a modality suits, and the others to offer, from what the plugins declare."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cuefuse._init.kinds import COLUMNS
from cuefuse._init.material import Material
from cuefuse._init.notes import Notes
from cuefuse._init.samples import judged
from cuefuse._registry.abilities import Abilities, cpu_per_second
from cuefuse._registry.presets import Preset, abilities_of, converted_from, presets
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import parameters
from cuefuse._study.config import AUTO
from cuefuse.hooks import DEFAULT_CLASSIFIER, Modality
from cuefuse.signals import Text, Turns, Waveform

# Seconds in which a question and its answer fit. A shorter clip was cut to hold one person's utterance.
MIN_CONVERSATION_SECONDS = 10.0
# An input that fewer of the rows have, such as a few transcripts, does not replace one that is made from the sound.
MIN_COVERAGE = 0.5


@dataclass
class DraftLane:
    """A lane of the config. With an `objection` it is only offered, as a comment, and so are its `offers`."""

    name: str
    settings: dict[str, Any]
    description: str
    objection: str
    offers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Pairing:
    """A modality with an input that it can read. `signal` is what the files give it, or give its converter."""

    preset: Preset
    column: str
    material: Material
    signal: type

    @property
    def converted(self) -> bool:
        return not issubclass(self.signal, self.preset.reads)

    @property
    def hears(self) -> bool:
        return issubclass(self.signal, Waveform)


def choose_lanes(
    inputs: Mapping[str, Material], registry: Registry, spans: bool, turns: str | None, pretrained: bool, notes: Notes
) -> list[DraftLane]:
    """Pair each input with each modality that can read it. Those that are only offered come last.

    Args:
        inputs: What each of the manifest's columns holds.
        registry: The plugins.
        spans: Whether rows are spans of their files.
        turns: The column of the subject's turns, if there is one.
        pretrained: Whether lanes that need pretrained weights are wanted.
        notes: Is told what kept the files from being looked at.
    """
    # The first may have to serve for want of any other, so it should suit any recording and read a common signal.
    modalities = sorted(
        presets(registry), key=lambda preset: (bool(preset.modality.needs), preset.reads not in COLUMNS)
    )
    makeshifts = _makeshift_presets(registry, served=[preset.reads for preset in modalities])
    pairings = _pairings(inputs, modalities + makeshifts, registry)
    finds_turns = Turns in converted_from(registry, Waveform)
    verdicts = {}
    for column, material in inputs.items():
        with_judge = [each.preset for each in pairings if each.column == column and each.preset.modality.judge]
        verdicts[column] = {} if _unusable(material, spans) else judged(material, with_judge, pretrained, notes)
    lanes: list[DraftLane] = []
    for pairing in pairings:
        lane = _lane(pairing, is_modality=pairing.preset not in makeshifts)
        lane.objection = _unusable(pairing.material, spans) or _unsuited(pairing, pairings, verdicts)
        lane.objection = lane.objection or _outdone(pairing, pairings, spans)
        if not pretrained and pairing.preset.modality.unweighted_reader and pairing.material.weighted(lane.settings):
            lane.settings["reader"] = dict(pairing.preset.modality.unweighted_reader)
        if not (pretrained or lane.objection) and pairing.material.weighted(lane.settings):
            lane.objection = "It needs pretrained weights."
        if not lane.objection:
            lane.objection = pairing.material.missing_libraries(lane.settings)
            notes.doubt("Lanes were left out", [lane.objection] if lane.objection else [])
        # A transcript that names its speakers needs no other file to tell whose words they are.
        kind = pairing.material.kind
        if turns and (pairing.hears or (pairing.signal is Text and kind.timed and not kind.has_speakers)):
            lane.settings["segments"] = turns
        elif turns and kind.timed and pairing.signal is not Text:
            lane.offers["segments"] = turns
        elif finds_turns and pairing.hears:
            wanted = pretrained and pairing.material.long_seconds >= MIN_CONVERSATION_SECONDS
            wanted = wanted and not pairing.material.missing_libraries(lane.settings | {"segments": AUTO})
            (lane.settings if wanted else lane.offers)["segments"] = AUTO
        lanes.append(lane)
    # A config needs a lane, however slow or doubtful.
    if lanes and all(lane.objection for lane in lanes):
        readable = [lane for lane in lanes if not _unusable(inputs[lane.settings["input"]], spans)] or lanes
        unweighted = (lane for lane in readable if not inputs[lane.settings["input"]].weighted(lane.settings))
        lane = readable[0] if pretrained else next(unweighted, readable[0])
        lane.description += f" {lane.objection}"
        lane.objection = ""
    lanes.sort(key=lambda lane: bool(lane.objection))
    for number, lane in enumerate(lanes):
        lane.name = _free_name(lane.name, lane.settings["input"], lanes[:number])
    return lanes


def _pairings(inputs: Mapping[str, Material], modalities: Sequence[Preset], registry: Registry) -> list[_Pairing]:
    found = []
    for column, material in inputs.items():
        # Each signal that can be had, with the files' own that it comes from. Those that need no converter come first.
        signals = material.kind.signals
        origins = [(signal, signal) for signal in signals]
        origins += [(made, signal) for signal in signals for made in converted_from(registry, signal)]
        for preset in modalities:
            if origin := next((own for made, own in origins if issubclass(made, preset.reads)), None):
                found.append(_Pairing(preset, column, material, origin))
    return found


def _lane(pairing: _Pairing, is_modality: bool) -> DraftLane:
    preset = pairing.preset
    settings: dict[str, Any] = {"kind": preset.name, "input": pairing.column}
    if not is_modality:
        settings = {"features": preset.name, "classifier": DEFAULT_CLASSIFIER, "input": pairing.column}
    description = f"{preset.modality.description.rstrip('.') or preset.name}."
    if preset.modality.quick_classifier:
        settings["classifier"] = preset.modality.quick_classifier
        slow = preset.modality.classifier
        slow = slow if isinstance(slow, str) else slow["name"]
        description += f" Without the line for the classifier it trains {slow}, which is slower."
    if pairing.material.options_from_video:
        settings["reader"] = pairing.material.options_from_video
        description += " The reader's options are those of the videos."
    telling = pairing.material.kind.telling
    if telling and any(_can_exclude(extractor) for extractor, _ in preset.extractors):
        settings["features"] = [_excluding(telling, *extractor) for extractor in preset.extractors]
    return DraftLane(preset.name, settings, description, "")


def _unsuited(pairing: _Pairing, pairings: Sequence[_Pairing], verdicts: Mapping[str, Mapping[str, str]]) -> str:
    """Why these files may not suit a modality, or nothing. `verdicts` is what `judged` gave for each column."""
    modality = pairing.preset.modality
    if pairing.preset.name in verdicts[pairing.column]:
        return verdicts[pairing.column][pairing.preset.name]
    if modality.needs:
        return f"It suits only recordings with {modality.needs}."
    if not pairing.converted or pairing.hears:
        return ""
    # Where the files could not be judged, the cheapest lane that suits any recording is worth a try.
    rivals = [each for each in pairings if each.column == pairing.column and each.converted and not each.hears]
    if _cost(pairing) == min(_cost(each) for each in rivals if not each.preset.modality.needs) < math.inf:
        return ""
    return "A converter must first go through every file, which takes long."


def _cost(pairing: _Pairing) -> float:
    """CPU seconds that the pretrained networks take for a second of recording. Infinite if not stated."""
    specs = pairing.material.weighted({"kind": pairing.preset.name, "input": pairing.column})
    costs = {spec.name: cpu_per_second(spec.cls, [each.name for each in spec.weights]) for spec in specs}
    return sum(math.inf if cost is None else cost for cost in costs.values()) or math.inf


def _outdone(pairing: _Pairing, pairings: Sequence[_Pairing], spans: bool) -> str:
    """How another input serves the same modality better, or nothing."""
    kind = pairing.material.kind
    for rival in pairings:
        if rival.preset is not pairing.preset or _unusable(rival.material, spans):
            continue
        if pairing.converted and not rival.converted and rival.material.coverage >= MIN_COVERAGE:
            return f"It could be made from the sound, but the files in {rival.column} are usually better."
        if pairing.hears and kind.signals[0] is not Waveform and rival.material.kind.signals[0] is Waveform:
            return "The camera has sound too, but a separate microphone is usually better."
    return ""


def _unusable(material: Material, spans: bool) -> str:
    """Why no lane should read these files as they are, or nothing."""
    kind = material.kind
    if kind.obstacle and not material.options_from_video:
        return f"Its reader needs more: {kind.obstacle}"
    if spans and not kind.timed and not kind.ids:
        return "These files have no clock, so every span of a file would get the same features."
    return ""


def _makeshift_presets(registry: Registry, served: list[type]) -> list[Preset]:
    """A preset for each extractor of a signal that no modality reads."""
    found = []
    for component, extractor in abilities_of(registry, "extractor"):
        if isinstance(extractor.reads, type) and extractor.reads not in served:
            modality = Modality([component.name], DEFAULT_CLASSIFIER)
            choice = (component.load(), {"name": component.name})
            found.append(Preset(component.name, modality, extractor.reads, [choice]))
    return found


def _can_exclude(extractor: type) -> bool:
    """Whether an extractor gives a table's own columns, and can be told to leave some out."""
    return Abilities.of(extractor).verbatim and "exclude" in parameters(extractor)


def _excluding(columns: Sequence[str], extractor: type, choice: dict[str, Any]) -> dict[str, Any]:
    if not _can_exclude(extractor):
        return choice
    excluded = choice.get("exclude", [])
    excluded = [excluded] if isinstance(excluded, str) else excluded
    return choice | {"exclude": [*excluded, *columns]}


def _free_name(preset: str, column: str, lanes: list[DraftLane]) -> str:
    taken = {lane.name.casefold() for lane in lanes}
    names = (column if column.startswith(f"{preset}_") else preset, f"{preset}_{column}", f"lane_{len(lanes) + 1}")
    return next(name for name in names if re.fullmatch(r"\w[\w-]{0,58}\w", name) and name.casefold() not in taken)
