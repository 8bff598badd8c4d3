"""Decoding and MFCCs beside the libraries that a researcher would call."""

import sys
import tempfile
from pathlib import Path

import av
import librosa
import numpy as np
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from cuefuse import Waveform
from cuefuse_media.audio import AudioReader
from cuefuse_speech.extractors import EmdMfcc, Mfcc
from measuring import DATA, fastest, run, show

CLIPS = sorted((DATA / "real-life-trial" / "clips").iterdir())[::4]
VOICE = "import numpy; t = numpy.arange(80000); x = t % 50 / 50 * numpy.sin(t / 600) ** 2"
FIRST_CALLS = {
    "ours": "import cuefuse, cuefuse_speech.extractors as e; e.Mfcc().extract(cuefuse.Waveform(x, 8000))",
    "librosa": "import librosa; librosa.feature.delta(librosa.feature.mfcc(y=x, sr=8000))",
}


def pyav_loop(path):
    with av.open(path) as container:
        return np.concatenate([frame.to_ndarray().mean(axis=0) for frame in container.decode(audio=0)])


def librosa_mfcc(samples, rate):
    sound = librosa.effects.preemphasis(librosa.resample(samples, orig_sr=rate, target_sr=8000))
    framing = {"n_fft": 256, "win_length": 200, "hop_length": 80, "window": "hamming"}
    static = librosa.feature.mfcc(y=sound, sr=8000, n_mfcc=13, n_mels=26, **framing)
    frames = np.vstack([static, *(librosa.feature.delta(static, width=5, order=order) for order in (1, 2))])
    return frames.mean(axis=1), frames.std(axis=1)


def compare(what, ours, other, theirs, inputs):
    mine, peer = fastest(lambda: list(map(ours, inputs))), fastest(lambda: list(map(theirs, inputs)))
    show(f"{what}, CPU s", f"{mine:.3f}; {other} {peer:.3f}; {peer / mine:.1f} times as fast")


def main():
    read = AudioReader().read
    sounds = [Waveform(waveform.samples, waveform.rate) for waveform in map(read, CLIPS)]
    amount = f"{sum(sound.duration for sound in sounds) / 60:.0f} minutes"
    compare(f"Decoding {amount} of AAC in MP4", read, "a PyAV loop", pyav_loop, CLIPS)
    mono = soxr.resample(np.concatenate([sound.samples for sound in sounds])[: 300 * 16000], 16000, 44100)
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("wav", "flac", "mp3"):
            soundfile.write(path := Path(folder) / f"a.{kind}", np.column_stack([mono, mono / 2]), 44100)
            what = f"Decoding 5 minutes of stereo {kind.upper()}"
            compare(what, read, "librosa", lambda path: librosa.load(path, sr=None), [path])
    compare(f"MFCCs of {amount}", Mfcc().extract, "librosa", lambda s: librosa_mfcc(s.samples, s.rate), sounds)
    clip = sounds[0].cut(0, 10)
    show("emd-mfcc of 10 s of speech, CPU ms", f"{1000 * fastest(lambda: EmdMfcc().extract(clip)):.1f}")
    for name, call in FIRST_CALLS.items():
        seconds, _ = run([sys.executable, "-c", f"{VOICE}; {call}"])
        show(f"First MFCCs in a new process, {name}, s", f"{seconds:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
