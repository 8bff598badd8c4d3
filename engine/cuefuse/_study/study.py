"""A config with its names resolved, and the recordings that it leads to."""

import os
from collections.abc import Iterable, Iterator, Sequence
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
from cuefuse.hooks import DEFAULT_CLASSIFIER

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
            _check_reference_lanes(lanes)
            # A reference lane follows the fused lanes' person, but never chooses one for them.
            fused = on_one_person([lane for lane in lanes if not lane.config.reference], config, registry, base)
            by_name = {lane.name: lane for lane in (*on_one_person(lanes, config, registry, base), *fused)}
            lanes = tuple(by_name.values())
        try:
            rule = choose(registry, "fuser", config.fusion.rule, base)
        except InputError as error:
            raise InputError(f"fusion.rule: {error}") from None
        study = cls(config, base, registry, lanes, rule, ManifestColumns.of(lanes, config))
        if not saved and isinstance(config.evaluation.early_fusion, dict):
            study.early_classifier()  # A wrong name or option is refused before any slow work.
        return study

    @property
    def fused_lanes(self) -> tuple[Lane, ...]:
        """All but the reference lanes."""
        return tuple(lane for lane in self.lanes if not lane.config.reference)

    def without_references(self) -> Self:
        """The study that is fused and trained, as if its config had no reference lane."""
        if len(self.fused_lanes) == len(self.lanes):
            return self
        study = replace(self.having(self.fused_lanes), listed=self.listed)
        return study.ignoring(name for name in self.columns.files if name not in study.columns.files)

    def ignoring(self, inputs: Iterable[str]) -> Self:
        """The study with these `unused_inputs`."""
        return replace(self, columns=replace(self.columns, unused=tuple(map(str, inputs))))

    @property
    def unused_inputs(self) -> tuple[str, ...]:
        """In a model's study, the columns that only reference lanes read. Predictions pass over them."""
        return self.columns.unused

    def early_classifier(self) -> Spec:
        """The classifier of early fusion: the one that `[evaluation]` names, or the default."""
        choice = self.config.evaluation.early_fusion
        named = choice if isinstance(choice, dict) else {"name": DEFAULT_CLASSIFIER}
        try:
            spec = choose(self.registry, "classifier", named, self.base)
        except InputError as error:
            raise InputError(f"evaluation.early_fusion: {error}") from None
        if spec.abilities.takes_features or spec.abilities.absolute:
            raise InputError(
                f"evaluation.early_fusion: the {spec.component} cannot learn from several lanes' summaries side by "
                f'side. Name a classifier of plain columns, such as "{DEFAULT_CLASSIFIER}".'
            )
        return spec

    def having(self, lanes: Sequence[Lane]) -> Self:
        """The study with these in place of its lanes, and without any manifest held in memory."""
        config = self.config.model_copy(update={"modalities": {lane.name: lane.config for lane in lanes}})
        columns = replace(ManifestColumns.of(lanes, config), unused=self.unused_inputs)
        return replace(self, config=config, lanes=tuple(lanes), columns=columns, listed=None)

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


def _check_reference_lanes(lanes: Sequence[Lane]) -> None:
    """Raise `InputError` if nothing is left to fuse, or a reference lane would take rows from the fused ones."""
    fused = [lane for lane in lanes if not lane.config.reference]
    if lanes and not fused:
        raise InputError(
            "Every lane has reference = true, so nothing is left to fuse or train. Leave it out of at least one lane."
        )
    for lane in lanes:
        if isinstance(lane.baseline, tuple) and all(lane.baseline != other.baseline for other in fused):
            raise InputError(
                f"modalities.{lane.name}: rows that serve as a baseline are not classified, so this reference lane "
                "would change the fused result. Give a fused lane the same baseline, or leave it out here."
            )
