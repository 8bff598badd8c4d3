"""Running a TFLite file on LiteRT, on a square of the picture."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from cuefuse.threads import cores
from cuefuse_pose.detection import Crop
from cuefuse_pose.graphs import streamlined
from cuefuse_pose.quiet import skip_greeting
from cuefuse_pose.sampling import sample

# The layers are small, and threads beyond these mostly wait for each other.
MAX_THREADS = 4


class LiteRtNetwork:
    """A network whose input is a square RGB image, scaled to run from `darkest` to 1.

    Args:
        outputs: The numbers of the outputs wanted. Layers that serve only the others are not run.
        repeats: Whether the picture's edge is repeated outside it, in place of black.
    """

    def __init__(self, path: Path, outputs: tuple[int, ...], darkest: float, repeats: bool) -> None:
        skip_greeting()
        self._interpreter = Interpreter(model_content=streamlined(path, outputs), num_threads=min(cores(), MAX_THREADS))
        self._interpreter.allocate_tensors()
        (entry,) = self._interpreter.get_input_details()
        self.side = int(entry["shape"][1])
        self._input = self._interpreter.tensor(entry["index"])
        self._outputs = [self._interpreter.tensor(each["index"]) for each in self._interpreter.get_output_details()]
        self._darkest = darkest
        self._repeats = repeats

    def __call__(self, image: np.ndarray, crop: Crop) -> list[np.ndarray]:
        """Views of the outputs, which must be let go before the next call."""
        sample(image, crop, self._darkest, self._repeats, self._input()[0])
        self._interpreter.invoke()
        return [output()[0] for output in self._outputs]
