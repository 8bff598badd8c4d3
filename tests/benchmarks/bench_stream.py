"""A live stream of 720p video at 30 frames/s with sound, for a minute, or with `--long` for ten.

Arguments: the models to run (by default both). `pretrained` has face, voice and words with their default networks.
`papers` has speech, body, gait and blob. No reference clip shows both a walk and a face large enough for blobs, so
there the pose converter gets walkers and the blob tracker a talker, which is the work of one video that shows both.

Footage and sound are real, and looped. Frames are held decoded, as a camera delivers them. The models are trained on
a few clips, since only their cost matters here.
"""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import psutil
import soxr

import cuefuse
from cuefuse._demo import make_study
from measuring import DATA, show

WINDOW, HOP, FRAME_RATE, SOUND_RATE = 10, 1, 30, 48000
LOOP_FRAMES = 90


def pretrained(folder):
    """The engine, and the frames for each of its inputs."""
    lanes = {"face": {"input": "video"}, "voice": {"input": "audio"}, "text": {"input": "audio"}}
    return trained_on_portraits(lanes), {"video": footage("seated_talker_dark_scene.mp4")}


def trained_on_portraits(lanes):
    """An engine that has learnt from two short videos each of four actors, as the inputs `video` and `audio`."""
    rows = pd.read_csv(DATA / "emotion-av/manifest.csv").query("label in ['happy', 'sad']")
    rows = rows.groupby(["subject", "label"]).head(1).sort_values("subject").head(8)
    paths = f"{DATA}/emotion-av/" + rows.video
    config = {"modalities": lanes, "evaluation": {"folds": 2}}
    return cuefuse.Engine.from_config(config, manifest=rows.assign(video=paths, audio=paths), jobs=0).fit()


def papers(folder):
    """The engine, and the frames for each of its inputs. Few epochs do not make a network cheaper to run."""
    manifest = make_study(folder / "demo").with_name("manifest.csv")
    mocap = {"layout": "xsens23", "up": "z"}
    lanes = {
        "speech": {"input": "audio", "classifier": {"name": "tcn-lstm", "epochs": 1}},
        "body": {"input": "walk", "reader": mocap | {"rate": 15}},
        "gait": {"input": "walk", "reader": mocap | {"rate": 15}, "classifier": {"name": "gait-net", "epochs": 1}},
        "blob": {"input": "video"},
    }
    config = {"manifest": str(manifest), "modalities": lanes, "synthetic": True, "evaluation": {"folds": 2}}
    # The body and gait lanes share the one pose session of the input `walk`.
    videos = {"walk": footage("walk_front_group.mp4"), "video": footage("seated_talker_dark_scene.mp4")}
    return cuefuse.Engine.from_config(config, jobs=0, cache=False).fit(), videos


def footage(name):
    """Forwards, then backwards, so that the loop has no cut."""
    video = cuefuse.read(DATA / "video" / name, cuefuse.Video)
    frames = [cv2.resize(image, (1280, 720)) for image in islice(video, LOOP_FRAMES)]
    return frames + frames[-2:0:-1]


def speech():
    sound = cuefuse.read(DATA / "real-life-trial/clips/trial_lie_002.mp4", cuefuse.Waveform)
    samples = soxr.resample(sound.samples, sound.rate, SOUND_RATE)
    return samples[: len(samples) // SOUND_RATE * SOUND_RATE].reshape(-1, SOUND_RATE // FRAME_RATE)


def play(engine, videos, sound, seconds):
    """Per second of the stream: elapsed seconds, CPU seconds and resident MB. And the predictions' count by lane."""
    marks, present, process = [], dict.fromkeys(engine.lanes, 0), psutil.Process()
    with engine.stream(WINDOW, HOP) as stream:
        for number in range(seconds * FRAME_RATE + 1):
            now = number / FRAME_RATE
            found = stream.push("audio", sound[number % len(sound)], now, rate=SOUND_RATE)
            for name, frames in videos.items():
                found += stream.push(name, frames[number % len(frames)], now)
            for prediction in found:
                for lane, result in prediction.modalities.items():
                    present[lane] += not result.absent
            if not number % FRAME_RATE:
                marks.append((time.perf_counter(), time.process_time(), process.memory_info().rss / 1e6))
    return np.array(marks), present


def measure(model, seconds):
    with tempfile.TemporaryDirectory() as folder:
        engine, videos = model(Path(folder))
    marks, present = play(engine, videos, speech(), seconds)
    # The first windows pay for imports and compiling.
    steady = marks[WINDOW + 5 :]
    elapsed, cpu = np.diff(steady[:, :2], axis=0).T
    show(f"{model.__name__}: windows of {WINDOW} s every {HOP} s in {seconds} s, by lane present", present)
    show("Elapsed seconds per second of stream", f"{elapsed.mean():.2f}, at worst {elapsed.max():.2f}", "under 1")
    show("CPU seconds per second of stream", f"{cpu.mean():.2f}, at worst {cpu.max():.2f}", "under 2")
    show("The longest second while warming up", f"{np.diff(marks[: WINDOW + 6, 0]).max():.1f} s")
    memory = ", ".join(f"{part.mean():.0f}" for part in np.array_split(steady[:, 2], 10))
    show("Resident MB in each tenth of the stream", memory, "flat")


if __name__ == "__main__":
    models = [pretrained, papers]
    for chosen in [model for model in models if model.__name__ in sys.argv] or models:
        measure(chosen, 600 if "--long" in sys.argv else 60)
