"""Our pitch beside Praat's and librosa's pyin, what `prosody` scores on emotional speech, and what an hour costs.

Praat is compared only where `praat-parselmouth` can be imported. It is under the GPL, and no dependency of ours.
"""

import tempfile
import time
import tracemalloc
from importlib.util import find_spec

import librosa
import numpy as np
import soxr
from threadpoolctl import threadpool_limits

import cuefuse
from cuefuse_speech.prosody import Prosody
from measuring import DATA, fastest, show

RATE = 8000
LOWEST, HIGHEST = 75, 600
# The usual bound on a pitch that is not grossly wrong.
GROSS = 0.2
PYIN_SECONDS = 40


def ours(samples):
    features = Prosody().extract(cuefuse.Waveform(samples, RATE))
    return features.times, features.frames[:, 0]


def praat(samples):
    import parselmouth

    track = parselmouth.Sound(samples.astype(float), RATE).to_pitch_ac(0.01, LOWEST, pitch_ceiling=HIGHEST)
    hertz = track.selected_array["frequency"]
    return track.xs(), np.where(hertz > 0, hertz, np.nan)


def pyin(samples):
    hertz = librosa.pyin(samples, fmin=LOWEST, fmax=HIGHEST, sr=RATE, frame_length=512, hop_length=80)[0]
    return np.arange(len(hertz)) / 100, hertz


def timed(tracker, clips):
    tracker(clips[0][:RATE])
    began = time.process_time()
    tracks = [tracker(clip) for clip in clips]
    return tracks, (time.process_time() - began) * RATE / sum(map(len, clips))


def agreement(what, first, second):
    pairs = [
        (hertz, other[np.interp(times, steps, np.arange(len(steps))).round().astype(int)])
        for (times, hertz), (steps, other) in zip(first, second, strict=False)
    ]
    a, b = np.hstack(pairs)
    errors = np.abs(a / b - 1)[~np.isnan(a + b)]
    voicing = f"voicing alike {np.mean(np.isnan(a) == np.isnan(b)):.1%}"
    show(f"  {what}", f"{voicing}, gross errors {np.mean(errors > GROSS):.1%}, median error {np.median(errors):.2%}")


def compare(name, clips):
    tracks, seconds = timed(ours, clips)
    show(f"prosody of {name} at 8 kHz, CPU ms a second", f"{1000 * seconds:.2f}")
    few = clips[: np.searchsorted(np.cumsum(list(map(len, clips))), PYIN_SECONDS * RATE) + 1]
    slow, theirs = timed(pyin, few)
    show(f"  times as fast as pyin, on {len(few)} of {len(clips)} clips", f"{theirs / seconds:.0f}", "2")
    agreement("ours and pyin", tracks, slow)
    if find_spec("parselmouth"):
        reference, theirs = timed(praat, clips)
        show("  times as fast as Praat's pitch alone", f"{theirs / seconds:.1f}", "2")
        agreement("ours and Praat", tracks, reference)
        agreement("Praat and pyin", reference, slow)


def speech(paths):
    waveforms = (cuefuse.read(path, cuefuse.Waveform) for path in paths)
    return [soxr.resample(waveform.samples, waveform.rate, RATE) for waveform in waveforms]


def long_recording(clips, minutes):
    waveform = cuefuse.Waveform(np.resize(np.concatenate(clips), minutes * 60 * RATE), RATE)
    seconds = fastest(lambda: Prosody().extract(waveform), 1)
    tracemalloc.start()
    Prosody().extract(waveform)
    show(f"prosody of {minutes} minutes", f"{seconds:.1f} CPU s, {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB")
    tracemalloc.stop()


def emotions():
    lanes = {"prosody": ["prosody"], "mfcc": ["mfcc"], "both": ["mfcc", "prosody"]}
    lane = {"kind": "speech", "input": "audio", "classifier": "logistic"}
    config = {
        "manifest": DATA / "emodb/manifest.csv",
        "modalities": {name: lane | {"features": features} for name, features in lanes.items()},
        "fusion": {"rule": "mean", "calibrate": False},
        "evaluation": {"folds": "each"},
    }
    with tempfile.TemporaryDirectory() as cache:
        metrics = cuefuse.Engine.from_config(config, cache=cache, jobs=0).evaluate().metrics
    for name, figures in metrics["modalities"].items():
        low, high = figures["intervals"]["accuracy"]
        show(f"emodb accuracy by speaker, logistic on {name}", f"{figures['accuracy']:.3f} ({low:.2f}–{high:.2f})")


if __name__ == "__main__":
    with threadpool_limits(1):
        # Shuffled, so that the few clips for which pyin has time are of several speakers.
        utterances = np.random.default_rng(0).permutation(sorted((DATA / "emodb/audio").iterdir()))
        compare("emodb", speech(utterances))
        trial = speech(sorted((DATA / "real-life-trial/clips").iterdir())[::2])
        compare("the first 10 s of trial clips", [clip[: 10 * RATE] for clip in trial])
        for minutes in (6, 60):
            long_recording(trial, minutes)
        emotions()
