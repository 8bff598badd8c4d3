"""The in-frame and cross-frame features of the blobs."""

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.features import Features, pool
from cuefuse.signals.timed import elapsed
from cuefuse_blob import descriptions
from cuefuse_blob.citations import BLOB_MOTION
from cuefuse_blob.motion import breaks, velocity
from cuefuse_blob.tracks import BLOBS, NOBODY, Tracks

# Each distance, with the places in `BLOBS` of its two ends.
DISTANCES = {"left_hand_to_head": (1, 0), "right_hand_to_head": (2, 0), "hand_to_hand": (1, 2)}
# The series that zoom, resolution and the person's place in the frame leave alone.
POOLED = (
    *(f"{blob}_{measure}" for blob in BLOBS for measure in ("speed", "shape")),
    *(f"{hand}_{measure}" for hand in BLOBS[1:] for measure in ("dx", "dy", "relative_size")),
    *DISTANCES,
)
# Seconds over which the head's size is taken: longer than a turn of the head, shorter than a slow zoom.
SIZE_SECONDS = 2.0
# Head sizes per second above which a blob counts as moving: about 10 cm/s.
MOVING = 0.5
# Head sizes between centres within which two blobs count as touching.
TOUCHING = 0.9


class Blobs:
    """Position, size, shape and velocity of the head and hands, and the distances between them.

    The blobs are `head`, `left_hand` and `right_hand`. A blob's size is the geometric mean of its axes. The head size,
    as a unit, is a median over about two seconds. The series has:

    - `<blob>_x`, `<blob>_y`, `<blob>_size`: fractions of the frame, from its top left.
    - `<blob>_shape`, `<blob>_angle`: the minor over the major axis, and degrees clockwise from the horizontal.
    - `<blob>_vx`, `<blob>_vy`, `<blob>_speed`: head sizes a second, less a jitter of 0.15 in quadrature. No velocity
      is taken across a cut, a gap or an impossible leap.
    - `<hand>_dx`, `<hand>_dy`, `<hand>_to_head`, `<hand>_relative_size`, `hand_to_hand`: head sizes.

    The summary holds only what does not depend on zoom, resolution or placement. It skips the frames in which a blob
    is unseen.

    - `_mean` and `_std` of the speeds, the shapes and the lengths in head sizes.
    - `<blob>_speed_p90`, `<blob>_moving`: the 90th percentile of speed, and the share of frames above 0.5.
    - `<hand>_at_head`, `hands_together`: the share of frames in which the centres are within 0.9 head sizes.
    """

    reads = Tracks
    citations = BLOB_MOTION
    feature_descriptions = descriptions.FEATURES

    def extract(self, signal: Tracks) -> Features:
        """Measure the blobs in every frame. Raises `NoSignal` if the head is never seen.

        Returns:
            A series, with positions and sizes as fractions of the frame, distances in head sizes, speeds in head
            sizes a second and angles in degrees; and a summary of those that do not depend on zoom or placement.
        """
        if np.isnan(signal.ellipses[:, 0]).all():
            raise NoSignal(NOBODY)
        series = _series(signal)
        return Features(_summary(series), series, times=signal.times)


def _series(tracks: Tracks) -> dict[str, np.ndarray]:
    """Each measure by name, shape (frames,)."""
    width, height = tracks.size
    times = elapsed(tracks.times)
    centres = tracks.ellipses[..., :2]
    major, minor, angle = tracks.ellipses[..., 2:].transpose(2, 0, 1)
    sizes = np.sqrt(major * minor)
    broken = breaks(times, tracks.cuts)
    head = _steady(times, sizes[:, 0], broken)
    series: dict[str, np.ndarray] = {}
    for number, blob in enumerate(BLOBS):
        vx, vy = velocity(times, centres[:, number], head, broken).T
        measures = {
            "x": centres[:, number, 0] / width,
            "y": centres[:, number, 1] / height,
            "size": sizes[:, number] / width,
            "shape": minor[:, number] / major[:, number],
            "angle": angle[:, number],
            "vx": vx,
            "vy": vy,
            "speed": np.hypot(vx, vy),
        }
        if blob != "head":
            dx, dy = (centres[:, number] - centres[:, 0]).T / head
            measures |= {"dx": dx, "dy": dy, "relative_size": sizes[:, number] / head}
        series |= {f"{blob}_{name}": values for name, values in measures.items()}
    for name, (one, other) in DISTANCES.items():
        series[name] = np.linalg.norm(centres[:, one] - centres[:, other], axis=1) / head
    return series


def _steady(times: np.ndarray, sizes: np.ndarray, broken: np.ndarray) -> np.ndarray:
    """The head's size in each frame: medians over short stretches, joined by lines within each shot."""
    steady = np.full(len(times), np.nan)
    for shot in np.split(np.arange(len(times)), np.flatnonzero(broken)):
        seen = shot[~np.isnan(sizes[shot])]
        if len(seen):
            count = np.clip(round(np.ptp(times[seen]) / SIZE_SECONDS), 1, len(seen))
            knots = np.array([(times[part].mean(), np.median(sizes[part])) for part in np.array_split(seen, count)])
            steady[shot] = np.interp(times[shot], *knots.T)
    return steady


def _summary(series: dict[str, np.ndarray]) -> dict[str, float]:
    summary = pool(np.column_stack([series[name] for name in POOLED]), POOLED)
    for blob in BLOBS:
        speeds = _measured(series[f"{blob}_speed"])
        summary[f"{blob}_speed_p90"] = np.quantile(speeds, 0.9) if len(speeds) else np.nan
        summary[f"{blob}_moving"] = _share(speeds > MOVING)
    for hand in BLOBS[1:]:
        summary[f"{hand}_at_head"] = _share(_measured(series[f"{hand}_to_head"]) < TOUCHING)
    summary["hands_together"] = _share(_measured(series["hand_to_hand"]) < TOUCHING)
    return summary


def _measured(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _share(truths: np.ndarray) -> float:
    return float(truths.mean()) if len(truths) else np.nan
