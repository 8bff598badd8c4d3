"""The wrapper: it loads the weights, prepares the sound and names the network's outputs."""

from pathlib import Path
from typing import TYPE_CHECKING

import soxr
import torch

import cuefuse
from cuefuse.contracts import Extractor, Heavy, SupportsExamples
from cuefuse_torch_model.network import FRAME, RATE, Network
from cuefuse_torch_model.synthetic import write_weights

if TYPE_CHECKING:
    from cuefuse.testing import Example


def load(weights: Path) -> Network:
    """Build the network from the file `weights`, ready for inference."""
    # On this device no initial weights are drawn, which would advance the program's global random state.
    with torch.device("meta"):
        network = Network()
    try:
        # `weights_only` refuses a file that would run code.
        state = torch.load(weights, map_location="cpu", weights_only=True)
        network.load_state_dict(state, assign=True)
    except Exception as error:  # A damaged file raises any of several kinds.
        raise cuefuse.InputError(
            f"{weights} does not hold plain weights for this network ({type(error).__name__}). "
            "Write it with torch.save(network.state_dict(), path)."
        ) from error
    return network.float().eval()


class Embedding(Extractor[cuefuse.Waveform], Heavy, SupportsExamples):
    """The output of a PyTorch network with the given `weights` file."""

    reads = cuefuse.Waveform
    # Runs in worker processes, with a time limit.
    heavy = True

    # As a `Path`, the option is relative to the config, and the cache and a saved model both know the file's content.
    def __init__(self, weights: Path) -> None:
        self.network = load(weights)

    def extract(self, signal: cuefuse.Waveform) -> cuefuse.Features:
        samples = soxr.resample(signal.samples, signal.rate, RATE)
        if len(samples) < FRAME or not samples.any():
            raise cuefuse.NoSignal("the sound is silent, or shorter than one frame")
        with torch.inference_mode():
            (embedding,) = self.network(torch.from_numpy(samples)[None]).tolist()
        return cuefuse.Features(summary={f"embedding_{number}": value for number, value in enumerate(embedding)})

    @classmethod
    def examples(cls, folder: Path) -> list["Example"]:
        """For `cuefuse plugins check`, which has sounds of its own but needs weights."""
        from cuefuse.testing import Example

        return [Example(options={"weights": write_weights(folder / "weights.pt")})]
