"""Writing a scene as H.264 in MP4, a frame at a time."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from cuefuse._execution import Progress
from cuefuse._files.atomic import atomic
from cuefuse._files.h264 import PictureWriter
from cuefuse._preview import stage
from cuefuse._preview.panel import BACKGROUND, Panel
from cuefuse._preview.scene import Scene
from cuefuse.signals import Video
from cuefuse.signals.timed import step

# Pixels of the picture's longer side.
MIN_SIDE, MAX_SIDE = 640, 1280
# Pixels across, which the captions need.
MIN_WIDTH = 480
# Those that the turns and a cue on one line need, and the lines of words that a film shows.
TALK_WIDTH = 880
LINES_UNDER_PICTURE, LINES_ALONE = 4, 14
# Seconds for which a lone frame is shown.
LONE_FRAME = 1.0


def write(scene: Scene, path: Path, progress: Progress | None) -> None:
    """Write the scene as an MP4, in which every frame keeps its own time, counted from the first."""
    times = scene.video.times
    with atomic(path) as file, av.open(file, "w", format="mp4") as container:
        writer = PictureWriter(container, _frame_seconds(times), {"preset": "veryfast", "crf": "21"})
        for number, image in enumerate(_images(scene, scene.video)):
            container.mux(writer.encode(image, times[number] - times[0]))
            if progress:
                progress("Drawing", number + 1, len(times))
        container.mux(writer.finish())


def write_still(scene: Scene, path: Path) -> None:
    """Write one frame as a PNG, with the whole of any talk."""
    (image,) = _images(scene, scene.video.cut(scene.still_time(), math.inf), still=True)
    with atomic(path) as file:
        file.write(cv2.imencode(".png", image[:, :, ::-1])[1].tobytes())


def _frame_seconds(times: np.ndarray) -> float:
    """The seconds for which a frame usually stays."""
    return step(times) or LONE_FRAME


def _images(scene: Scene, video: Video, still: bool = False) -> Iterator[np.ndarray]:
    """The frames of `video`, which is the scene's or its end, each with all that is drawn on and under it."""
    times = scene.video.times
    panel = talk_panel = None
    for time, original in zip(video.times.tolist(), video, strict=True):
        if scene.pictured:
            image, scale = stage.fitted(original, MIN_SIDE, MAX_SIDE)
            image = _painted(image, time, scale, scene)
        else:
            image = np.empty((0, TALK_WIDTH, 3), np.uint8)
        panel = panel or Panel(scene.captions, image.shape[1], times[0], times[-1] + _frame_seconds(times))
        strips = [image, panel.at(time)]
        if scene.talk:
            from cuefuse._preview.talk_panel import TalkPanel  # Its fonts take a moment.

            talk_panel = talk_panel or TalkPanel(scene.talk, image.shape[1])
            lines = LINES_UNDER_PICTURE if scene.pictured else LINES_ALONE
            strips.append(talk_panel.whole() if still else talk_panel.at(time, lines))
        yield np.vstack(strips)
        if still:
            return


def _painted(image: np.ndarray, time: float, scale: float, scene: Scene) -> np.ndarray:
    """The frame with all that is drawn on it, above any strips that the painters give."""
    given = [paint(image, time, scale) for paint in scene.painters]
    parts = [_padded(image, TALK_WIDTH if scene.talk else MIN_WIDTH)]
    for strip in given:
        # OpenCV's functions return the image that they drew on, and a painter may pass that on.
        if isinstance(strip, np.ndarray) and strip.ndim == 3 and not np.may_share_memory(strip, image):
            width = parts[0].shape[1]
            fitted = strip if strip.shape[1] <= width else cv2.resize(strip, (width, len(strip)))
            parts.append(_padded(fitted, width))
    return np.vstack(parts)


def _padded(image: np.ndarray, min_width: int) -> np.ndarray:
    """With even sides, and wide enough for the captions."""
    height, width = image.shape[:2]
    margin = max(min_width - width, width % 2)
    sides = 0, height % 2, margin // 2, margin - margin // 2
    return cv2.copyMakeBorder(image, *sides, cv2.BORDER_CONSTANT, value=BACKGROUND)
