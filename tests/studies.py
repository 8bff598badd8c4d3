"""Small synthetic studies and toy plugins."""

import csv
import importlib.util
import os
import subprocess
import sys
import textwrap
import wave
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import cuefuse

CLASSES = ("lie", "truth", "other")


def write_csv(path, rows):
    """Writes dicts as rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_wav(path, samples, rate=8000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, len(samples), "NONE", ""))
        file.writeframes((np.asarray(samples) * 2**15).astype(np.int16).tobytes())
    return path


def tone(seconds, pitch=200.0, seed=0, rate=8000):
    """A crude voice in noise: a warbling pitch with its harmonics, in about four syllables a second."""
    time = np.arange(round(seconds * rate)) / rate
    random = np.random.default_rng(seed)
    syllables = random.uniform(3.5, 5) * time + random.random()
    phase = 2 * np.pi * pitch * time + 8 * np.sin(5 * time + random.uniform(0, 2 * np.pi))
    harmonics = sum(np.sin(number * phase) / number for number in range(1, 7))
    return 0.3 * harmonics * (0.6 - 0.4 * np.cos(2 * np.pi * syllables)) + random.normal(0, 0.02, len(time))


def people(subjects=8, each=2, classes=2):
    """Manifest rows in which every subject gives the classes in turn."""
    return [
        {"id": f"r{subject}_{take}", "subject": f"s{subject}", "label": CLASSES[take % classes]}
        for subject in range(subjects)
        for take in range(each)
    ]


def add_table(folder, rows, column="table", effect=2.0, seed=0, features=None):
    """One file for all rows. By default `x` tells the class, by `effect` deviations, and `noise` does not."""
    random = np.random.default_rng(seed)

    def telling(row):
        return {"x": random.normal(effect * CLASSES.index(row["label"])), "noise": random.normal()}

    write_csv(folder / f"{column}.csv", [{"id": row["id"], **(features or telling)(row)} for row in rows])
    for row in rows:
        row[column] = f"{column}.csv"
    return rows


def add_files(folder, rows, column, suffix, write):
    """A file per row, made by `write(path, class number, row number)`."""
    (folder / column).mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(rows):
        row[column] = f"{column}/{number}{suffix}"
        write(folder / row[column], CLASSES.index(row["label"]), number)
    return rows


def add_texts(folder, rows, column="text"):
    def write(path, label, number):
        words = np.random.default_rng(number).choice(["we", "went", "home", "then", CLASSES[label]], 12)
        path.write_text(" ".join(words))

    return add_files(folder, rows, column, ".txt", write)


def add_audio(folder, rows, column="audio", seconds=0.5):
    def write(path, label, number):
        write_wav(path, tone(seconds, 200 + 150 * label + number, seed=number))

    return add_files(folder, rows, column, ".wav", write)


def lane(column="table", **settings):
    """A lane on one of the columns above."""
    kinds = {"text": {"kind": "text"}, "audio": {"kind": "speech", "features": "mfcc", "classifier": "logistic"}}
    return {"input": column} | kinds.get(column, {"kind": "table"}) | settings


def config(folder, rows, lanes=None, **sections):
    """Writes the manifest, and gives the config as a dict."""
    manifest = write_csv(folder / "manifest.csv", rows)
    return {"manifest": str(manifest), "modalities": lanes or {"table": lane()}, **sections}


def engine(folder, rows, lanes=None, plugins=(), jobs=0, **sections):
    return cuefuse.Engine.from_config(config(folder, rows, lanes, **sections), plugins=plugins, jobs=jobs)


def write_study(folder, rows, lanes=None, **sections):
    """Writes the manifest and `study.toml`."""

    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{key}" = {toml(item)}' for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(toml, value)) + "]"
        return str(value).lower() if isinstance(value, bool) else repr(value)

    settings = config(folder, rows, lanes, **sections) | {"manifest": "manifest.csv"}
    (folder / "study.toml").write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
    return folder / "study.toml"


def plugin(name="toy", **hooks):
    """A plain object as a plugin, as in `plugin(features={"loudness": Loudness})`."""

    def hook(components):
        return cuefuse.hookimpl(lambda: components)

    return SimpleNamespace(__name__=name, **{f"cuefuse_{kind}": hook(given) for kind, given in hooks.items()})


def module_from(path, source=None):
    """A module loaded straight from a file, which no import statement would find."""
    if source is not None:
        path.write_text(textwrap.dedent(source))
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(path.stem, path))
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def python(code, *arguments, cwd=None, path=None):
    """What the code prints in a new process."""
    folders = os.pathsep.join(map(str, filter(None, [Path(__file__).parent, path, os.environ.get("PYTHONPATH")])))
    run = partial(subprocess.run, capture_output=True, text=True, cwd=cwd, env=os.environ | {"PYTHONPATH": folders})
    done = run([sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)])
    assert done.returncode == 0, done.stderr
    return done.stdout
