"""Synthetic files and signals of the built-in kinds."""

from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._demo import answers
from cuefuse._demo.walk import RATE, write_walk
from cuefuse._registry.abilities import can_cut
from cuefuse._storage.outputs import write_csv
from cuefuse.layouts import LAYOUTS
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform

# The demo's made-up cause of all differences, for one sample each.
STRESSES = (-1.0, 1.5)
CLASSES = ("a", "b", "c")
STEPS, VIDEO_FRAMES, EXCHANGES = 30, 20, 2


def files(signal: type, suffix: str, folder: Path) -> list[Path]:
    """Sample files with this suffix that hold this signal; none where there is no way to write them."""
    write = _WRITERS.get((signal, suffix))
    if write is None:
        return []
    paths = [folder / f"sample{number}{suffix}" for number in range(len(STRESSES))]
    for number, path in enumerate(paths):
        write(path, STRESSES[number], np.random.default_rng(number))
    return paths


def usual_suffix(signal: type) -> str:
    """The suffix of the sample files that hold this signal; empty where there are none."""
    return next((suffix for kind, suffix in _WRITERS if kind is signal), "")


def signals(signal: type, folder: Path) -> list[Any]:
    """Samples of a built-in signal; none for any other."""
    make = _MAKERS.get(signal)
    return [make(folder, stress, np.random.default_rng(n)) for n, stress in enumerate(STRESSES)] if make else []


def blanks(like: Any) -> dict[str, Any]:
    """By description, signals like this one with little or nothing in them."""
    found: dict[str, Any] = {}
    if isinstance(like, Waveform):
        found["silence"] = Waveform(np.zeros(len(like), np.float32), like.rate)
    elif isinstance(like, Video):
        found["a black video"] = Video([np.zeros_like(next(iter(like)))] * len(like), like.times)
    elif isinstance(like, Skeleton):
        found["a skeleton that is never seen"] = Skeleton(like.positions * np.nan, like.joints, like.times)
    elif isinstance(like, Table):
        found["a table of empty cells"] = Table(like.data.mask(np.ones(like.data.shape, bool)), like.times)
    elif isinstance(like, Text):
        found["an empty text"] = Text("")
    elif isinstance(like, Turns):
        found["a recording without turns"] = Turns(np.zeros(0), np.zeros(0), (), like.covers)
    times = getattr(like, "times", None)
    if can_cut(like) and times is not None and len(times) > 1:
        found |= {"a single time step": like.cut(times[0], times[1]), "an empty cut": like.cut(times[0], times[0])}
    return found


def _write_voice(path: Path, stress: float, random: np.random.Generator) -> None:
    answers.write_voice(path, answers.Speaker.draw(random), stress, random)


def _write_video(path: Path, stress: float, random: np.random.Generator) -> None:
    from cuefuse._demo.video import write_video

    write_video(path, 0.3, stress, random)


def _columns(stress: float, random: np.random.Generator) -> dict[str, np.ndarray]:
    probability = 1 / (1 + np.exp(random.normal(stress, 1, STEPS)))
    measured = {"x": random.normal(stress, 1, STEPS), "y": random.random(STEPS)}
    return measured | {"p_a": probability, "p_b": 1 - probability}


def _write_sheet(path: Path, stress: float, random: np.random.Generator) -> None:
    columns = {"time": np.arange(STEPS) / 10} | _columns(stress, random)
    write_csv(path, list(columns), np.column_stack(list(columns.values())).tolist())


def _voice(folder: Path, stress: float, random: np.random.Generator) -> Waveform:
    import wave

    path = folder / "voice.wav"
    _write_voice(path, stress, random)
    with wave.open(str(path)) as file:
        return Waveform(np.frombuffer(file.readframes(file.getnframes()), np.int16), answers.RATE)


def _walk(folder: Path, stress: float, random: np.random.Generator) -> Skeleton:
    path = folder / "walk.npy"
    write_walk(path, stress, random)
    positions = np.load(path)
    return Skeleton(positions, tuple(map(str, LAYOUTS["xsens23"])), np.arange(len(positions)) / RATE)


def _portrait(folder: Path, stress: float, random: np.random.Generator) -> Video:
    """A swaying view of scikit-image's public-domain photograph of an astronaut, as trackers need a real person."""
    from skimage.data import astronaut

    photograph = astronaut()[::2, ::2]
    times = np.arange(VIDEO_FRAMES) / 10
    lefts = np.round(8 + 8 * np.sin(times * np.exp(stress))).astype(int)
    return Video([photograph[:240, left : left + 240].copy() for left in lefts], times)


def _turns(folder: Path, stress: float, random: np.random.Generator) -> Turns:
    """The subject and an interviewer, by turns, for as long as the sample of sound lasts."""
    seconds = _voice(folder, stress, random).duration
    edges = np.linspace(0, seconds, 2 * EXCHANGES + 1)
    return Turns(edges[:-1], edges[1:], ("interviewer", "subject") * EXCHANGES)


_WRITERS: dict[tuple[type, str], Any] = {
    (Waveform, ".wav"): _write_voice,
    (Video, ".mp4"): _write_video,
    (Table, ".csv"): _write_sheet,
    (Table, ".npy"): lambda path, stress, random: np.save(path, random.normal(stress, 1, (STEPS, 3))),
    (Text, ".txt"): lambda path, stress, random: path.write_text(answers.words(stress, random), encoding="utf-8"),
}
_MAKERS: dict[type, Any] = {
    Waveform: _voice,
    Video: _portrait,
    Turns: _turns,
    Skeleton: _walk,
    Table: lambda folder, stress, random: Table(_columns(stress, random), np.arange(STEPS) / 10),
    Text: lambda folder, stress, random: Text(answers.words(stress, random)),
}
