"""A lane of the config, with its names resolved to components."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import Spec, locate_files
from cuefuse._study import search
from cuefuse._study.config import AUTO, LaneConfig
from cuefuse._study.forms import SignalForm
from cuefuse._study.persons import PERSON
from cuefuse._study.provenance import Provenance
from cuefuse._study.routes import Route, Router
from cuefuse.errors import InputError, PluginError, choices
from cuefuse.signals import Turns


@dataclass(frozen=True)
class LaneExtractor:
    """One of a lane's extractors: `key` tells it from the others, and `input` is the column that it reads.

    `reader` holds reader options of its own. Without any it has the lane's, provided that it reads the lane's input.
    In a trained lane, `form` is that of the signals that it was given, and `rate` the steps a second of the series
    that the classifier saw.
    """

    key: str
    spec: Spec
    input: str
    reader: dict[str, Any] | None
    router: Router
    form: SignalForm | None = None
    rate: float | None = None

    @property
    def person(self) -> Any:
        """Whom the lane's config has it follow, or None."""
        return self.router.option(PERSON)

    @cached_property
    def takes_person(self) -> bool:
        """Whether some kind of input reaches it through a step that can be told whom to follow."""
        return self.router.offers(PERSON, self.spec.cls.reads)

    def route(self, source: Any) -> Route:
        """The steps from a path, or a signal in memory, to the signal that it reads. Raises `InputError` if none do."""
        return self.router.route(source, self.spec.cls.reads)

    def has_route(self, source: Any) -> bool:
        """Whether `route` finds any."""
        try:
            self.route(source)
        except InputError:
            return False
        return True

    def trained(self, provenance: Provenance | None, form: SignalForm | None = None, rate: float | None = None) -> Self:
        """The extractor of a lane that was trained so; with None, of one that is yet to be trained."""
        return replace(self, router=self.router.trained(provenance, form), form=form, rate=rate)


Mark = Literal["subject"] | tuple[tuple[str, tuple[str, ...]], ...]
"""Which of a person's rows are their baseline: all others, or those with one of the values in each column."""


@dataclass(frozen=True)
class Lane:
    """One modality's path from its input to class probabilities: its extractors and its classifier.

    With a `search`, the lane is that of its first candidate, and `candidates` has each one's settings and lane.
    """

    name: str
    config: LaneConfig
    extractors: tuple[LaneExtractor, ...]
    classifier: Spec
    candidates: tuple[tuple[search.Combination, "Lane"], ...] = ()

    @classmethod
    def resolve(cls, name: str, config: LaneConfig, registry: Registry, base: Path) -> Self:
        """Look up the components that a lane's config names, and check their options.

        Args:
            base: The folder that paths in options are relative to.
        """
        try:
            config = search.with_first_choices(config)
            if not (config.features and config.classifier):
                config = _with_preset(name, config, registry)
            if not config.search:
                return cls._of(name, config, registry, base)
            found = [(own, cls._of(name, each, registry, base)) for own, each in search.candidates(config, registry)]
            first = found[0][1].config.model_copy(update={"search": locate_files(config.search, base)})
            return replace(found[0][1], config=first, candidates=tuple(found))
        except InputError as error:
            raise InputError(f"modalities.{name}: {error}") from None

    @classmethod
    def _of(cls, name: str, config: LaneConfig, registry: Registry, base: Path) -> Self:
        config = config.model_copy(update={"reader": locate_files(config.reader, base)})
        assert config.features and config.classifier
        shared = Router(registry, config.reader, base)
        turns = [Turns] if config.segments == AUTO else []
        extractors: list[LaneExtractor] = []
        for choice in config.features:
            options = dict(choice)
            column, reader = str(options.pop("input", config.input)), options.pop("reader", None)
            spec = choose(registry, "extractor", options, base)
            if not isinstance(spec.abilities.reads, type):
                raise PluginError(f"The {spec.component} must name the class of its signal in `reads`.")
            if not isinstance(reader, dict | None):
                raise InputError(f"the reader of '{spec.name}' must be a table, such as {{channel = 1}}.")
            reader, router = locate_files(reader, base), shared
            if reader is not None or column != config.input:
                router = Router(registry, reader or {}, base)
                router.check_options([spec.cls.reads, *turns])
            repeats = sum(other.spec.name == spec.name for other in extractors)
            key = f"{spec.name}#{repeats + 1}" if repeats else spec.name
            extractors.append(LaneExtractor(key, spec, column, reader, router))
        shared.check_options([each.spec.cls.reads for each in extractors if each.router is shared] + turns)
        classifier = choose(registry, "classifier", config.classifier, base)
        if config.baseline and classifier.abilities.absolute:
            raise InputError(f"The {classifier.component} needs features as they were measured. Leave baseline out.")
        return cls(name, config, tuple(extractors), classifier)

    @property
    def variants(self) -> list["Lane"]:
        """The lanes that this one may turn out to be."""
        return [lane for _, lane in self.candidates] or [self]

    @cached_property
    def baseline(self) -> Mark | None:
        """Which of a person's rows are their baseline, or None for a lane without one."""
        given = self.config.baseline
        return tuple((column, tuple(values)) for column, values in given.items()) if isinstance(given, dict) else given

    @property
    def baseline_text(self) -> str:
        """Those rows in words, for messages."""
        if not isinstance(self.baseline, tuple):
            return "their other recordings"
        return "their recordings with " + " and ".join(
            f"{name} = {' or '.join(any_of)}" for name, any_of in self.baseline
        )

    @property
    def takes_features(self) -> bool:
        """Whether the classifier gets `Features`, series included, in place of a matrix."""
        return self.classifier.abilities.takes_features

    @property
    def passes_through(self) -> bool:
        """Whether the classifier takes the features as they were measured, as it does another system's scores."""
        return self.classifier.abilities.absolute

    def pinned(self, extractor: LaneExtractor) -> dict[str, str | Path]:
        """The pretrained models that options choose for the readers and converters before one of its extractors."""
        turns = [Turns] if self.config.segments == AUTO else []
        return extractor.router.pinned([extractor.spec.cls.reads, *turns])

    def spelt_out(self) -> dict[str, Any]:
        """The lane's config with nothing left to presets or defaults."""
        config = self.config.model_dump()
        features = []
        for each in self.extractors:
            pinned = self.pinned(each)
            if each.reader is None:
                config["reader"] |= pinned
            features.append(each.spec.choice() | {"input": each.input, "reader": each.reader and each.reader | pinned})
        return config | {"features": features, "classifier": self.classifier.choice()}


def _with_preset(name: str, config: LaneConfig, registry: Registry) -> LaneConfig:
    kinds = [component.name for component in registry.all("modality")]
    if config.kind is None and name not in kinds:
        raise InputError(f"give its kind, or both features and classifier. {choices(name, kinds)}{registry.failures()}")
    component = registry.get("modality", config.kind or name)
    preset = component.load()
    defaults = {"features": preset.features, "classifier": preset.classifier}
    try:
        return LaneConfig.model_validate(defaults | config.model_dump(exclude_none=True))
    except ValidationError:
        raise PluginError(f"The {component} must give its features and classifier by name.") from None


def choose(registry: Registry, kind: str, choice: Mapping[str, Any], base: Path) -> Spec:
    """The component of this `kind` that a config's table names, with its options. Paths are relative to `base`."""
    options = {key: value for key, value in choice.items() if key != "name"}
    return Spec.create(registry.get(kind, choice["name"]), options, base)
