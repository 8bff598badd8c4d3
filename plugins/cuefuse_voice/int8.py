"""A linear layer that multiplies in 8-bit integers on the CPU, through onnxruntime.

Every row of the input and every output unit has its own scale.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from cuefuse_voice.onnx import runtime

MAX_WEIGHT = 127
# Added to signed weights to make unsigned ones.
ZERO_POINT = 128
# Keeps the scale of a row of zeros from being zero.
TINY = 1e-20
# The version of ONNX's file format that came with onnxruntime 1.15. The newest may be unknown to the one installed.
IR_VERSION = 9


class Int8Linear(torch.nn.Module):
    """Like `torch.nn.functional.linear` with this `weight` (outputs, inputs) and `bias` (outputs,), both float32."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        scales = _peaks(weight) / MAX_WEIGHT
        integers = (weight / scales).round().to(torch.int8)
        self.session = _session(integers.numpy().T, scales.numpy().ravel(), signed=_signed_sums_are_exact())
        self.bias = bias

    def forward(self, rows: Tensor) -> Tensor:
        """Map `rows` of shape (..., inputs) to (..., outputs)."""
        # onnxruntime takes one scale for all rows, and a few of Whisper's frames have far larger values than the rest.
        peaks = _peaks(rows)
        (product,) = self.session.run(None, {"rows": (rows / peaks).numpy()})
        return torch.addcmul(self.bias, torch.from_numpy(product), peaks)


def _peaks(matrix: Tensor) -> Tensor:
    return matrix.abs().amax(dim=-1, keepdim=True).clamp(min=TINY)


@cache
def _signed_sums_are_exact() -> bool:
    """Signed weights are faster, but on an x86 processor without VNNI a sum of two products may overflow 16 bits."""
    size = 64
    session = _session(np.full((size, size), MAX_WEIGHT, np.int8), np.ones(size, np.float32), signed=True)
    (product,) = session.run(None, {"rows": np.ones((size, size), np.float32)})
    return bool(np.allclose(product, size * MAX_WEIGHT))


def _session(integers: np.ndarray, scales: np.ndarray, signed: bool) -> Any:
    """A graph that rounds `rows` to bytes, and multiplies them by `integers` (inputs, outputs) and `scales`."""
    constants = {"weights": integers, "scales": scales}
    if not signed:
        constants["weights"] = (integers.astype(np.int16) + ZERO_POINT).astype(np.uint8)
        constants["zero_points"] = np.full(len(scales), ZERO_POINT, np.uint8)
    graph = helper.make_graph(
        [helper.make_node("DynamicQuantizeMatMul", ["rows", *constants], ["product"], domain="com.microsoft")],
        "linear",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info("product", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise every layer would keep the memory of its largest product.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
