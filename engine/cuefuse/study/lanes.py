"""A lane of the config, with its names resolved to components."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from cuefuse.errors import InputError, PluginError, choices
from cuefuse.extraction.routes import Router
from cuefuse.plugins.registry import Registry
from cuefuse.plugins.spec import Spec, locate_files
from cuefuse.study.config import LaneConfig


@dataclass(frozen=True)
class Extractor:
    """One of a lane's extractors: `key` tells it from the others, and `input` is the column that it reads."""

    key: str
    spec: Spec
    input: str


@dataclass(frozen=True)
class Lane:
    name: str
    config: LaneConfig
    extractors: tuple[Extractor, ...]
    classifier: Spec
    router: Router

    @classmethod
    def resolve(cls, name: str, config: LaneConfig, registry: Registry, base: Path) -> Self:
        try:
            if not (config.features and config.classifier):
                config = _with_preset(name, config, registry)
            assert config.features and config.classifier
            extractors: list[Extractor] = []
            for choice in config.features:
                options = {key: value for key, value in choice.items() if key != "input"}
                spec = choose(registry, "extractor", options, base)
                if not isinstance(getattr(spec.cls, "reads", None), type):
                    raise PluginError(f"The {spec.component} must name the class of its signal in `reads`.")
                repeats = sum(other.spec.name == spec.name for other in extractors)
                key = f"{spec.name}#{repeats + 1}" if repeats else spec.name
                extractors.append(Extractor(key, spec, str(choice.get("input", config.input))))
            config = config.model_copy(update={"reader": locate_files(config.reader, base)})
            router = Router(registry, config.reader, base)
            router.check_options({extractor.spec.cls.reads for extractor in extractors})
            assert config.classifier
            return cls(name, config, tuple(extractors), choose(registry, "classifier", config.classifier, base), router)
        except InputError as error:
            raise InputError(f"modalities.{name}: {error}") from None

    @property
    def takes_features(self) -> bool:
        return bool(getattr(self.classifier.cls, "takes_features", False))

    def spelt_out(self) -> dict[str, Any]:
        """The lane's config with nothing left to presets or defaults."""
        features = [extractor.spec.choice() | {"input": extractor.input} for extractor in self.extractors]
        return self.config.model_dump() | {"features": features, "classifier": self.classifier.choice()}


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
    options = {key: value for key, value in choice.items() if key != "name"}
    return Spec.create(registry.get(kind, choice["name"]), options, base)
