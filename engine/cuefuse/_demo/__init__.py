"""A small synthetic study. Each lane sees its own noisy share of a made-up "stress", so fusing them helps."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from cuefuse._demo import answers
from cuefuse._demo.motion import write_motion
from cuefuse._demo.video import write_video
from cuefuse._demo.walk import write_walk
from cuefuse._files.atomic import write_text
from cuefuse._storage.outputs import write_csv
from cuefuse.errors import InputError

SUBJECTS, ANSWERS = 24, 4
# How far apart the two classes' stress lies in each lane, in deviations.
SEPARATION = 1.6
# One answer in this many has no transcript, to show an absent lane.
UNTRANSCRIBED = 16


def make_study(folder: Path, seed: int = 0) -> Path:
    """Write the study into `folder`, and return its config. Nothing that the user has changed is replaced."""
    config, text = folder / "study.toml", files(__name__).joinpath("study.toml").read_text(encoding="utf-8")
    if find_spec("torch") is None:  # As on Intel Macs.
        text = re.sub("classifier = .*", 'classifier = "logistic"  # The default is a network, and needs torch.', text)
    if folder.exists() and any(folder.iterdir()) and not (config.is_file() and config.read_bytes() == text.encode()):
        raise InputError(
            f"{folder} holds something other than the unchanged demo. Choose another --out, or to run a "
            f"changed demo: cuefuse evaluate {config}"
        )
    if (folder / "manifest.csv").is_file():
        return config
    write_text(config, text)
    random, gestures = np.random.default_rng(seed), []
    rows: list[list[str]] = []
    for number in range(SUBJECTS):
        person = answers.Speaker.draw(random)
        for answer in range(ANSWERS):
            name, lying = f"s{number + 1:02}_{answer + 1}", answer % 2
            stress = random.normal(SEPARATION * (lying - 0.5), size=6)
            audio, transcript = (
                f"audio/{name}.wav",
                f"transcripts/{name}.txt" if (len(rows) + number) % UNTRANSCRIBED else "",
            )
            answers.write_voice(folder / audio, person, stress[0], random)
            if transcript:
                write_text(folder / transcript, answers.words(stress[1], random))
            gestures.append([name, *answers.gestures(person, stress[2], random)])
            write_motion(folder / (mocap := f"mocap/{name}.npy"), stress[3], random)
            write_video(folder / (video := f"video/{name}.mp4"), number / SUBJECTS, stress[4], random)
            write_walk(folder / (walk := f"walks/{name}.npy"), stress[5], random)
            label = "deceptive" if lying else "truthful"
            rows.append([name, name[:3], label, person.sex, audio, transcript, "gestures.csv", mocap, video, walk])
    write_csv(folder / "gestures.csv", ["id", *answers.GESTURES], gestures)
    header = ["id", "subject", "label", "sex", "audio", "transcript", "gestures", "mocap", "video", "walk"]
    # The files of a row differ in length, so offsets say that they began together.
    offsets = [f"{name}.offset" for name in ("audio", "mocap", "video", "walk")]
    write_csv(folder / "manifest.csv", header + offsets, (row + ["0"] * len(offsets) for row in rows))
    return config
