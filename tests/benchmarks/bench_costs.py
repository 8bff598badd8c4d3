"""Each slow component's CPU seconds for a second of recording, beside what it declares for `cuefuse check`.

Arguments choose components by name. Loading is left out, by a first pass over one recording.
"""

import sys
import time

import pandas as pd

import cuefuse
from measuring import DATA

TRIAL = DATA / "real-life-trial"
CLIPS = 4
# For each component, a lane in which it takes nearly all the time.
LANES = {name: {"input": "audio", "features": name} for name in ("mfcc", "emd-mfcc", "lmd-mfcc", "vmd-mfcc", "prosody")}
LANES |= {
    "diariser": {"input": "audio", "features": "mfcc", "segments": "auto"},
    "text-embedding": {"input": "transcript", "features": "text-embedding"},
    "pose": {"input": "video", "features": "body-cues"},
    "blob-tracker": {"input": "video", "features": "blobs"},
}
for size in ("tiny", "base", "small"):
    model = {"model": f"openai/whisper-{size}"}
    LANES[f"speech-embedding-{size}"] = {"input": "audio", "features": {"name": "speech-embedding"} | model}
    LANES[f"whisper-{size}"] = {"input": "audio", "features": "words", "reader": model}


def main() -> None:
    clips = pd.read_csv(TRIAL / "manifest.csv").dropna(subset=["video"]).sample(CLIPS + 1, random_state=0)
    seconds = sum(cuefuse.read(TRIAL / name, cuefuse.Waveform).duration for name in clips["audio"][1:])
    for name in sys.argv[1:] or LANES:
        lane = LANES[name] | {"classifier": "logistic"}
        first, *rows = [{"id": path, lane["input"]: TRIAL / path} for path in clips[lane["input"]]]
        engine = cuefuse.Engine.from_config({"modalities": {"lane": lane}}, jobs=0, cache=False, device="cpu")
        began = time.process_time()
        engine.extract([first])
        loaded = time.process_time()
        engine.extract(rows)
        measured = (time.process_time() - loaded) / seconds
        ahead = engine.check(rows).time
        declared = sum(ahead.cpu_seconds.values()) / seconds if ahead else 0.0
        print(f"{name}: {measured:.4f} measured, {declared:.4f} declared; the first clip took {loaded - began:.1f} s")


if __name__ == "__main__":
    main()
