"""A script that calls the Hugging Face Hub's own client. It reads a request as JSON, and prints the answer so.

The client reports usage unless a variable says otherwise when it is first imported. No argument stops that. In a
process of its own it can be told, whatever the user's program has imported, and the user's variables stay as they are.
"""

import json
import sys
from typing import Any


def _list(name: str, revision: str) -> dict[str, Any]:
    from huggingface_hub import HfApi, RepoFile

    hub = HfApi()
    commit = hub.model_info(name, revision=revision).sha
    entries = hub.list_repo_tree(name, revision=commit, recursive=True)
    files = {
        entry.path: {"size": entry.size, "sha256": entry.lfs.sha256 if entry.lfs else None}
        for entry in entries
        if isinstance(entry, RepoFile)
    }
    return {"commit": commit, "files": files}


def _download(name: str, revision: str, files: list[str], target: str) -> dict[str, Any]:
    from huggingface_hub import hf_hub_download

    for file in files:
        hf_hub_download(name, file, revision=revision, local_dir=target)
    return {}


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return _download(**request) if "target" in request else _list(**request)
    except Exception as error:
        causes = [error, error.__cause__] if error.__cause__ else [error]
        return {"error": " ".join(dict.fromkeys(f"{type(each).__name__}: {each}" for each in causes))}


if __name__ == "__main__":
    sys.stdout.write("\n" + json.dumps(_answer(json.load(sys.stdin))))
