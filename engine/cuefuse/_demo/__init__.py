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
from cuefuse.hooks import DEFAULT_CLASSIFIER

SUBJECTS, ANSWERS = 24, 4
# How far apart the two classes' stress lies in each lane, in deviations.
SEPARATION = 1.6
# One answer in this many has no transcript, to show an absent lane.
UNTRANSCRIBED = 16
GESTURE_FILE = "gestures.csv"


def make_study(folder: Path, seed: int = 0) -> Path:
    """Write the study into `folder`, and return its config. Nothing that the user has changed is replaced."""
    config = folder / "study.toml"
    text = files(__name__).joinpath("study.toml").read_text(encoding="utf-8")
    if find_spec("torch") is None:  # As on Intel Macs.
        line = f'classifier = "{DEFAULT_CLASSIFIER}"  # The default is a network, and needs torch.'
        text = re.sub("classifier = .*", line, text)
    if folder.exists() and any(folder.iterdir()) and not (config.is_file() and config.read_bytes() == text.encode()):
        raise InputError(
            f"{folder} holds something other than the unchanged demo. Choose another --out, or to run a "
            f"changed demo: cuefuse evaluate {config}"
        )
    if not (folder / "manifest.csv").is_file():
        write_text(config, text)
        _write_recordings(folder, np.random.default_rng(seed))
    return config


def _write_recordings(folder: Path, random: np.random.Generator) -> None:
    gestures = []
    rows: list[dict[str, str]] = []
    for number in range(SUBJECTS):
        subject = f"s{number + 1:02}"
        person = answers.Speaker.draw(random)
        for answer in range(ANSWERS):
            name = f"{subject}_{answer + 1}"
            lying = answer % 2
            has_transcript = (len(rows) + number) % UNTRANSCRIBED != 0
            row = {
                "id": name,
                "subject": subject,
                "label": "deceptive" if lying else "truthful",
                "sex": person.sex,
                "audio": f"audio/{name}.wav",
                "transcript": f"transcripts/{name}.txt" if has_transcript else "",
                "gestures": GESTURE_FILE,
                "mocap": f"mocap/{name}.npy",
                "video": f"video/{name}.mp4",
                "walk": f"walks/{name}.npy",
            }
            stress = random.normal(SEPARATION * (lying - 0.5), size=6)
            answers.write_voice(folder / row["audio"], person, stress[0], random)
            if has_transcript:
                write_text(folder / row["transcript"], answers.words(stress[1], random))
            gestures.append([name, *answers.gestures(person, stress[2], random)])
            write_motion(folder / row["mocap"], stress[3], random)
            write_video(folder / row["video"], number / SUBJECTS, stress[4], random)
            write_walk(folder / row["walk"], stress[5], random)
            # The files of a row differ in length, so offsets say that they began together.
            rows.append(row | {f"{column}.offset": "0" for column in ("audio", "mocap", "video", "walk")})
    write_csv(folder / GESTURE_FILE, ["id", *answers.GESTURES], gestures)
    write_csv(folder / "manifest.csv", list(rows[0]), (row.values() for row in rows))
