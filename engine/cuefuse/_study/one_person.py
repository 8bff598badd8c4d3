"""Keeping the lanes of one input on the same person, where the config names the person for only some of them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuefuse._registry.registry import Registry
from cuefuse._study.config import Config, LaneConfig
from cuefuse._study.lanes import Lane, LaneExtractor
from cuefuse._study.persons import PERSON


def on_one_person(lanes: Sequence[Lane], config: Config, registry: Registry, base: Path) -> tuple[Lane, ...]:
    """The lanes, each that names no person having taken the one that the other lanes of its input name.

    They stay as they are where they name several, or where one that names nobody has the same features as one that
    does. That is a study of two people.
    """
    by_input = defaultdict(list)
    for lane in lanes:
        for variant in lane.variants:
            for extractor in variant.extractors:
                by_input[extractor.input].append(extractor)
    persons = {column: person for column, own in by_input.items() if (person := _only_person(own)) is not None}
    found = []
    for lane in lanes:
        changed = _with_persons(config.modalities[lane.name], lane, persons)
        found.append(lane if changed is None else Lane.resolve(lane.name, changed, registry, base))
    return tuple(found)


def _only_person(extractors: Sequence[LaneExtractor]) -> Any:
    named = [each for each in extractors if each.person is not None]
    if not named or any(each.person != named[0].person for each in named):
        return None
    unnamed = {each.spec.name for each in extractors if each.person is None}
    return None if any(each.spec.name in unnamed for each in named) else named[0].person


def _with_persons(written: LaneConfig, lane: Lane, persons: dict[str, Any]) -> LaneConfig | None:
    """A lane's config as it was `written`, with the person of each input. None if that changes nothing."""
    update: dict[str, Any] = {}
    for place, extractor in enumerate(lane.extractors):
        if extractor.input not in persons or extractor.person is not None or not extractor.takes_person:
            continue
        option = {PERSON: persons[extractor.input]}
        if extractor.reader is None and extractor.input == lane.config.input:
            update["reader"] = written.reader | option
        elif written.features:
            features = update.setdefault("features", list(written.features))
            features[place] = features[place] | {"reader": (extractor.reader or {}) | option}
    return written.model_copy(update=update) if update else None
