"""The search for copies at 1,000 and 10,000 recordings, of which one in a hundred is a rescaled and rounded copy."""

import time
import tracemalloc

import numpy as np

from cuefuse import Table, Text, Waveform
from cuefuse._extraction.copies import find_copies
from cuefuse._extraction.copies.signals import sketch
from measuring import fastest, show

SIZES = (1000, 10_000)
RATE = 8000
random = np.random.default_rng(0)
TIME = np.arange(3 * RATE) / RATE
MEAN = random.normal(0, 1, 256)


def voice():
    """One rhythm and vibrato for all, so that many pairs differ only in their noise."""
    phase = 2 * np.pi * random.uniform(100, 220) * (TIME + 0.001 * np.sin(30 * TIME))
    harmonics = sum(np.sin(number * phase.astype(np.float32)) / number for number in range(1, 9))
    return 0.2 * harmonics * (1 + 0.8 * np.sin(19 * TIME)) + random.normal(0, 0.01, len(TIME))


KINDS = {
    "3 s of one synthetic voice": (voice, lambda samples: Waveform(samples, RATE)),
    "one sinusoid with noise, 300 × 6": (
        lambda: np.sin(np.arange(300) / 5)[:, None] + random.normal(0, 0.1, (300, 6)),
        Table,
    ),
    "embeddings around one mean": (lambda: random.normal(MEAN, 0.05)[None], Table),
    "texts": (lambda: random.integers(0, 999, 60), None),
}


def signals(draw, signal, size):
    """Each hundredth is a copy of the one before it."""
    values = None
    for number in range(size):
        copied = number % 100 == 99
        values = values if copied else draw()
        if signal is None:
            yield Text((", " if copied else " ").join(map(str, values)))
        else:
            yield signal((0.7 * values).round(4) if copied else values)


for name, (draw, signal) in KINDS.items():
    sketches, seconds = [], 0.0
    for each in signals(draw, signal, max(SIZES)):
        began = time.process_time()
        sketches.append(sketch(each))
        seconds += time.process_time() - began
    show(f"{name}: sketching one", f"{1000 * seconds / len(sketches):.2f} ms")
    for size in SIZES:
        some, subjects = sketches[:size], np.arange(size)
        seconds = fastest(lambda some=some, subjects=subjects: list(find_copies(some, subjects)), 1)
        tracemalloc.start()
        found = set(find_copies(some, subjects))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        planted = {(number - 1, number) for number in range(99, size, 100)}
        counts = f"{len(found & planted)} of {len(planted)} copies, {len(found - planted)} false"
        show(f"{name}: searching {size:,}", f"{seconds:.2f} s, {peak / 1e6:.0f} MB, {counts}")
