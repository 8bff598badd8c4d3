"""The wheel that holds all of this plugin's networks, those of them that several converters use, and what runs them."""

from importlib.util import find_spec
from types import MappingProxyType

from cuefuse.errors import PluginError
from cuefuse.weights import Weights, Wheel

# Later releases of MediaPipe bundle no models. These are under Apache-2.0.
MEDIAPIPE = Wheel("mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl")
DETECTOR = Weights(
    "pose_detection.tflite", "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c", MEDIAPIPE
)
LANDMARKS = Weights(
    "pose_landmark_full.tflite", "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f", MEDIAPIPE
)
MESH = Weights("face_landmark.tflite", "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814", MEDIAPIPE)
DOWNLOADS = MappingProxyType({MEDIAPIPE.file: (35_600_000, "Apache-2.0")})


def require_litert() -> None:
    """Raise `PluginError` if LiteRT is not installed. Call it before importing a network or fetching its weights."""
    if find_spec("ai_edge_litert") is None:
        raise PluginError(
            "Finding people in video needs the package ai-edge-litert. Install it with `pip install ai-edge-litert`. "
            "Where it has no build, as on Intel Macs, a blob lane works with reader = {guided = false}, and a body or "
            'gait lane with reader = {guided = false, backend = "mediapipe"}. A face lane cannot do without it.'
        )
