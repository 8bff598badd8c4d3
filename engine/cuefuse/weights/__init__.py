"""Pretrained weights that a plugin needs: pinned, fetched once, and kept apart from the cache.

A component lists fixed weights in its class attribute `weights`, or lets the user choose with a `ModelOption`.
Their SHA-256, commit or content is part of the cache key, and a saved model refuses other weights.
Loading a model never downloads, so call `fetch` where the weights are first used, and not in `set_state`.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

from cuefuse._files.digests import file_digest
from cuefuse.errors import InputError
from cuefuse.weights._checked_files import Weights, Wheel, download_files, locate_file
from cuefuse.weights._derived import make_once
from cuefuse.weights._hub import HUB_NAME, HubModel, commit_of, download_model, locate_model
from cuefuse.weights._quiet import quiet_transformers
from cuefuse.weights._store import WeightsError, folder, no_downloads

__all__ = [
    "HubModel",
    "ModelFolder",
    "ModelOption",
    "Pretrained",
    "Weights",
    "WeightsError",
    "Wheel",
    "declared",
    "derived",
    "fetch",
    "folder",
    "located",
    "model_options",
    "needed",
    "no_downloads",
    "quiet_transformers",
]


@dataclass(frozen=True)
class ModelFolder:
    """A model in the folder `path` on this machine. It is never downloaded, and is known by its content."""

    path: str | os.PathLike[str]

    @property
    def name(self) -> str:
        """The folder's own name."""
        return Path(self.path).name

    @property
    def sha256(self) -> str:
        """A digest of the names and bytes of the files that it holds now."""
        return file_digest(fetch(self)[0])


Pretrained = Weights | HubModel | ModelFolder


@dataclass(frozen=True)
class ModelOption:
    """Marks an option that takes a hub name or a folder, as in `model: Annotated[str | Path, ModelOption()]`.

    The engine pins the option before it builds the component, which then gets `name@commit` or an absolute path.

    Attributes:
        files: Which files of a hub model to download, as in `HubModel`.
    """

    files: tuple[str, ...] = ("*",)

    def pin(self, model: str | Path, base: Path = Path(), default: object = None) -> str | Path:
        """Say exactly which model a value of the option means.

        Args:
            model: A folder, or a hub name with an optional `@` and branch, tag or commit. A folder comes first.
            base: What a folder is relative to.
            default: The option's default. Its name, given without a revision, gets its revision.

        Returns:
            The folder's absolute path, or `name@commit`. The hub is asked once for the commit of a branch or tag.
        """
        if isinstance(model, str) and isinstance(default, str) and model == default.partition("@")[0]:
            model = model if (base / model).is_dir() else default
        path = (base / Path(model).expanduser()).absolute()
        if model and path.is_dir():
            return path
        if isinstance(model, Path) or not HUB_NAME.fullmatch(model):
            raise InputError(f"There is no folder {path}, and '{model}' is not a hub name such as 'owner/model'.")
        name, _, revision = model.partition("@")
        try:
            return f"{name}@{commit_of(name, revision or 'main')}"
        except WeightsError as error:
            raise WeightsError(f"There is no folder {path}, so '{model}' is taken for a hub name. {error}") from error

    def weights(self, model: str | Path) -> HubModel | ModelFolder:
        """The weights that `model`, a value of the option, stands for."""
        pinned = self.pin(model)
        if isinstance(pinned, Path):
            return ModelFolder(pinned)
        name, _, commit = pinned.partition("@")
        return HubModel(name, commit, self.files)

    def fetch(self, model: str | Path) -> Path:
        """The folder that holds the model's files, which are downloaded if need be."""
        return fetch(self.weights(model))[0]


def fetch(*wanted: Pretrained) -> list[Path]:
    """Get the `wanted` weights, downloading those that are not on this machine. With all here, no network is used.

    A file is checked against its SHA-256 at every call. A hub model's files are checked by size, and on arrival by
    SHA-256 where the hub gives one. Whatever fails its check, or was cut short, is downloaded again. Of several
    processes that ask at once, one downloads while the others wait.

    Returns:
        For each in turn, the checked file of a `Weights`, or the folder of a `HubModel` or `ModelFolder`.

    Raises:
        WeightsError: Some cannot be had. The message gives the error of every source, and the remedy.
    """
    paths = {each: located(each) for each in wanted}
    missing = [each for each, path in paths.items() if path is None]
    for each in missing:
        if isinstance(each, ModelFolder):
            raise WeightsError(f"There is no folder {each.path}, which should hold a pretrained model. Restore it.")
        if isinstance(each, HubModel):
            download_model(each)
    download_files([each for each in missing if isinstance(each, Weights)])
    return [paths[each] or fetch(each)[0] for each in wanted]


def derived(weights: Pretrained, kind: str, make: Callable[[Path, Path], object]) -> Path:
    """A folder of files that are made from `weights` once and then kept, such as a model in another format.

    It is checked at every call, and made again if it is damaged. Of several processes that ask at once only one makes
    it. It lies in the folder of weights. Where that is read-only it lies in the user's cache folder, or failing that
    lasts as long as the process.

    Args:
        weights: What it is made from. They are fetched if need be, and other weights get another folder.
        kind: Names the recipe, as part of a file name. Change it whenever `make` would give other files.
        make: Called with what `fetch` gives for `weights`, which it must leave unchanged, and an empty folder to fill.
    """
    return make_once(f"{kind}-{weights.sha256[:24]}", lambda target: make(fetch(weights)[0], target))


def located(weights: Pretrained) -> Path | None:
    """What `fetch` would give, if the weights are on this machine already. No network is used."""
    if isinstance(weights, Weights):
        return locate_file(weights)
    if isinstance(weights, HubModel):
        return locate_model(weights)
    return Path(weights.path).absolute() if Path(weights.path).is_dir() else None


def declared(components: Iterable[object]) -> list[Pretrained]:
    """The weights that these components list in their attribute `weights`, each once."""
    found: list[Pretrained] = []
    for component in components:
        listed = getattr(component, "weights", None)
        # Some estimators have `weights` in another sense.
        if isinstance(listed, tuple | list):
            found += [item for item in listed if isinstance(item, Pretrained)]
    return list(dict.fromkeys(found))


def needed(component: type, options: Mapping[str, Any]) -> list[Pretrained]:
    """The weights that a component's class declares, and those that these options or their defaults choose."""
    found = declared([component])
    for name, (option, default) in model_options(component).items():
        model = options.get(name, default)
        if model is not None:
            found.append(option.weights(model))
    return found


@lru_cache(maxsize=256)
def model_options(component: type) -> dict[str, tuple[ModelOption, Any]]:
    """By name, each option of a component's class that is marked as a `ModelOption`, with its default or None."""
    hints = {}
    with suppress(NameError, TypeError):  # An annotation may name what is imported only for type checkers.
        hints = get_type_hints(inspect.getattr_static(component, "__init__"), include_extras=True)
    found = {}
    for name, hint in hints.items():
        # The mark may be on one member of a union, as in `Annotated[...] | None`.
        for member in (hint, *getattr(hint, "__args__", ())):
            for mark in getattr(member, "__metadata__", ()):
                if isinstance(mark, ModelOption):
                    default = inspect.signature(component).parameters[name].default
                    found[name] = mark, None if default is inspect.Parameter.empty else default
    return found
