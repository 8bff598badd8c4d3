"""Keeping LiteRT's greeting off standard error."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from threading import Lock

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from cuefuse_pose.graphs import packed

GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate"
STDERR = 2
_lock = Lock()


def skip_greeting() -> None:
    """LiteRT's C++ announces a process's first network, and has no switch for that. So the first is a single
    addition, for whose millisecond standard error is held back. Whatever else arrives meanwhile is passed on."""
    # A process may have no standard error, or nowhere to hold it back.
    with _lock, suppress(OSError):
        _greet()


@cache
def _greet() -> None:
    interpreter = Interpreter(model_content=_addition())
    with os.fdopen(os.dup(STDERR), "wb") as real, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), STDERR)
        try:
            interpreter.allocate_tensors()
        finally:
            os.dup2(real.fileno(), STDERR)
        held.seek(0)
        real.writelines(line for line in held if not line.startswith(GREETING))


def _addition() -> bytes:
    tensor = schema.TensorT(shape=[1])
    operator = schema.OperatorT(inputs=[0, 0], outputs=[1])
    graph = schema.SubGraphT(tensors=[tensor, tensor], operators=[operator], inputs=[0], outputs=[1])
    # The default operator code is that of addition.
    codes = [schema.OperatorCodeT()]
    model = schema.ModelT(version=3, subgraphs=[graph], buffers=[schema.BufferT()], operatorCodes=codes)
    return packed(model)
