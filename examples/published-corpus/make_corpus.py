"""Write a synthetic corpus with the quirks of published ones: python make_corpus.py [FOLDER]

Nobody was recorded. Two cues are planted: lies say "honestly" more often, and shift one value of the face embedding.
"""

import sys
from pathlib import Path

import av
import numpy as np
import openpyxl

PEOPLE = 20
# Each person's clips: the end of the id, and the veracity. A practice clip has the code 9, and no files.
TAKES = {"0XX": 9, "1PT": 1, "2NL": 0, "3NT": 1, "4PL": 0}
RATE = 16000
WORDS = "i we she he met saw like know friend work home often never really quite always kind funny rude late"


def write_clip(path: Path, random: np.random.Generator) -> None:
    """Two sung syllables, as the sound track of an MP4."""
    time = np.arange(RATE // 2) / RATE
    phase = 2 * np.pi * random.uniform(100, 250) * time
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
    samples = 0.3 * voice * np.sin(4 * np.pi * time) ** 2 + random.normal(0, 0.02, len(time))
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="fltp", layout="mono")
    frame.sample_rate = RATE
    with av.open(str(path), "w") as file:
        track = file.add_stream("aac", rate=RATE, layout="mono")
        file.mux([*track.encode(frame), *track.encode(None)])


def transcript(lie: bool, random: np.random.Generator) -> str:
    words = [*random.choice(WORDS.split(), 24), *["honestly"] * random.poisson(2.0 if lie else 0.3)]
    random.shuffle(words)
    return f'{" ".join(words[:12]).capitalize()}, um...\n"{" ".join(words[12:])}"'


def make(folder: Path) -> None:
    random = np.random.default_rng(0)
    for name in ("Videos/Deceptive", "Videos/Truthful", "Face", "Gaze"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["SYNTHETIC. Veracity: 1 = truth, 0 = lie, 9 = practice."])
    sheet = book.create_sheet("Video-Level Data")
    sheet.append(["VideoID", "ClipNo", "Veracity", "Sex", "Rated_Anxious", "Rated_Warm", "Transcription"])
    sentences = []
    for person in range(PEOPLE):
        for take, veracity in TAKES.items():
            sex, number, lie = "FM"[person % 2], sheet.max_row, veracity == 0
            name = f"B{sex}{person + 1:03}_{take}"
            ratings = random.uniform(1, 7, 2).round(2).tolist()
            sheet.append([f"{name}.mp4", number, veracity, sex, *ratings, transcript(lie, random)])
            if veracity == 9:
                continue
            write_clip(folder / "Videos" / ("Deceptive" if lie else "Truthful") / f"{name}.mp4", random)
            if number % 17:  # The face tracker failed on a few.
                np.save(folder / "Face" / f"{name}.npy", random.normal(size=8) + 2.0 * lie * (np.arange(8) == 3))
            np.savetxt(folder / "Gaze" / f"clip_{number:03}.csv", random.normal(size=(15, 2)), "%.4f", ",")
            sentences.append(",".join([name, *(f"{value:.4f}" for value in random.normal(size=6))]))
    (folder / "sentence_embeddings.csv").write_text("\n".join(sentences) + "\n", encoding="utf-8")
    book.save(folder / "Codebook.xlsx")


if __name__ == "__main__":
    make(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "corpus")
