"""Writing ONNX graphs whose linear layers multiply in 8-bit integers on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

MAX_WEIGHT = 127
# Keeps the scale of a row of zeros from being zero.
TINY = np.float32(1e-20)
# It is optional. But where onnxruntime makes the weights unsigned, its older releases write past a node that has none.
ZERO_POINT = np.zeros((), np.int8)
# The version of ONNX's file format that came with onnxruntime 1.15. The newest may be unknown to the one installed.
IR_VERSION = 9
# The domain of onnxruntime's own operators.
MICROSOFT = "com.microsoft"


class Graph:
    """A graph under construction. Its values are known by their names, and the first is "input"."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def nodes(self, operator: str, *inputs: str | np.ndarray, count: int, **attributes: Any) -> list[str]:
        """Add an operator with `count` outputs, and give their names. An input that is an array is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"{operator}{len(self._nodes)}_{place}" for place in range(count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Add an operator with one output, and give its name."""
        return self.nodes(operator, *inputs, count=1, **attributes)[0]

    def linear(self, rows: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """Add a linear layer, in which every row of the input and every output unit has its own scale.

        Args:
            rows: Of shape (..., inputs).
            weight: Shape (outputs, inputs), float32.
            bias: Shape (outputs,), float32.
        """
        scales = np.abs(weight).max(axis=1).clip(min=TINY) / MAX_WEIGHT
        integers = np.round(weight.T / scales).astype(np.int8)
        # onnxruntime takes one scale for all rows, and a few of Whisper's frames have far larger values than the rest.
        peaks = self.node("Max", self.node("ReduceMax", self.node("Abs", rows), axes=[-1]), np.array(TINY))
        scaled = self.node("Div", rows, peaks)
        product = self.node("DynamicQuantizeMatMul", scaled, integers, scales, ZERO_POINT, domain=MICROSOFT)
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def model(self, outputs: Sequence[str]) -> bytes:
        """The content of an ONNX file that gives these values."""
        first, *last = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ["input", *outputs])
        graph = helper.make_graph(self._nodes, "cuefuse", [first], last, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString()

    def _constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name
