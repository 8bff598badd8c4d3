"""Running a TFLite file on LiteRT, on a square of the picture."""

from functools import cache
from pathlib import Path

import cv2
import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT

from cuefuse.threads import cores
from cuefuse_pose.quiet import skip_greeting
from cuefuse_pose.sighting import Crop

# The layers are small, and threads beyond these mostly wait for each other.
MAX_THREADS = 4


class Network:
    """A network whose input is a square RGB image, scaled to run from `darkest` to 1.

    Args:
        outputs: The numbers of the outputs wanted. Layers that serve only the others are not run.
        border: OpenCV's rule for what lies outside the picture.
    """

    def __init__(self, path: Path, outputs: tuple[int, ...], darkest: float, border: int) -> None:
        skip_greeting()
        self._interpreter = Interpreter(model_content=_pruned(path, outputs), num_threads=min(cores(), MAX_THREADS))
        self._interpreter.allocate_tensors()
        (entry,) = self._interpreter.get_input_details()
        self.side = int(entry["shape"][1])
        self._input = self._interpreter.tensor(entry["index"])
        self._outputs = [self._interpreter.tensor(each["index"]) for each in self._interpreter.get_output_details()]
        self._darkest, self._border = darkest, border

    def __call__(self, image: np.ndarray, crop: Crop) -> list[np.ndarray]:
        """Views of the outputs, which must be let go before the next call."""
        (a, b), (c, d) = (crop.side * crop.turn()).tolist()
        x, y = crop.x - (a + b) / 2, crop.y - (c + d) / 2
        # Plain bilinear sampling, with no filter against aliasing, is what MediaPipe gives these networks.
        square = cv2.warpAffine(
            image,
            np.array([[a, b, x], [c, d, y]]) / (self.side, self.side, 1),
            (self.side, self.side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=self._border,
        )
        np.multiply(square, np.float32((1 - self._darkest) / 255), out=self._input()[0])
        if self._darkest:
            self._input()[0] += np.float32(self._darkest)
        self._interpreter.invoke()
        return [output()[0] for output in self._outputs]


@cache
def _pruned(path: Path, outputs: tuple[int, ...]) -> bytes:
    content = path.read_bytes()
    model = ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs
    if len(outputs) == len(graph.outputs):
        return content
    graph.outputs = [graph.outputs[number] for number in outputs]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
