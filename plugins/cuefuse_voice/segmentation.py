"""pyannote's segmentation network, which tells up to three speakers apart within ten seconds.

See Plaquet and Bredin, "Powerset multi-class cross entropy loss for neural speaker diarization".
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cuefuse.threads import cores
from cuefuse.weights import HubModel, fetch
from cuefuse_voice.onnx import runtime

WEIGHTS = HubModel(
    "onnx-community/pyannote-segmentation-3.0", "733a93b6473d019a773298e08cefa686894b1854", ("onnx/model.onnx",)
)
# The network's own figures: Hz, the samples between two frames, the samples that a frame sees, and the frames in
# the ten seconds that it was trained on.
RATE, FRAME_STEP, FRAME_SIZE, WINDOW_FRAMES = 16_000, 270, 991, 589
# Who speaks in each of its classes: nobody, one of three, or two of them.
CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=bool)
# Its recurrent layers are small, and threads beyond these mostly wait for each other.
MAX_THREADS = 4


class Segmentation:
    """The loaded network."""

    def __init__(self, device: str) -> None:
        (folder,) = fetch(WEIGHTS)
        onnxruntime = runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(cores(), MAX_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = ["CPUExecutionProvider"]
        if device == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, "CUDAExecutionProvider")
        self._network: Any = onnxruntime.InferenceSession(str(folder / "onnx" / "model.onnx"), options, providers)

    def __call__(self, samples: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Find who speaks in one window.

        Args:
            samples: Shape (samples,), at `RATE`. The level does not matter.

        Returns:
            Shape (frames, 3). The order of the speakers holds for this window only.
        """
        (scores,) = self._network.run(None, {"input_values": samples[None, None]})
        speaking: NDArray[np.bool_] = CLASSES[scores[0].argmax(axis=1)]
        return speaking
