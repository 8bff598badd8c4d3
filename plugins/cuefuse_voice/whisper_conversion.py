"""Bringing a Whisper model from transformers' format to CTranslate2's.

The conversion runs this file as a script, so that torch and the full-size network never enter a worker's memory.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from cuefuse.errors import InputError
from cuefuse.weights import HubModel, ModelFolder, derived, fetch

_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
_REMEDY = "Set the reader option `model` to a Whisper model, such as 'openai/whisper-small', or to a folder with one."


def converted(weights: HubModel | ModelFolder) -> Path:
    """The folder that holds the model in CTranslate2's format, with its `tokenizer.json`."""
    (source,) = fetch(weights)
    if (source / "model.bin").is_file():
        if not (source / "tokenizer.json").is_file():
            raise InputError(f"The model in {source} has no tokenizer.json. Copy it from the original Whisper model.")
        return source
    try:
        kind = json.loads((source / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{source} has no config.json that names a type of model. {_REMEDY}") from error
    if kind != "whisper":
        raise InputError(f"{weights.name} is a model of the type '{kind}', which cannot transcribe here. {_REMEDY}")
    return derived(weights, "whisper-int8", _convert_apart)


def _convert_apart(source: Path, target: Path) -> None:
    command = [sys.executable, "-P", __file__, str(source), str(target)]
    variables = os.environ | _OFFLINE | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
        raise InputError(f"The model in {source} could not be converted for transcribing: {lines[-1]}\n{_REMEDY}")


def _convert(source: str, target: str) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source).backend_tokenizer
    if tokenizer.token_to_id("<|startoftranscript|>") is None:
        sys.exit("it lacks the files of its tokenizer.")
    TransformersConverter(source).convert(target, quantization="int8", force=True)
    tokenizer.save(str(Path(target) / "tokenizer.json"))


if __name__ == "__main__":
    _convert(*sys.argv[1:])
