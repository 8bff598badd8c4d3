"""Rewriting a TFLite graph so that it gives the same outputs sooner."""

from copy import copy
from functools import cache
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.schema_py_generated import BuiltinOperator as Kind
from ai_edge_litert.schema_py_generated import ModelT, OperatorT

# A depthwise layer reads all its weights at every pixel, and runs at half speed once they and its window outgrow the
# processor's first cache (32 to 48 KB). So one with more weights than this is run a band of channels at a time.
MAX_WEIGHTS, BAND = 8192, 192


@cache
def streamlined(path: Path, outputs: tuple[int, ...]) -> bytes:
    """The model with only the outputs of these numbers and the layers that serve them, its wide blocks in bands.

    Where all outputs are wanted, it is left as published.
    """
    content = path.read_bytes()
    if len(outputs) == schema.Model.GetRootAs(content, 0).Subgraphs(0).OutputsLength():
        return content
    model = ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs
    graph.outputs = [graph.outputs[number] for number in outputs]
    needed = set(graph.outputs)
    kept = []
    for operator in reversed(_Bands(model).operators()):
        if needed.intersection(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators = kept[::-1]
    return packed(model)


def packed(model: ModelT) -> bytes:
    """The bytes of a TFLite file for the model."""
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class _Bands:
    """Splits wide blocks. A block widens its input, filters each channel by itself, and narrows them again by a
    linear map, so it is the sum of what its bands of channels give."""

    def __init__(self, model: ModelT) -> None:
        self._model = model
        (self._graph,) = model.subgraphs
        self._makers = {operator.outputs[0]: operator for operator in self._graph.operators}
        self._operators: list[OperatorT] = []

    def operators(self) -> list[OperatorT]:
        """The graph's, with bands in place of each wide block's last layer. Its other layers are left unused."""
        for last in self._graph.operators:
            middle = self._makers.get(last.inputs[0])
            first = middle and self._makers.get(middle.inputs[0])
            blocked = first and (self._kind(first), self._kind(middle)) == (Kind.CONV_2D, Kind.DEPTHWISE_CONV_2D)
            if blocked and self._is_plain(last, Kind.CONV_2D) and self._weights(middle)[0].size > MAX_WEIGHTS:
                self._split(first, middle, last)
            else:
                self._operators.append(last)
        return self._operators

    def _split(self, first: OperatorT, middle: OperatorT, last: OperatorT) -> None:
        widening, shift = self._weights(first)
        taps, offset = self._weights(middle)
        narrowing, bias = self._weights(last)
        addition = next(each for each in self._graph.operators if self._is_plain(each, Kind.ADD))
        total = None
        for start in range(0, len(shift), BAND):
            band = slice(start, start + BAND)
            part = self._layer(first, first.inputs[0], widening[band], shift[band])
            part = self._layer(middle, part, taps[..., band], offset[band])
            part = self._layer(last, part, narrowing[..., band], bias * (start == 0))
            total = part if total is None else self._append(addition, [total, part], self._graph.tensors[part].shape)
        self._operators[-1].outputs = last.outputs

    def _kind(self, operator: OperatorT) -> int:
        return int(self._model.operatorCodes[operator.opcodeIndex].deprecatedBuiltinCode)

    def _is_plain(self, operator: OperatorT, kind: int) -> bool:
        return self._kind(operator) == kind and not operator.builtinOptions.fusedActivationFunction

    def _weights(self, layer: OperatorT) -> list[np.ndarray]:
        """A layer's kernel and bias, which the file holds at half precision."""
        stored = [self._graph.tensors[self._makers[number].inputs[0]] for number in layer.inputs[1:]]
        return [self._model.buffers[each.buffer].data.view(np.float16).reshape(each.shape) for each in stored]

    def _layer(self, like: OperatorT, source: int, kernel: np.ndarray, bias: np.ndarray) -> int:
        constants = []
        for values in (kernel, bias):
            self._model.buffers.append(schema.BufferT(values.astype(np.float32).ravel().view(np.uint8)))
            constants.append(self._tensor(values.shape, len(self._model.buffers) - 1))
        return self._append(like, [source, *constants], [*self._graph.tensors[like.outputs[0]].shape[:-1], len(bias)])

    def _append(self, like: OperatorT, inputs: list[int], shape: list[int]) -> int:
        operator = copy(like)
        operator.inputs = inputs
        operator.outputs = [self._tensor(shape)]
        self._operators.append(operator)
        return int(operator.outputs[0])

    def _tensor(self, shape: list[int] | tuple[int, ...], buffer: int = 0) -> int:
        self._graph.tensors.append(schema.TensorT(shape=list(shape), buffer=buffer))
        return len(self._graph.tensors) - 1
