"""Our EMD beside PyEMD and the `emd` package on courtroom speech, and what long recordings cost."""

import sys
import tempfile
import wave
from pathlib import Path

import emd as emd_package
import numpy as np
import soxr
from PyEMD import EMD
from threadpoolctl import threadpool_limits

from cuefuse_media.audio import AudioReader
from cuefuse_speech import emd
from cuefuse_speech.extractors import EmdMfcc
from measuring import DATA, fastest, run, show

CLIPS = sorted((DATA / "real-life-trial" / "clips").iterdir())
EXTRACT = """
import sys
from cuefuse_media.audio import AudioReader
from cuefuse_speech.extractors import EmdMfcc
EmdMfcc().extract(AudioReader().read(sys.argv[1]))
"""


def speech(paths, rate):
    waveforms = map(AudioReader().read, paths)
    return (soxr.resample(waveform.samples, waveform.rate, rate) for waveform in waveforms)


def compare(name, clips):
    ours = fastest(lambda: [emd(clip) for clip in clips])
    theirs = []
    pyemd = fastest(lambda: theirs.append([EMD(FIXE=10)(clip, max_imf=20) for clip in clips]), 2)
    package = fastest(lambda: [emd_package.sift.sift(clip) for clip in clips])
    pairs = [
        pair for clip, rows in zip(clips, theirs[0], strict=True) for pair in zip(emd(clip)[:5], rows[:5], strict=True)
    ]
    show(f"EMD of {name}, CPU ms a clip", f"{1000 * ours / len(clips):.1f}")
    show("  times as fast as PyEMD, both at 10 sifts", f"{pyemd / ours:.1f}", "15")
    show(
        "  least correlation of the first five IMFs",
        f"{min(np.corrcoef(p)[0, 1] for p in pairs):.6f}",
        "0.999",
    )
    show("  times as fast as the emd package's default", f"{package / ours:.1f}", "2")


def long_recording(minutes, folder):
    path = folder / "long.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 48000, 0, "NONE", ""))
        for samples in speech(2 * CLIPS, 48000):
            wanted = samples[: minutes * 60 * 48000 - file.tell()]
            if not len(wanted):
                break
            file.writeframes(np.repeat(np.clip(wanted, -1, 1) * 32767, 2).astype(np.int16))
    seconds, memory = run([sys.executable, "-c", EXTRACT, path], OMP_NUM_THREADS=1)
    what = f"emd-mfcc of {minutes} minutes of 48 kHz stereo WAV, whole process"
    show(what, f"{seconds:.1f} s, {memory:.2f} GB", "1 GB")


def main():
    clips = [samples.astype(float) for samples in speech(CLIPS[::6], 8000)]
    emd(clips[0])
    compare(f"2 s of speech ({len(clips)} clips)", [clip[8000:24000] for clip in clips])
    compare("60 s of speech (2 clips)", np.split(np.concatenate(clips)[:960000], 2))
    seconds = fastest(lambda: [EmdMfcc().extract(AudioReader().read(path)) for path in CLIPS], 1)
    show("Decoding and emd-mfcc of the 56 minutes of trial clips, CPU s", f"{seconds:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (6, 60):
            long_recording(minutes, Path(folder))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
