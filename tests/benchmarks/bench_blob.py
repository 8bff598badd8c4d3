"""Blob tracking: accuracy on synthetic and real video, the skin model's F1, and speed beside pose and OpenCV."""

import sys
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from timeit import timeit

import cv2
import numpy as np

import cuefuse
from cuefuse.threads import with_cores
from cuefuse_blob.extractor import Blobs
from cuefuse_blob.photographs import find_skin
from cuefuse_blob.skin import colours, load_table, look_up, skin_mask
from cuefuse_blob.tracks import Tracks
from cuefuse_blob.training import masked_images
from measuring import DATA, ROOT, fastest, show

sys.path.insert(0, str(ROOT / "tests"))
from blob.puppets import TONES, Puppet, agreement, pooled_f1, smaller_mirror, track

TALKER, SIGNER = (DATA / "video" / name for name in ("seated_talker_dark_scene.mp4", "signer_hand_to_mouth.mp4"))


def shares(values):
    return " / ".join(f"{value:.3f}" for value in values)


def synthetic(folder):
    for name, tone in TONES.items():
        for face, thing in (False, "rectangle"), (True, "disc"):
            puppet = Puppet(tone=tone, face=face, thing=thing, seconds=4)
            hits = puppet.hits(cuefuse.read(puppet.write(folder / "puppet.mp4"), Tracks))
            show(f"Synthetic, {name}, {'drawn' if face else 'no'} face: head / left / right", shares(hits), "0.95")


def real(folder):
    for path in TALKER, SIGNER:
        skeleton, tracks = cuefuse.read(path, cuefuse.Skeleton), cuefuse.read(path, Tracks)
        copy = smaller_mirror(cuefuse.read(path, cuefuse.Video), folder / "mirrored.mp4")
        head = np.nanmedian(np.sqrt(tracks.ellipses[:, 0, 2:4].prod(axis=1)))
        together = np.linalg.norm(tracks.ellipses[..., :2] - copy.ellipses[..., :2], axis=2) < head / 2
        show(f"{path.name}: head / left / right", shares(agreement(tracks, skeleton)), "0.90")
        show("  a smaller, mirrored copy", shares(agreement(copy, skeleton)), "0.90")
        show("  the copy within half a head of the original", shares(together.mean(axis=0)), "0.90")
        show("  unguided", shares(agreement(cuefuse.read(path, Tracks, guided=False), skeleton)), "0.95 / 0.80 / 0.80")


def portraits():
    paths = sorted((DATA / "emotion-av" / "videos").iterdir())
    seen = [np.isfinite(cuefuse.read(path, Tracks).ellipses[..., 0]) for path in paths]
    frames = np.concatenate(seen)
    show("Portraits with a head", f"{sum(each[:, 0].any() for each in seen)} of {len(paths)}", "all")
    show("Their frames with a head", f"{frames[:, 0].mean():.4f}")
    show("Their frames with a hand, where none shows", f"{frames[:, 1:].any(axis=1).mean():.4f}", "0.05")


def beside_pose():
    for path in TALKER, SIGNER, DATA / "real-life-trial" / "clips" / "trial_truth_012.mp4":
        jobs = [partial(cuefuse.read, path, signal) for signal in (Tracks, cuefuse.Skeleton)]
        blobs, pose = np.min([[fastest(job, 1) for job in jobs] for _ in range(2)], axis=0)
        show(
            f"{path.name}: CPU to Tracks over CPU to Skeleton",
            f"{blobs:.2f} s / {pose:.2f} s = {blobs / pose:.2f}",
            "1",
        )


def photographs():
    examples, table = list(masked_images(DATA / "skin" / "images", DATA / "skin" / "masks")), load_table()
    plain = pooled_f1(lambda image: skin_mask(look_up(table, colours(image))) > 0, examples)
    show("Pooled pixel F1, offline table alone", f"{plain:.3f}")
    show("Pooled pixel F1, adapted", f"{pooled_f1(find_skin, examples):.3f}", "0.80")


def plain_loop(path):
    """The same steps as one would first write them, on whole frames."""
    capture, kernel = cv2.VideoCapture(str(path)), np.ones((5, 5), np.uint8)
    while (frame := capture.read()[1]) is not None:
        mask = cv2.inRange(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb), (0, 133, 77), (255, 173, 127))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel))
        for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:3] + 1:
            outlines, _ = cv2.findContours((labels == label).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
            cv2.fitEllipse(outlines[0])


def speed(name, path):
    def decode():
        for _ in cuefuse.read(path, cuefuse.Video):
            pass

    unguided = partial(cuefuse.read, path, Tracks, guided=False)
    # In turns, so that a busy spell of the machine falls on both.
    turns = [(fastest(decode, 1), fastest(unguided, 1)) for _ in range(4)]
    decoding, tracking = np.min(turns, axis=0)
    frames = len(cuefuse.read(path, cuefuse.Video))
    show(f"{name}: CPU ms a frame, decoding included", f"{1000 * tracking / frames:.2f}")
    show(f"{name}: tracking over decoding alone, CPU", f"{tracking / decoding:.2f}", "2")
    # Frames are decoded in a thread beside the tracker, so a second core shortens the wait.
    both = decode, unguided
    walls = with_cores(2, lambda: [[timeit(work, number=1) for work in both] for _ in range(4)])
    show(f"{name}: the same in elapsed time on 2 cores", f"{np.divide(*np.min(walls, axis=0)[::-1]):.2f}", "2")
    show(f"{name}: tracking over a plain OpenCV loop", f"{tracking / fastest(lambda: plain_loop(path), 1):.2f}", "0.5")


def features():
    tracks = track(Puppet(seconds=6, size=(320, 180)).video())
    for minutes in 1, 10, 100:
        long = Tracks.join([replace(tracks, times=tracks.times + 6 * n) for n in range(10 * minutes)])
        show(f"blobs on {minutes} min of synthetic tracks, CPU", f"{fastest(partial(Blobs().extract, long)):.3f} s")


def memory():
    for seconds in 6, 60:
        tracemalloc.start()
        track(Puppet(seconds=seconds, size=(320, 180)).video())
        show(f"Peak MB allocated over {seconds} s", f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}", "no growth")
        tracemalloc.stop()


def main():
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        synthetic(Path(folder))
        real(Path(folder))
        portraits()
        beside_pose()
        photographs()
        speed("Unguided, real 720p", TALKER)
        speed("Unguided, synthetic 720p", Puppet(size=(1280, 720), seconds=12).write(Path(folder) / "large.mp4"))
        features()
        memory()


if __name__ == "__main__":
    with_cores(1, main)
