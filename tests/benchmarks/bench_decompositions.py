"""Our LMD and VMD beside the libraries', on courtroom speech. Each peer runs if it can be imported."""

import time
import tracemalloc
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import soxr
from threadpoolctl import threadpool_limits

import cuefuse
from cuefuse_speech import lmd, vmd
from cuefuse_speech.extractors import LmdMfcc, VmdMfcc
from measuring import DATA, fastest, show

RATE = 8000
CLIP = DATA / "real-life-trial/clips/trial_lie_006.mp4"


def like_vmdpy(module, samples):
    modes, _, centres = module.VMD(samples, 2000, 0, 8, 0, 1, 1e-7)
    return modes[np.argsort(-centres[-1])]


def pysdkit_vmd(module, samples):
    modes, _, centres = module.VMD(2000, 8, 0, tol=1e-7, store_history=False).fit_transform(samples, return_all=True)
    return modes[np.argsort(-centres[-1])]


# Module, ours, theirs, the rows compared, and seconds of speech. vmdpy keeps every update: 1 GB a second of speech.
PEERS = [
    ("PyLMD", lmd, lambda module, samples: module.LMD(max_envelope_iteration=10).lmd(samples)[0], 2, 5),
    ("vmdpy", vmd, like_vmdpy, 8, 1),
    ("fast_vmdpy", vmd, like_vmdpy, 8, 30),
    ("vmdrs_py", vmd, like_vmdpy, 8, 30),
    ("pysdkit", vmd, pysdkit_vmd, 8, 30),
]


def peak_gigabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def compare(name, ours, theirs, rows, samples):
    module = import_module(name)
    theirs(module, samples[:256])
    began = time.process_time()
    found = theirs(module, samples)
    seconds = time.process_time() - began
    least = min(np.corrcoef(pair)[0, 1] for pair in zip(ours(samples)[:rows], found[:rows], strict=True))
    what = f"{ours.__name__} of {len(samples) / RATE:g} s, times as fast as {name}"
    show(what, f"{seconds / fastest(lambda: ours(samples)):.0f} ({seconds:.1f} CPU s)", "2")
    show(f"  least correlation of the first {rows} rows", f"{least:.4f}")


def main():
    waveform = cuefuse.read(CLIP, cuefuse.Waveform)
    sound = soxr.resample(waveform.samples, waveform.rate, RATE)
    speech = np.resize(np.diff(sound.astype(float)), 30 * RATE)
    for decompose in (lmd, vmd):
        seconds, memory = fastest(lambda f=decompose: f(speech)), peak_gigabytes(lambda f=decompose: f(speech))
        show(f"{decompose.__name__} of 30 s at 8 kHz", f"{seconds:.2f} CPU s, {memory:.2f} GB")
    for name, ours, theirs, rows, seconds in PEERS:
        if find_spec(name):
            compare(name, ours, theirs, rows, speech[: seconds * RATE])
    for extractor in (LmdMfcc(), VmdMfcc()):
        for minutes in (1, 10):
            long = cuefuse.Waveform(np.resize(sound, minutes * 60 * RATE), RATE)
            began = time.process_time()
            memory = peak_gigabytes(lambda e=extractor, w=long: e.extract(w))
            what = f"{type(extractor).__name__} of {minutes} minutes"
            show(what, f"{time.process_time() - began:.1f} CPU s, {memory:.2f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
