"""A synthetic head and two hands on video. The effect of stress is invented, not a finding."""

from pathlib import Path

import av
import cv2
import numpy as np

from cuefuse._files.atomic import atomic

WIDTH, HEIGHT, RATE, SECONDS = 96, 72, 6, 6
WALL, SHIRT = (150, 175, 200), (30, 60, 90)
LIGHT, DARK = np.array([235, 190, 165]), np.array([130, 85, 60])
# Pixels: the resting place and the axes of the head and of each hand.
PLACES = np.array([(48, 18), (70, 52), (26, 52)])
AXES = ((17, 22), (11, 9), (11, 9))
# Pixels that a hand moves per frame when calm, ordinary and restless. Stress makes the later ones more common.
STRIDES = np.array([0.1, 1.0, 3.5])
# Pixels: each blob goes round a circle of this radius. All turn alike, so the head moves least.
RADII = np.array([1.0, 6.0, 6.0])


def write_video(path: Path, tone: float, stress: float, random: np.random.Generator) -> None:
    """Write an MP4 whose hands move more with `stress`. `tone` runs from 0, light skin, to 1, dark."""
    odds = np.exp(stress * np.arange(len(STRIDES)))
    strides = np.repeat(random.choice(STRIDES, SECONDS, p=odds / odds.sum()), RATE)
    turns = np.cumsum(strides[:, None] * random.lognormal(0, 0.3, (len(strides), 3)), axis=0) / RADII.max()
    turns += random.uniform(0, 2 * np.pi, 3)
    centres = PLACES + RADII[:, None] * np.stack([np.cos(turns), np.sin(turns)], axis=2)
    room = np.full((HEIGHT, WIDTH, 3), WALL, np.uint8)
    skin = (LIGHT + tone * (DARK - LIGHT)).tolist()
    cv2.ellipse(room, (48, 72), (28, 44), 0, 0, 360, SHIRT, cv2.FILLED, cv2.LINE_AA)
    with atomic(path, durable=False) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "crf": "18", "threads": "1"})
        stream.width, stream.height = WIDTH, HEIGHT
        for blobs in centres.tolist():
            image = room.copy()
            for centre, axes in zip(blobs, AXES, strict=True):
                cv2.ellipse(image, (centre, axes, 0), skin, cv2.FILLED, cv2.LINE_AA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))
