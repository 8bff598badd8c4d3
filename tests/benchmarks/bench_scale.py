"""Time and memory of a study of 1,000 recordings and of 10,000, all synthetic.

A recording has its own files: 10 s of sound, a table of 100 time steps × 20 columns, 120 words of text and an
embedding of 512 numbers. One more table has a row for each. Without `--full`, only the smaller size is run.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from voices import babble

from measuring import CUEFUSE, show

RATE, SECONDS, VOCABULARY = 8000, 10, 30_000
SUMMARIES = """
voice = {kind = "speech", input = "audio", features = "mfcc", classifier = "logistic"}
face = {kind = "table", input = "face"}
words = {kind = "text", input = "text"}
embedding = {kind = "table", input = "embedding"}
answers = {kind = "table", input = "answers"}
"""
# One epoch takes as much memory as the default ninety.
SERIES = 'voice = {kind = "speech", input = "audio", features = "mfcc", classifier = {name = "tcn-lstm", epochs = 1}}'
STUDIES = {
    "five lanes": SUMMARIES,
    "a subject each": SUMMARIES + '[evaluation]\ngroup = "id"',
    "windows": 'face = {kind = "table", input = "face", window = 1}',
    "tcn-lstm": SERIES + "\n[evaluation]\nfolds = 2",
}
STEPS = [
    ("five lanes", "evaluate", "cold"),
    *(("five lanes", command, "cached") for command in ("evaluate", "extract", "train", "predict")),
    ("a subject each", "evaluate", "cached"),
    ("windows", "evaluate", "cold"),
    *(("tcn-lstm", command, "cached") for command in ("evaluate", "train", "predict")),
]


def write_recordings(folder, count):
    random, rows = np.random.default_rng(0), []
    header = ",".join(["timestamp", *(f"cue{n}" for n in range(20))])
    for n in range(count):
        label, files = n % 2, {"audio": "wav", "face": "csv", "text": "txt", "embedding": "npy"}
        files = {name: f"{n // 1000}/{n}.{suffix}" for name, suffix in files.items()}
        (folder / str(n // 1000)).mkdir(parents=True, exist_ok=True)
        with wave.open(str(folder / files["audio"]), "wb") as sound:
            sound.setparams((1, 2, RATE, 0, "NONE", ""))
            sound.writeframes(babble(SECONDS, RATE, random))
        cues = np.column_stack([np.arange(100) / 10, random.normal(0.01 * label, 1, (100, 20))])
        np.savetxt(folder / files["face"], cues, "%.3f", ",", header=header, comments="")
        words = random.zipf(1.2 + 0.01 * label, 120) % VOCABULARY
        (folder / files["text"]).write_text(" ".join(f"w{word}" for word in words))
        np.save(folder / files["embedding"], random.normal(0.02 * label, 1, 512).astype(np.float32))
        rows.append({"id": f"r{n}", "subject": f"s{n // 10}", "label": "ab"[label], "answers": "answers.csv", **files})
    manifest = pd.DataFrame(rows)
    answers = pd.DataFrame(random.normal(size=(count, 40)).round(3), manifest["id"]).add_prefix("answer")
    answers.to_csv(folder / "answers.csv")
    manifest.to_csv(folder / "manifest.csv", index=False)
    manifest.drop(columns="subject").to_csv(folder / "strangers.csv", index=False)


def measure(command, cache):
    """Wall seconds, CPU seconds, and the peak GB of all its processes: shared pages counted once, and resident."""
    began, cpu, peak = time.perf_counter(), {}, np.zeros(2)
    environment = os.environ | {"CUEFUSE_CACHE": str(cache)}
    process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            sizes = [each.memory_full_info() for each in family]
            peak = np.maximum(peak, np.sum([(getattr(size, "pss", size.rss), size.rss) for size in sizes], axis=0))
        time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began, sum(cpu.values()), *(peak / 1e9)


def run_step(folder, study, command):
    manifest = "strangers.csv" if study == "a subject each" else "manifest.csv"
    (config := folder / f"{study}.toml").write_text(f'manifest = "{manifest}"\n[modalities]\n{STUDIES[study]}')
    model = folder / f"{study}.cuefuse"
    arguments = {
        "train": [config, "--out", model],
        "predict": [model, folder / manifest, "--out", folder / "predicted.csv"],
    }.get(command, [config, "--out", folder / study / command])
    return measure([*CUEFUSE, command, *arguments, "--jobs", 2], folder / "cache")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also 10,000 recordings, which take 6 GB of disk")
    for count in (1000, 10_000) if parser.parse_args().full else (1000,):
        with tempfile.TemporaryDirectory() as name:
            write_recordings(folder := Path(name), count)
            for study, command, state in STEPS:
                wall, cpu, shared, resident = run_step(folder, study, command)
                figures = f"{wall:.0f} s ({cpu:.0f} s of CPU), {shared:.2f} GB ({resident:.2f} GB resident)"
                show(f"{count:,} recordings, {study}: {command}, {state}", figures, "2 GB")
