"""The converter from `Video` to `Tracks`."""

import numpy as np

from cuefuse.signals import Video
from cuefuse.signals.video import shrink
from cuefuse_blob.tracks import Tracks


class BlobTracker:
    """The head and hands in a video, found by the colour of skin."""

    reads, gives = Video, Tracks

    def session(self) -> "BlobTracker":
        return self

    def push(self, chunk: Video) -> Tracks:
        import cv2

        ellipses = np.full((len(chunk), 3, 5), np.nan)
        for found, image in zip(ellipses, chunk, strict=True):
            small = shrink(image, 320)
            mask = cv2.inRange(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), (20, 135, 77), (255, 180, 127))
            outlines = [each for each in cv2.findContours(mask, 0, 1)[0] if cv2.contourArea(each) > 20]
            blobs = []
            for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:3]:
                (x, y), (minor, major), angle = cv2.fitEllipse(outline)
                blobs.append([*np.array([x, y, major, minor]) * len(image) / len(small), (angle + 90) % 180])
            for number, blob in enumerate(blobs[:1] + sorted(blobs[1:], reverse=True)):
                found[number] = blob
        return Tracks(chunk.times, ellipses, (image.shape[1], image.shape[0]), np.zeros(len(chunk), bool))
