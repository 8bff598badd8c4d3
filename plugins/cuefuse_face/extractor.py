"""The `face-cues` extractor."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cuefuse import Face, Features, NoSignal
from cuefuse.signals.timed import elapsed
from cuefuse_face import descriptions, expression, eyes, head
from cuefuse_face.series import frame_seconds, mean_of_seen, smoothed

if TYPE_CHECKING:
    from cuefuse_face.traces import Traces

# Directions, whose level tells where the camera stood. The summary has only their spread.
DIRECTIONS = ("head_yaw", "head_pitch", "head_roll", "gaze_yaw", "gaze_pitch")
# Left minus right. The summary takes their size, since many cameras mirror their picture.
SIDED = ("eye_asymmetry", "brow_asymmetry", "smile_asymmetry")
# The summary has only the mean of these: a speed, or the share of the time.
AVERAGED = (
    *("head_speed", "nod", "shake", "gaze_shift", "looking_away", "blink"),
    *("asymmetry", *SIDED, "brow_movement", "mouth_movement", "face_movement"),
)
# The percentiles of a cue's low and high level. Unlike its extremes, they do not grow with the length of the recording.
LOW, HIGH = 10, 90
# Seconds for which a cue must be seen to have a spread or a rate.
MIN_SECONDS = 0.5


class FaceCues:
    """Named cues of the head, eyes, brows and mouth, which do not depend on the picture's size or the frame rate.

    Left is the person's left. Lengths are in eye spans: the distance between the eyes' outer corners, about 9 cm.

    - `head_yaw`, `head_pitch`, `head_roll`, `gaze_yaw`, `gaze_pitch`: degrees, growing to the left and up. Gaze is
      within the head. The summary has only their `_std`, since their level tells where the camera stood.
    - `head_speed`: degrees a second.
    - `nod`: 1 while the head goes down and up, by at least 3° and in at most 0.8 s each way. `shake` is the same from
      side to side, with at least three strokes.
    - `gaze_shift`: degrees from where the person mostly looks. `looking_away` is 1 while that is over 15°.
    - `eye_opening`: the gap between the lids, in eye widths. `blink`: from 0 at its median to 1 when closed.
    - Shapes, in eye spans more than in an average face: `inner_brow_raise`, `outer_brow_raise`, `brow_lowering`,
      `brow_furrow`, `brow_slant`, `lower_lid_raise`, `cheek_raise`, `nose_wrinkle`, `nose_width`, `upper_lip_raise`,
      `smile`, `lip_corner_raise`, `lip_press`, `lip_pucker`, `mouth_opening`, `mouth_width`, `jaw_drop`, `chin_raise`.
    - `eye_asymmetry`, `brow_asymmetry`, `smile_asymmetry`: left minus right. The summary takes the absolute value, so
      mirroring does not change it. `asymmetry` is the mean distance of points from their partners' mirror images.
    - `brow_movement`, `mouth_movement`, `face_movement`: eye spans a second within the head, less the mesh's jitter.

    The summary has `_mean`, `_std`, `_p10` and `_p90` of the shapes and `eye_opening`, and `_mean` of the other cues.
    `nod_rate`, `shake_rate` and `blink_rate` are by the minute. A blink closes the eyes by 15% or more for at most
    0.5 s. In small, blurred faces, it finds about half of OpenFace's clear blinks, and half of its own are not there.

    Shapes, speeds, `blink` and `gaze_shift` pass a Gaussian filter that halves the power at 2.7 Hz, so that slow and
    fast cameras agree. An unseen part is NaN. Statistics count only the time in which their cue is seen, and with under
    0.5 s of that, a cue has only its mean. How much of a recording was tracked is not a feature.
    """

    reads = draws = Face
    feature_descriptions = descriptions.CUES
    _drawn: "tuple[Face, Traces] | None" = None

    def extract(self, signal: Face) -> Features:
        """Measure the cues.

        Returns:
            A series with a row for each frame, NaN where the part is unseen, and its summary. Angles are in degrees,
            lengths in eye spans, speeds by the second and rates by the minute.

        Raises:
            NoSignal: If no face is ever seen.
        """
        if not np.isfinite(signal.angles).any():
            raise NoSignal("no face is in view")
        times = elapsed(signal.times)
        seconds = frame_seconds(times)
        series, counts = _measure(signal, times, seconds)
        summary: dict[str, float] = {}
        for name, values in series.items():
            summary |= _statistics(name, values, seconds)
        for name, count in counts.items():
            seen = seconds[np.isfinite(series[name])].sum()
            summary[f"{name}_rate"] = 60 * count / seen if seen >= MIN_SECONDS else math.nan
        columns = {name: values.astype(np.float32) for name, values in series.items()}
        return Features(summary, columns, times=signal.times)

    def draw(self, signal: Face, image: np.ndarray, time: float, scale: float) -> np.ndarray | None:
        """Give a preview the main cues around `time` seconds, as an RGB strip to go under its `image`."""
        from cuefuse_face.traces import Traces

        if not np.isfinite(signal.angles).any():
            return None
        if self._drawn is None or self._drawn[0] is not signal:
            self._drawn = signal, Traces(self.extract(signal))
        return self._drawn[1].at(time, image.shape[1])

    @classmethod
    def examples(cls, folder: Path) -> list[Face]:
        """Give two synthetic faces that turn and blink, for `cuefuse plugins check`."""
        from cuefuse_face.specimens import specimen

        return [specimen(seconds=2, pace=1), specimen(seconds=3, pace=2)]


def _measure(face: Face, times: np.ndarray, seconds: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """Each cue's series, and the number of nods, shakes and blinks."""
    series = dict(zip(DIRECTIONS, np.column_stack([face.angles, face.gaze]).T, strict=True))
    counts = {}
    series["head_speed"] = head.head_speed(times, face.angles)
    series["nod"], counts["nod"] = head.swings(times, face.angles, head.PITCH)
    series["shake"], counts["shake"] = head.swings(times, face.angles, head.YAW)

    shift = eyes.gaze_shift(times, face.angles, face.gaze, seconds)
    opening = mean_of_seen(face.eye_opening)
    series["gaze_shift"] = shift
    series["looking_away"] = np.where(np.isnan(shift), np.nan, shift > eyes.AWAY)
    series["eye_opening"] = opening
    series["blink"] = eyes.closure(times, opening)
    counts["blink"] = len(eyes.blinks(times, opening))

    points = expression.head_frame(face.mesh)
    sides = expression.shape_cues(points)
    for name, values in sides.items():
        series[name] = smoothed(times, mean_of_seen(values))
    for name, values in zip(SIDED, (face.eye_opening, sides["outer_brow_raise"], sides["smile"]), strict=True):
        series[name] = smoothed(times, values[:, 0] - values[:, 1])
    series["asymmetry"] = smoothed(times, expression.asymmetry(points))
    return series | expression.movement_cues(times, points), counts


def _statistics(name: str, values: np.ndarray, seconds: np.ndarray) -> dict[str, float]:
    """One cue's part of the summary. Each frame in which it is seen counts for its `seconds`."""
    seen = np.isfinite(values) & (seconds > 0)
    values, seconds = values[seen].astype(float), seconds[seen]
    mean = np.average(np.abs(values) if name in SIDED else values, weights=seconds) if len(values) else math.nan
    if name in AVERAGED:
        return {f"{name}_mean": mean}
    std = low = high = math.nan
    if seconds.sum() >= MIN_SECONDS:
        std = math.sqrt(np.average(np.square(values - mean), weights=seconds))
        low, high = np.percentile(values, (LOW, HIGH), weights=seconds, method="inverted_cdf")
    if name in DIRECTIONS:
        return {f"{name}_std": std}
    return {f"{name}_mean": mean, f"{name}_std": std, f"{name}_p{LOW}": low, f"{name}_p{HIGH}": high}
