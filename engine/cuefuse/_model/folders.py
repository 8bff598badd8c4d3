"""The folders of pretrained weights that a model in memory relies on."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from cuefuse._files.digests import file_digest, file_stamps
from cuefuse._study.study import Study
from cuefuse.errors import ModelError
from cuefuse.weights import ModelFolder


class WeightFolders:
    """Their content as the model knows it. Unlike pinned weights, a folder can change while the model is in use.

    Args:
        study: The lanes as they were trained.
        known: By path, the fingerprints that have been taken already.
    """

    def __init__(self, study: Study, known: Mapping[str, str]) -> None:
        self._stamps = {folder: file_stamps([folder]) for folder in set(_folders(study)) if folder.is_dir()}
        self._routers = [each.router for lane in study.lanes for each in lane.extractors]
        self._contents = {folder: known.get(str(folder)) or file_digest(folder) for folder in self._stamps}

    def check(self) -> None:
        """Raise `ModelError` if one has other content now. It is read only if a size or a time has changed."""
        for folder, content in self._contents.items():
            stamps = file_stamps([folder])
            if stamps == self._stamps[folder]:
                continue
            if not folder.is_dir() or file_digest(folder) != content:
                raise ModelError(f"{folder} has changed since the model was trained. Restore it, or train again.")
            self._stamps[folder] = stamps
        for router in self._routers:  # What a reader or converter declares is known only once a route takes it.
            router.check_folders()


def _folders(study: Study) -> Iterator[Path]:
    for lane in study.lanes:
        for spec in (lane.classifier, *(each.spec for each in lane.extractors)):
            yield from (Path(each.path).absolute() for each in spec.weights if isinstance(each, ModelFolder))
        for each in lane.extractors:
            yield from (model for model in lane.pinned(each).values() if isinstance(model, Path))
