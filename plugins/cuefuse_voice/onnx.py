"""onnxruntime, with its usage reporting off."""

import os
from types import ModuleType


def runtime() -> ModuleType:
    """Import onnxruntime, and switch off its usage reporting. Call it before anything else that uses onnxruntime.

    The variable is read when the library starts. The call covers a host program that has started it already.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
