"""Models on the Hugging Face Hub, pinned by commit.

In the folder of weights, `hub/OWNER--NAME/` holds for each commit a folder of files and a listing, `COMMIT.json`,
and in `refs/` the commit that each branch or tag had when it was first asked for.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cuefuse._files.atomic import write_text
from cuefuse._files.digests import digest, file_digest
from cuefuse.weights._store import DownloadProgress, downloading, failure, folder

HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(@\w[\w./-]{0,99})?", re.ASCII)
COMMIT = re.compile(r"[0-9a-f]{40}")
# Seconds for the hub to list a model's files, and between two looks at how far a download is.
LISTING_TIMEOUT, WATCH = 120, 0.25
_CLIENT_VARIABLES = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

# By path, a file's `size` in bytes, and its `sha256` where the hub gives one.
_Listing = dict[str, dict[str, Any]]
# Within `no_look_ups`, the branch or tag for which each made-up commit stands.
_stand_ins: ContextVar[dict[str, str] | None] = ContextVar("stand_ins", default=None)


@dataclass(frozen=True)
class HubModel:
    """A model on the Hugging Face Hub.

    Attributes:
        name: Such as `openai/whisper-tiny`.
        revision: A whole commit hash. A branch or a tag could come to mean other weights.
        files: Patterns for the files to download, such as `*.json`. Of patterns joined by `|`, as in
            `model.safetensors|pytorch_model.bin`, only the first that matches a file counts.
    """

    name: str
    revision: str
    files: Sequence[str] = ("*",)

    def __post_init__(self) -> None:
        if not (HUB_NAME.fullmatch(f"{self.name}@{self.revision}") and COMMIT.fullmatch(self.revision)):
            raise ValueError(f"{self} needs a name such as 'owner/model', and a commit's 40 digits as its revision.")
        object.__setattr__(self, "files", (self.files,) if isinstance(self.files, str) else tuple(self.files))

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def sha256(self) -> str:
        """A digest of the name and revision, which settle the content."""
        return digest(self.name, self.revision)


def locate_model(model: HubModel) -> Path | None:
    """The model's folder, if every file that is wanted is there at its full size."""
    wanted = _wanted(model, _saved_listing(model))
    return _home(model.name) / model.revision if wanted and not _missing(model, wanted) else None


@contextmanager
def no_look_ups() -> Iterator[None]:
    """Within the block, a branch or tag that was never looked up gets a made-up commit, for which no files exist.

    Keep nothing that was pinned meanwhile.
    """
    token = _stand_ins.set(_stand_ins.get() or {})
    try:
        yield
    finally:
        _stand_ins.reset(token)


def commit_of(name: str, revision: str) -> str:
    """The commit that a branch or tag had when it was first asked for with this folder of weights."""
    if COMMIT.fullmatch(revision):
        return revision
    ref = _home(name) / "refs" / quote(revision, safe="")
    stand_ins = _stand_ins.get()
    if stand_ins is not None and not ref.is_file():
        made_up = digest(name, revision)[:40]
        stand_ins[made_up] = revision
        return made_up
    try:
        if not ref.is_file():
            with downloading():
                if not ref.is_file():
                    write_text(ref, _save_listing(name, revision))
        commit = ref.read_text(encoding="utf-8").strip()
        if not COMMIT.fullmatch(commit):
            raise ValueError(f"{ref} is damaged. Delete it.")
        return commit
    except (OSError, ValueError) as error:
        problem = f"The revision '{revision}' of the model {name} could not be looked up"
        raise failure(problem, [str(error)], f"cuefuse models fetch {name}@{revision}") from error


def fetch_command(model: HubModel) -> str:
    """The shell command that downloads the model. It names the branch or tag in place of a made-up commit."""
    revision = (_stand_ins.get() or {}).get(model.revision, model.revision)
    patterns = [word for pattern in model.files for word in ("--files", pattern)]
    return shlex.join(["cuefuse", "models", "fetch", f"{model.name}@{revision}", *patterns])


def download_model(model: HubModel) -> None:
    """Put the model's missing files in the folder of weights, or raise `WeightsError`."""
    try:
        with downloading() as scratch:
            if not _saved_listing(model):
                _save_listing(model.name, model.revision)
            wanted = _wanted(model, _saved_listing(model))
            if not wanted:
                raise ValueError(f"it has no file that matches {', '.join(model.files)}")
            if missing := _missing(model, wanted):
                _download(model, missing, scratch)
    except (OSError, ValueError) as error:
        problem = f"The model {model} is not in {folder()}, and could not be fetched"
        raise failure(problem, [str(error)], fetch_command(model)) from error


def _download(model: HubModel, files: _Listing, scratch: Path) -> None:
    progress = DownloadProgress(str(model), "the Hugging Face Hub", sum(file["size"] for file in files.values()))
    request = {"name": model.name, "revision": model.revision, "files": list(files), "target": str(scratch)}
    try:
        _ask_client(request, watch=partial(_report, progress, scratch))
    finally:
        # The files that came whole are kept, even if a later one failed.
        for name, stated in files.items():
            if _is_whole(scratch / name, stated):
                target = _home(model.name) / model.revision / name
                target.parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(target)
    if spoilt := _missing(model, files):
        raise ValueError(f"the size or SHA-256 of {', '.join(spoilt)} is not the one that the hub lists")


def _report(progress: DownloadProgress, scratch: Path) -> None:
    with suppress(OSError):  # The client moves a file once it is whole.
        progress.update(sum(path.stat().st_size for path in scratch.rglob("*") if path.is_file()))


def _is_whole(path: Path, stated: dict[str, Any]) -> bool:
    return _has_size(path, stated["size"]) and (not stated["sha256"] or file_digest(path) == stated["sha256"])


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _home(name: str) -> Path:
    return folder() / "hub" / name.replace("/", "--")


def _wanted(model: HubModel, listing: _Listing) -> _Listing:
    """The part of a listing that the model's patterns choose."""
    wanted: _Listing = {}
    for patterns in model.files:
        for pattern in patterns.split("|"):
            if matching := {name: file for name, file in listing.items() if fnmatchcase(name, pattern)}:
                wanted |= matching
                break
    return wanted


def _missing(model: HubModel, files: _Listing) -> _Listing:
    home = _home(model.name) / model.revision
    return {name: file for name, file in files.items() if not _has_size(home / name, file["size"])}


def _saved_listing(model: HubModel) -> _Listing:
    with suppress(OSError, ValueError):
        return dict(json.loads((_home(model.name) / f"{model.revision}.json").read_bytes()))
    return {}


def _save_listing(name: str, revision: str) -> str:
    """Ask the hub which files a revision has, keep the answer, and give the revision's commit."""
    answer = _ask_client({"name": name, "revision": revision})
    commit = str(answer["commit"])
    if not COMMIT.fullmatch(commit) or (COMMIT.fullmatch(revision) and commit != revision):
        raise ValueError(f"the hub answers with another commit, {commit}")
    if any(Path(file).anchor or ".." in Path(file).parts for file in answer["files"]):
        raise ValueError("the hub lists a file outside the model's folder")
    write_text(_home(name) / f"{commit}.json", json.dumps(answer["files"]))
    return commit


def _ask_client(request: dict[str, Any], watch: Callable[[], None] | None = None) -> dict[str, Any]:
    """Run `_hub_client.py`. With `watch`, which is called every so often, it may take as long as it needs."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("_hub_client.py"))]
    variables = os.environ | _CLIENT_VARIABLES | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    unsent: bytes | None = json.dumps(request).encode()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as client:
        try:
            while True:
                try:
                    printed, logged = client.communicate(unsent, timeout=WATCH if watch else LISTING_TIMEOUT)
                    break
                except subprocess.TimeoutExpired:
                    if not watch:
                        raise OSError(f"the hub did not answer in {LISTING_TIMEOUT} seconds") from None
                    unsent = None
                    watch()
        finally:
            client.kill()
    if client.returncode:
        raise OSError(f"the hub's client ended with status {client.returncode}: {logged.decode(errors='replace')}")
    answer = dict(json.loads(printed.splitlines()[-1]))
    if "error" in answer:
        raise OSError(" ".join(answer["error"].split()))
    return answer
