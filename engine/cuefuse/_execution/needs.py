"""What a worker on another machine must have in common with the caller, if its results are to be the caller's."""

import os
import socket
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import cloudpickle

from cuefuse import weights
from cuefuse._files.digests import file_digest
from cuefuse._version import __version__
from cuefuse.errors import CuefuseError

# Those whose objects travel between the machines, or that decide the figures. An Intel Mac has no torch.
LIBRARIES = ("numpy", "scipy", "scikit-learn", *filter(find_spec, ["torch"]))


class ClusterError(CuefuseError):
    """A cluster cannot be reached, or cannot do the work."""


@cache
def software() -> dict[str, str]:
    """Give the versions that every machine of a cluster must share, by name."""
    from cuefuse._registry.source import engine_digest

    engine = f"{__version__} (source {engine_digest()[:8]})"
    libraries = {name: version(name).partition("+")[0] for name in LIBRARIES}
    return {"Python": "{}.{}".format(*sys.version_info), "cuefuse": engine} | libraries


@cache
def _source(package: str) -> tuple[Path, str] | None:
    """Where a top-level package or module would be imported from, and a fingerprint of its source."""
    with suppress(ValueError):  # It has no spec, as `__main__` may not.
        found = find_spec(package)
        if found and found.origin and Path(found.origin).is_file():
            file = Path(found.origin)
            home = file.parent if file.name == "__init__.py" else file
            return home.parent, file_digest(home, "*.py")
    return None


def _size(path: Path) -> int | None:
    with suppress(OSError):
        return -1 if path.is_dir() else path.stat().st_size
    return None


@dataclass(frozen=True)
class Needs:
    """Called in a worker, it makes ready for a batch or says what is lacking.

    Attributes:
        packages: By name, the component that is in it, the folder to look in if it is not installed, and its source.
        files: The bytes in each; -1 for a folder, and None where it is missing.
        folder: The caller's working folder.
        weights: The caller's folder of pretrained weights.
    """

    packages: dict[str, tuple[str, Path | None, str]]
    files: dict[Path, int | None]
    folder: Path
    weights: Path

    @classmethod
    def of(cls, specs: Sequence[Any], files: Iterable[Path]) -> Self:
        """Note what these components (each a `Spec`) and files are like on this machine."""
        from cuefuse._registry.spec import named_files

        packages = {}
        sent_by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        for spec in specs:
            component = spec.component
            if component.code or spec.cls.__module__ in sent_by_value:
                continue
            name = spec.cls.__module__.partition(".")[0]
            source = _source(name)
            if source:
                folder, fingerprint = source
                packages[name] = (str(component), None if component.installed else folder, fingerprint)
        named = [*files, *(path for spec in specs for path in named_files(spec.options))]
        return cls(packages, {path: _size(path) for path in named}, Path.cwd(), weights.folder())

    def __call__(self) -> None:
        worker = f"The cluster's worker on {socket.gethostname()}"
        with suppress(OSError):
            os.chdir(self.folder)
        if self.weights.is_dir():
            os.environ.setdefault("CUEFUSE_WEIGHTS", str(self.weights))
        for name, (component, folder, fingerprint) in self.packages.items():
            if folder and str(folder) not in sys.path:
                sys.path.append(str(folder))
            source = _source(name)
            if not source or source[1] != fingerprint:
                raise ClusterError(
                    f"{worker} {'has another version of' if source else 'lacks'} {name}, which holds the {component}. "
                    "Install the same on every machine, or give the plugin's file with --plugin."
                )
        for path, size in self.files.items():
            found = _size(path)
            if size is not None and found != size:
                raise ClusterError(
                    f"{worker} {'cannot see' if found is None else 'sees another file at'} {path}. Recordings, "
                    "files that options name and the cache (CUEFUSE_CACHE) must have the same path on every machine."
                )
