"""A live stream of 720p video at 30 frames/s with sound, for a minute, or with `--long` for ten.

Arguments: the models to run (by default both). `pretrained` has face, voice and words with their default networks.
`papers` has speech, body, gait and blob. Each predicts once a second, and then every other second.

Footage and sound are real, and looped. Frames are held decoded, as a camera delivers them. The models are trained on
a few clips, since only their cost matters here.
"""

import sys
import time
from itertools import islice

import cv2
import numpy as np
import pandas as pd
import psutil
import soxr

import cuefuse
from measuring import DATA, show

WINDOW, HOPS, FRAME_RATE, SOUND_RATE = 10, (1, 2), 30, 48000
LOOP_FRAMES = 90
MODELS = {
    "pretrained": {"face": {"input": "video"}, "voice": {"input": "audio"}, "text": {"input": "audio"}},
    "papers": {
        # Few epochs do not make a network cheaper to run.
        "speech": {"input": "audio", "classifier": {"name": "tcn-lstm", "epochs": 1}},
        "body": {"input": "video"},
        "gait": {"input": "video", "features": "gestures", "classifier": "logistic"},
        "blob": {"input": "video"},
    },
}


def trained_on_portraits(lanes):
    """An engine that has learnt from two short videos each of four actors, as the inputs `video` and `audio`."""
    rows = pd.read_csv(DATA / "emotion-av/manifest.csv").query("label in ['happy', 'sad']")
    rows = rows.groupby(["subject", "label"]).head(1).sort_values("subject").head(8)
    paths = f"{DATA}/emotion-av/" + rows.video
    config = {"modalities": lanes, "evaluation": {"folds": 2}}
    return cuefuse.Engine.from_config(config, manifest=rows.assign(video=paths, audio=paths), jobs=0).fit()


def footage():
    """Forwards, then backwards, so that the loop has no cut."""
    video = cuefuse.read(DATA / "video/seated_talker_dark_scene.mp4", cuefuse.Video)
    frames = [cv2.resize(image, (1280, 720)) for image in islice(video, LOOP_FRAMES)]
    return frames + frames[-2:0:-1]


def speech():
    sound = cuefuse.read(DATA / "real-life-trial/clips/trial_lie_002.mp4", cuefuse.Waveform)
    samples = soxr.resample(sound.samples, sound.rate, SOUND_RATE)
    return samples[: len(samples) // SOUND_RATE * SOUND_RATE].reshape(-1, SOUND_RATE // FRAME_RATE)


def play(engine, frames, sound, seconds, hop):
    """Per second of the stream: elapsed seconds, CPU seconds and resident MB. And the predictions' count by lane."""
    marks, present, process = [], dict.fromkeys(engine.lanes, 0), psutil.Process()
    with engine.stream(WINDOW, hop) as stream:
        for number in range(seconds * FRAME_RATE + 1):
            now = number / FRAME_RATE
            found = stream.push("audio", sound[number % len(sound)], now, rate=SOUND_RATE)
            found += stream.push("video", frames[number % len(frames)], now)
            for prediction in found:
                for lane, result in prediction.modalities.items():
                    present[lane] += not result.absent
            if not number % FRAME_RATE:
                marks.append((time.perf_counter(), time.process_time(), process.memory_info().rss / 1e6))
    return np.array(marks), present


def measure(model, engine, seconds, hop):
    marks, present = play(engine, footage(), speech(), seconds, hop)
    # The first windows pay for imports and compiling.
    steady = marks[WINDOW + 5 :]
    elapsed, cpu = np.diff(steady[:, :2], axis=0).T
    show(f"{model}: windows of {WINDOW} s every {hop} s in {seconds} s, by lane present", present)
    show("Elapsed seconds per second of stream", f"{elapsed.mean():.2f}, at worst {elapsed.max():.2f}", "under 1")
    show("CPU seconds per second of stream", f"{cpu.mean():.2f}, at worst {cpu.max():.2f}", "under 2")
    show("The longest second while warming up", f"{np.diff(marks[: WINDOW + 6, 0]).max():.1f} s")
    memory = ", ".join(f"{part.mean():.0f}" for part in np.array_split(steady[:, 2], 10))
    show("Resident MB in each tenth of the stream", memory, "flat")


if __name__ == "__main__":
    for chosen in [model for model in MODELS if model in sys.argv] or MODELS:
        trained = trained_on_portraits(MODELS[chosen])
        for each in HOPS:
            measure(chosen, trained, 600 if "--long" in sys.argv else 60, each)
