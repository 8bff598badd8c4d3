"""A synthetic person's voice, words and gestures. The effects of stress are invented, not findings."""

import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cuefuse._files.atomic import atomic

RATE = 16_000
# Each gesture's change in log rate per deviation of stress.
GESTURES = {"nods": 0.0, "smiles": -0.2, "self_touches": 0.45, "hand_gestures": -0.4, "gaze_shifts": 0.0}
# The first two formants of five vowels, in Hz.
_VOWELS = np.array([(730, 1090), (530, 1840), (270, 2290), (570, 840), (300, 870)])
_PLAIN = "i we went was saw then the a to at it there and home left came back said".split()  # noqa: SIM905
_VAGUE = ["maybe", "honestly", "somewhere", "probably", "never"]
_EXACT = ["tuesday", "blue", "upstairs", "seven", "kitchen"]


@dataclass(frozen=True)
class Speaker:
    """A made-up person, with a `pitch` in Hz, a factor on formants (`tract`), and a shift in gestures' log rates."""

    sex: str
    pitch: float
    tract: float
    liveliness: float

    @classmethod
    def draw(cls, random: np.random.Generator) -> Self:
        """Make up a person at random."""
        sex = str(random.choice(["F", "M"]))
        pitch, tract = (200, 1.12) if sex == "F" else (120, 1.0)
        return cls(sex, pitch * random.uniform(0.85, 1.15), tract * random.uniform(0.95, 1.05), random.normal(0, 0.2))


def write_voice(path: Path, person: Speaker, stress: float, random: np.random.Generator) -> None:
    """Write a WAV of about two seconds of sung vowels, higher and brighter with `stress`, in deviations."""
    syllables = []
    for vowel in _VOWELS[random.permutation(np.tile(np.arange(len(_VOWELS)), 2))]:
        time = np.arange(int(RATE * random.uniform(0.14, 0.24))) / RATE
        pitch = person.pitch * np.exp(0.04 * stress + random.normal(0, 0.05))
        harmonics = pitch * np.arange(1, 3800 // pitch)
        resonance = 0.1 + (1 / (1 + np.square((harmonics[:, None] - vowel * person.tract) / 120))).sum(axis=1)
        levels = resonance * (harmonics / 500) ** (-1 + 0.3 * stress)
        syllables.append(levels @ np.sin(2 * np.pi * np.outer(harmonics, time)) * np.hanning(len(time)))
    sound = np.concatenate(syllables)
    sound = 0.5 * sound / np.abs(sound).max() + random.normal(0, 0.002, len(sound))
    with atomic(path, durable=False) as file, wave.open(file, "wb") as out:
        out.setparams((1, 2, RATE, len(sound), "NONE", ""))
        out.writeframes((sound * 2**15).astype(np.int16).tobytes())


def words(stress: float, random: np.random.Generator) -> str:
    """Make up a transcript, which is vaguer with `stress`."""
    vague = random.binomial(16, 1 / (1 + np.exp(-stress)))
    said = [*random.choice(_PLAIN, 30), *random.choice(_VAGUE, vague), *random.choice(_EXACT, 16 - vague)]
    return " ".join(random.permutation(said)) + "\n"


def gestures(person: Speaker, stress: float, random: np.random.Generator) -> list[int]:
    """Make up a count of each of `GESTURES`."""
    return random.poisson(8 * np.exp(person.liveliness + stress * np.array(list(GESTURES.values())))).tolist()
