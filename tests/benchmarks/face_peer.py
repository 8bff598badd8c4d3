"""MediaPipe 0.10.21's Face Landmarker as its own examples use it. `bench_face.py` runs this in an environment with it.

Arguments: the bundle `face_landmarker.task`, and video files. It prints each one's frames, faces, wall and CPU seconds.
"""

import sys
import time

import mediapipe as mp
from mediapipe.tasks.python import BaseOptions, vision
from mediapipe_peer import frames


def results(bundle, path):
    """What the landmarker finds in each frame of a video."""
    options = vision.FaceLandmarkerOptions(
        BaseOptions(bundle),
        vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        for image, milliseconds in frames(path):
            yield landmarker.detect_for_video(mp.Image(mp.ImageFormat.SRGB, image), milliseconds)


def main(bundle, *paths):
    for path in paths:
        wall, cpu = time.perf_counter(), time.process_time()
        found = [bool(each.face_landmarks) for each in results(bundle, path)]
        print(len(found), sum(found), time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main(*sys.argv[1:])
