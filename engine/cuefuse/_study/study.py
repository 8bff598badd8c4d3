"""A config with its names resolved, and the recordings that it leads to."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cuefuse._files.digests import file_digest
from cuefuse._registry.registry import Registry
from cuefuse._registry.spec import Spec, named_files
from cuefuse._study.config import Config
from cuefuse._study.lanes import Lane, choose
from cuefuse._study.one_person import on_one_person
from cuefuse._study.own_files import with_own_files
from cuefuse._study.recording import ManifestColumns
from cuefuse._study.rows import Rows
from cuefuse.errors import InputError

if TYPE_CHECKING:
    from cuefuse._study.manifest import Manifest


@dataclass(frozen=True)
class Study:
    """A config with its components looked up.

    Attributes:
        base: The folder that the config's paths are relative to.
        rule: The fusion rule.
        columns: What the lanes read from a manifest.
        listed: A manifest that stands in for the config's own.
    """

    config: Config
    base: Path
    registry: Registry
    lanes: tuple[Lane, ...]
    rule: Spec
    columns: ManifestColumns
    listed: Path | Rows | None = None

    @classmethod
    def resolve(cls, config: Config, base: Path, registry: Registry, saved: bool = False) -> Self:
        """Look up every component that the config names, and check its options. A `saved` one is a model's."""
        lanes = tuple(Lane.resolve(name, lane, registry, base) for name, lane in config.modalities.items())
        if not saved:
            lanes = on_one_person(lanes, config, registry, base)
        try:
            rule = choose(registry, "fuser", config.fusion.rule, base)
        except InputError as error:
            raise InputError(f"fusion.rule: {error}") from None
        return cls(config, base, registry, lanes, rule, ManifestColumns.of(lanes, config))

    def having(self, lanes: Sequence[Lane]) -> Self:
        """The study with these in place of its lanes, and without any manifest held in memory."""
        config = self.config.model_copy(update={"modalities": {lane.name: lane.config for lane in lanes}})
        return replace(self, config=config, lanes=tuple(lanes), columns=ManifestColumns.of(lanes, config), listed=None)

    def untrained(self) -> Self:
        """A model's study without what it knows of its training recordings, so that it can be trained on others."""
        lanes = [replace(lane, extractors=tuple(e.trained(None) for e in lane.extractors)) for lane in self.lanes]
        return replace(self, lanes=tuple(lanes))

    def using(self, manifest: Any) -> Self:
        """The study with another manifest, if one is given: a path from the working folder, or rows in memory."""
        if manifest is None:
            return self
        is_path = isinstance(manifest, str | os.PathLike)
        return replace(self, listed=Path(manifest).absolute() if is_path else Rows.of(manifest))

    def manifest(
        self, path: Path | None = None, *, partial: bool = False, errors: list[str] | None = None
    ) -> "Manifest":
        """Read the study's manifest, or its test manifest at `path`.

        Args:
            partial: Whether it may lack some inputs' columns. Without `path`, it is then only for predicting.
            errors: Collects what is wrong with its rows, in place of raising `InputError`.
        """
        return self._manifest(path, partial, predicting=partial and not path, errors=errors)

    def manifest_of(self, inputs: Sequence[str], errors: list[str] | None = None) -> "Manifest":
        """Read the manifest for these inputs alone, of which it may lack some. `errors` is as for `manifest`."""
        columns = replace(self.columns, inputs=tuple(inputs), segments=(), baselines=())
        return replace(self, columns=columns)._manifest(None, partial=True, predicting=False, errors=errors)

    def _manifest(
        self, path: Path | None, partial: bool, predicting: bool, errors: list[str] | None = None
    ) -> "Manifest":
        from cuefuse._study.manifest import Manifest

        source = path or self.listed or self.config.manifest
        if not source:
            raise InputError(
                'The config names no manifest. Add manifest = "manifest.csv", or give --manifest '
                "(in Python, the argument manifest)."
            )
        layout = replace(self.columns.layout, own=not (path or self.listed))
        columns = replace(self.columns, layout=layout.for_prediction() if predicting else layout)
        manifest = Manifest.read(
            source if isinstance(source, Rows) else self.base / source, columns, partial=partial, errors=errors
        )
        return with_own_files(manifest, self.columns)

    def spelt_out(self) -> dict[str, object]:
        """The config with every preset and default written in, and without the manifests' paths."""
        config = self.config.model_dump(
            exclude={"manifest": True, "root": True, "evaluation": {"test_manifest", "folds"}}
        )
        config["evaluation"]["folds"] = self.config.evaluation.folds
        config["columns"] = {name: rule or False for name, rule in config["columns"].items()}
        config["fusion"]["rule"] = self.rule.choice()
        return config | {"modalities": {lane.name: lane.spelt_out() for lane in self.lanes}}

    def option_files(self) -> dict[str, str]:
        """The files that options name, each with the fingerprint that it has now."""
        return {str(path): file_digest(path) for path in named_files(self.spelt_out())}

    def sources(self, manifest: Any = None) -> Iterator[Path]:
        """Every file that the study reads, or that predicting `manifest` does."""
        yield from named_files(self.spelt_out())
        study = self.using(manifest)
        if study.listed or self.config.manifest:
            yield from study._manifest(None, partial=True, predicting=manifest is not None).sources()
        if manifest is None and self.config.evaluation.test_manifest:
            yield from self.manifest(self.config.evaluation.test_manifest, partial=True).sources()

    def versions(self) -> dict[str, str]:
        """The version of each plugin whose extractors, classifiers or rule are used."""
        lanes = [variant for lane in self.lanes for variant in lane.variants]
        specs = [self.rule, *(lane.classifier for lane in lanes)]
        specs += [extractor.spec for lane in lanes for extractor in lane.extractors]
        return dict(sorted({spec.component.plugin: spec.component.version for spec in specs}.items()))
