"""MediaPipe 0.10.21 as its own examples use it. `bench_pose.py` runs this in an environment that holds it.

Arguments: `solutions` or `tasks`, a folder for the results, and video files.
"""

import sys
import time
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

NOBODY = np.full((33, 3), np.nan)


def frames(path):
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), round(capture.get(cv2.CAP_PROP_POS_MSEC))


def solutions(path, folder):
    with mp.solutions.pose.Pose() as pose:
        for image, _ in frames(path):
            found = pose.process(image)
            yield image.shape, *(each and each.landmark for each in (found.pose_landmarks, found.pose_world_landmarks))


def tasks(path, folder):
    options = vision.PoseLandmarkerOptions(BaseOptions(str(folder / "pose.task")), vision.RunningMode.VIDEO)
    with vision.PoseLandmarker.create_from_options(options) as pose:
        for image, milliseconds in frames(path):
            found = pose.detect_for_video(mp.Image(mp.ImageFormat.SRGB, image), milliseconds)
            yield image.shape, *(each and each[0] for each in (found.pose_landmarks, found.pose_world_landmarks))


def main(api, folder, *paths):
    folder = Path(folder)
    if api == "tasks" and not (folder / "pose.task").exists():
        from cuefuse_pose.landmarker import bundle

        modules = Path(mp.__file__).parent / "modules"
        networks = modules / "pose_detection/pose_detection.tflite", modules / "pose_landmark/pose_landmark_full.tflite"
        (folder / "pose.task").write_bytes(bundle(*networks))
    for path in map(Path, paths):
        began = np.array([time.perf_counter(), time.process_time()])
        found = list({"solutions": solutions, "tasks": tasks}[api](path, folder))
        seconds = [time.perf_counter(), time.process_time()] - began
        image = [[(p.x * w, p.y * h, p.visibility) for p in each] if each else NOBODY for (h, w, _), each, _ in found]
        world = [[(p.x, p.z, -p.y) for p in each] if each else NOBODY for _, _, each in found]
        np.savez(folder / f"{path.stem}.{api}.npz", seconds=seconds, image=image, world=world)


if __name__ == "__main__":
    main(*sys.argv[1:])
