"""Synthetic videos of a head and two hands whose tracks are known, and the criterion for real ones."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np

import cuefuse
from cuefuse import Video
from cuefuse_blob.converter import BlobTracker
from cuefuse_blob.tracks import Tracks

TONES = {
    "very light": (246, 230, 218),
    "light": (234, 192, 160),
    "medium": (208, 156, 110),
    "tan": (160, 110, 72),
    "dark": (100, 64, 44),
    "very dark": (52, 38, 32),
}
# Positions and lengths are in shares of the frame's height, with x from the middle.
HEAD, HAND = (0.075, 0.1), (0.04, 0.05)


def crossing(time):
    """The head and the left and right hands. The hands pass through each other twice in four seconds."""
    swing = 0.25 * np.cos(np.pi * time / 2) + 0.05
    return [(0.02 * np.sin(1.3 * time), 0.25), (swing, 0.68 + 0.02 * np.sin(2 * time)), (-swing, 0.7)]


@dataclass
class Puppet:
    """`script` gives the three centres at a time. `thing` is a still object of the skin's own colour."""

    script: object = crossing
    tone: tuple = TONES["medium"]
    wall: tuple = (70, 100, 130)
    thing: str | None = "rectangle"
    thing_at: tuple = (-0.62, 0.3)
    face: bool = False
    neck: bool = False
    noise: float = 3.0
    size: tuple = (640, 360)
    rate: float = 25
    seconds: float = 6

    @property
    def times(self):
        return np.arange(round(self.seconds * self.rate)) / self.rate

    @property
    def truth(self):
        """Frames × 3 × 2, in pixels."""
        return np.array([self._pixels(self.script(time)) for time in self.times])

    def _pixels(self, points):
        return np.array(points) * self.size[1] + (self.size[0] / 2, 0)

    def _oval(self, image, centre, radii, colour):
        axes = 2 * np.array(radii) * self.size[1]
        cv2.ellipse(image, (tuple(self._pixels(centre) - 0.5), tuple(axes), 0), colour, cv2.FILLED, cv2.LINE_AA)

    def frames(self, first, last):
        width, height = self.size
        room = np.full((height, width, 3), self.wall, np.uint8)
        if self.thing == "disc":
            self._oval(room, self.thing_at, (0.13, 0.13), self.tone)
        elif self.thing:
            corners = self._pixels(np.add(self.thing_at, [(-0.11, -0.15), (0.11, 0.15)])).astype(int).tolist()
            cv2.rectangle(room, *corners, self.tone, cv2.FILLED)
        grain = np.random.default_rng(0).normal(0, self.noise, (height + 97, width, 3)).round().astype(np.int16)
        for number in range(first, last):
            image, (head, *hands) = room.copy(), self.script(number / self.rate)
            self._oval(image, head, HEAD, self.tone)
            if self.neck:
                self._oval(image, np.add(head, (0, 0.1)), (0.03, 0.05), self.tone)
            if self.face:
                self._features(image, head)
            for hand in hands:
                self._oval(image, hand, HAND, self.tone)
            yield cv2.add(image, grain[number * 37 % 97 :][:height], dtype=cv2.CV_8U)

    def _features(self, image, head):
        shade, light = (tuple(min(level * gain, 255) for level in self.tone) for gain in (0.35, 1.15))
        for side in (-1, 1):
            self._oval(image, np.add(head, (0.03 * side, -0.022)), (0.017, 0.009), shade)
            self._oval(image, np.add(head, (0.03 * side, -0.042)), (0.02, 0.004), shade)
        self._oval(image, np.add(head, (0, -0.005)), (0.008, 0.025), light)
        self._oval(image, np.add(head, (0, 0.024)), (0.014, 0.004), shade)
        self._oval(image, np.add(head, (0, 0.052)), (0.026, 0.007), shade)

    def video(self):
        return Video(self.frames, self.times)

    def write(self, path):
        return write(self.video(), path)

    def hits(self, tracks):
        """For each blob, the share of frames in which its centre is within 2% of the frame's width."""
        return (np.linalg.norm(tracks.ellipses[..., :2] - self.truth, axis=2) < 0.02 * self.size[0]).mean(axis=0)


def write(video, path):
    """As H.264, with its loss."""
    rate = Fraction((len(video) - 1) / np.ptp(video.times)).limit_denominator(1001)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "26", "preset": "veryfast"})
        stream.height, stream.width = next(iter(video)).shape[:2]
        for image in video:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode(None))
    return path


def smaller_mirror(video, path):
    """The tracks of a mirrored copy of about half the size, written to `path`, put back in the video's terms."""
    height, width = next(iter(video)).shape[:2]
    size = width // 4 * 2, height // 4 * 2
    frames = [cv2.flip(cv2.resize(image, size, interpolation=cv2.INTER_AREA), 1) for image in video]
    tracks = cuefuse.read(write(Video(frames, video.times), path), Tracks)
    ellipses = tracks.ellipses[:, [0, 2, 1]] * [-width / size[0], height / size[1], 2, 2, -1] + [width, 0, 0, 0, 180]
    return Tracks(video.times, ellipses, (width, height), tracks.cuts)


def agreement(tracks, skeleton):
    """For each blob, the share of frames in which it is right, among those in which the skeleton shows it.

    The head is right within half a head size of the nose. A hand is right within three quarters of a head size of the
    midpoint of its own wrist and fingertip. A head size is half the skeleton's median width of the shoulders.
    """
    joint = dict(zip(skeleton.joints, skeleton.image.transpose(1, 0, 2), strict=True))
    size = np.nanmedian(np.linalg.norm(joint["left_shoulder"] - joint["right_shoulder"], axis=1)) / 2
    palms = [(joint[f"{side}_hand"] + joint[f"{side}_fingertip"]) / 2 for side in ("left", "right")]
    reference = np.stack([joint["nose"], *palms], axis=1)
    right = np.linalg.norm(tracks.ellipses[..., :2] - reference, axis=2) < size * np.array([0.5, 0.75, 0.75])
    return right.sum(axis=0) / np.isfinite(reference[..., 0]).sum(axis=0)


def eased(time, *keys):
    """A smooth path through (time, x, y) keys."""
    times, x, y = np.transpose(keys)
    whole, part = divmod(np.interp(time, times, range(len(keys))), 1)
    return tuple(np.interp(whole + (1 - np.cos(np.pi * part)) / 2, range(len(keys)), each) for each in (x, y))


def still_head(time):
    return [(0.001 * np.sin(time), 0.25), *crossing(time)[1:]]


def statue(time):
    return crossing(0)


def slow_crossing(time):
    swing = 0.25 * np.cos(np.pi * time / 6)
    return [crossing(time)[0], (swing, 0.7), (-swing, 0.7)]


def quick_crossing(time):
    return crossing(3 * time)


def hand_on_face(time):
    right = eased(time, (0.5, -0.3, 0.7), (1.5, -0.03, 0.34), (4, -0.03, 0.34), (5, -0.3, 0.7))
    return [crossing(time)[0], (0.3, 0.7 + 0.03 * np.sin(3 * time)), right]


def hand_over_face(time):
    return [crossing(time)[0], (0.3, 0.7), eased(time, (0.5, -0.3, 0.7), (1.5, -0.25, 0.27), (3.5, 0.25, 0.25))]


def clasping(time):
    x, y = eased(time, (0.5, 0.3, 0.7), (1.5, 0.02, 0.65), (4, 0.02, 0.65), (5, 0.3, 0.6))
    return [crossing(time)[0], (x, y), (-x, y)]


def past_the_thing(time):
    return [crossing(time)[0], (0.3, 0.7), eased(time, (1, -0.3, 0.7), (2.5, -0.52, 0.4), (4, -0.3, 0.7))]


def leaving(time):
    left = eased(time, (1, 0.3, 0.7), (2, 0.3, 1.2), (3.5, 0.2, 1.2), (4.5, 0.2, 0.7))
    return [crossing(time)[0], left, eased(time, (2, -0.3, 0.7), (3, -0.1, 0.6))]


def track(video, chunk=8, **options):
    """The unguided tracks of a video that is pushed through a session so many frames at a time."""
    session, frames = BlobTracker(guided=False, **options).session(), iter(video)
    starts = range(0, len(video), chunk)
    pieces = [session.push(Video(list(islice(frames, chunk)), video.times[n : n + chunk])) for n in starts]
    return Tracks.join([piece for piece in [*pieces, session.finish()] if piece])


def pooled_f1(find, examples):
    counts = [(((found := find(image)) & mask).sum(), found.sum() + mask.sum()) for image, mask in examples]
    common, total = np.sum(counts, axis=0)
    return 2 * common / total
