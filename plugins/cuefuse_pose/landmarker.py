"""The optional back end: the MediaPipe library's own pose landmarker, on the same weights."""

import io
import math
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import mediapipe
import numpy as np
from mediapipe.tasks.metadata import metadata_schema_py_generated as metadata
from mediapipe.tasks.metadata import schema_py_generated as tflite
from mediapipe.tasks.python import BaseOptions, vision

from cuefuse_pose.detection import HIPS, SHOULDERS, Crop, Detection

# The library keeps the end of a body's axis to itself. It lies about this many trunks above the hips.
AXIS_IN_TRUNKS = 1.8
# How many people the library looks for where one is chosen by place.
CROWD = 4
# At the library's own 0.5, furniture is followed as a person. A person in plain view has nearly 1.
PRESENT = 0.95


class Landmarker:
    """A `Finder` that runs the MediaPipe library. `choice` is the converter's option `person`."""

    def __init__(self, choice: int | tuple[float, float], detector: Path, landmarks: Path) -> None:
        self._bundle = bundle(detector, landmarks)
        self._began: float | None = None
        self._milliseconds = -1
        self._look_for(choice if isinstance(choice, int) else CROWD)

    def _look_for(self, people: int) -> None:
        self._people = people
        options = vision.PoseLandmarkerOptions(
            BaseOptions(model_asset_buffer=self._bundle),
            vision.RunningMode.VIDEO,
            num_poses=people,
            min_pose_presence_confidence=PRESENT,
        )
        self._landmarker = vision.PoseLandmarker.create_from_options(options)
        # Left to itself at exit, it would close after the modules that it needs have gone.
        weakref.finalize(self, self._landmarker.close)
        # The library filters only a single person's landmarks.
        self.smoothed = people == 1

    def show(self, image: np.ndarray, time: float, people: int = 1) -> None:
        """Take the next frame, and have the library find the people in it."""
        if people > self._people:
            self._look_for(people)
        # Its timestamps must rise, from no less than zero.
        self._began = time if self._began is None else self._began
        self._milliseconds = max(round(1000 * (time - self._began)), self._milliseconds + 1)
        picture = mediapipe.Image(mediapipe.ImageFormat.SRGB, np.ascontiguousarray(image))
        found = self._landmarker.detect_for_video(picture, self._milliseconds)
        pairs = zip(found.pose_landmarks, found.pose_world_landmarks, strict=True)
        self._detections = [_detection(marks, world, image) for marks, world in pairs]

    def at(self, crop: Crop) -> Detection | None:
        """Of the people found, the one whose hips are nearest the crop's centre."""
        return min(self._detections, key=lambda each: math.dist(each.axis[0], (crop.x, crop.y)), default=None)

    def within(self, regions: Sequence[Crop]) -> Iterator[Detection]:
        """All the people found. The library searches the whole picture, whatever the regions."""
        return iter(self._detections)


def _detection(marks: Any, world: Any, image: np.ndarray) -> Detection:
    pixels = np.array([(mark.x, mark.y) for mark in marks]) * image.shape[1::-1]
    hips, neck = pixels[HIPS].mean(axis=0), pixels[SHOULDERS].mean(axis=0)
    return Detection(
        pixels,
        np.array([(mark.x, mark.y, mark.z) for mark in world]),
        np.array([mark.visibility for mark in marks]),
        np.array([hips, hips + AXIS_IN_TRUNKS * (neck - hips)]),
    )


def bundle(detector: Path, landmarks: Path) -> bytes:
    """The two networks as the library's Tasks API takes them."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("pose_detector.tflite", _described(detector, mean=127.5, deviation=127.5))
        archive.writestr("pose_landmarks_detector.tflite", _described(landmarks, mean=0, deviation=255))
    return content.getvalue()


def _described(path: Path, mean: float, deviation: float) -> bytes:
    """A network with metadata that says how its input's pixels are scaled."""
    model = tflite.ModelT.InitFromObj(tflite.Model.GetRootAs(path.read_bytes()))
    scaling = _table(
        metadata.ProcessUnitT,
        optionsType=metadata.ProcessUnitOptions.NormalizationOptions,
        options=_table(metadata.NormalizationOptionsT, mean=[mean], std=[deviation]),
    )
    graph = _table(
        metadata.SubGraphMetadataT,
        inputTensorMetadata=[_table(metadata.TensorMetadataT, processUnits=[scaling])],
        outputTensorMetadata=[metadata.TensorMetadataT() for _ in model.subgraphs[0].outputs],
    )
    described = _packed(_table(metadata.ModelMetadataT, subgraphMetadata=[graph]), b"M001")
    model.metadata = [_table(tflite.MetadataT, name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(_table(tflite.BufferT, data=np.frombuffer(described, np.uint8)))
    return _packed(model, b"TFL3")


def _table(kind: type, **fields: Any) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


def _packed(table: Any, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(table.Pack(builder), identifier)
    return bytes(builder.Output())
