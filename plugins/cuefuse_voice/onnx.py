"""onnxruntime, with its usage reporting off."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any


def runtime() -> ModuleType:
    """Import onnxruntime, and switch off its usage reporting. Call it before anything else that uses onnxruntime.

    The variable is read when the library starts. The call covers a host program that has started it already.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def session(model: Path | bytes) -> Any:
    """Load an ONNX file, or its content, to run on one thread of the CPU."""
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise every session would keep the memory of its largest input.
    options.enable_cpu_mem_arena = False
    # On an x86 processor without VNNI, products of signed bytes overflow. There, this makes the weights unsigned.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
