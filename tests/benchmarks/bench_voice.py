"""The modality `voice`: its speed beside transformers, its accuracy on unseen speakers, and an hour of speech.

Name the parts to run, as in `bench_voice.py speed hour`. The default is all.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import cuefuse
from cuefuse_voice.embedding import DEFAULT_MODEL, MODEL, SpeechEmbedding
from measuring import DATA, fastest, run, show

RATE = 16_000
WAV2VEC = "facebook/wav2vec2-base-960h"
ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}


def utterances(step):
    paths = sorted((DATA / "emodb/audio").iterdir())[::step]
    return [cuefuse.read(path, cuefuse.Waveform).resample(RATE).samples for path in paths]


def usual_call(model):
    """The mean of every layer, as the manual of transformers has it: Whisper on 30 s of padded sound."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    folder = MODEL.fetch(model)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    encoder = network.encoder if network.config.is_encoder_decoder else network

    @torch.inference_mode()
    def embed(samples):
        inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt")
        return [state.mean(dim=1) for state in encoder(**inputs, output_hidden_states=True).hidden_states]

    return embed


def compare(model, name, clips, usual, target):
    seconds = sum(map(len, clips)) / RATE
    theirs = fastest(lambda: [usual(clip) for clip in clips], repeats=2)
    sounds = [cuefuse.Waveform(clip, RATE) for clip in clips]
    for precision in ("fast", "float32"):
        embedding = SpeechEmbedding(model, precision=precision)
        ours = fastest(lambda embedding=embedding: list(map(embedding.extract, sounds)), repeats=2)
        measured = f"{seconds / ours:.0f} times real time, {theirs / ours:.1f} times as fast as transformers"
        show(f"{model.partition('@')[0]}, {name}, {precision}", measured, target if precision == "fast" else "")


def speed():
    import torch

    torch.set_num_threads(1)
    short = utterances(step=100)
    long = [np.concatenate(utterances(step=20))[: 30 * RATE]]
    for model in (DEFAULT_MODEL, WAV2VEC):
        usual = usual_call(model)
        padded = model == DEFAULT_MODEL
        compare(model, "short clips", short, usual, "10" if padded else "")
        compare(model, "30 s", long, usual, "2")


def accuracy():
    for corpus, column, target in (("emodb", "audio", "0.93"), ("emotion-av", "video", "0.62")):
        config = {
            "manifest": DATA / corpus / "manifest.csv",
            "modalities": {"voice": {"input": column}},
            "evaluation": {"folds": "each"},
        }
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as cache:
            metrics = cuefuse.Engine.from_config(config, cache=cache, jobs=0).evaluate().metrics
        measured = f"{metrics['fused']['accuracy']:.3f} in {time.perf_counter() - began:.0f} s"
        show(f"{corpus} accuracy, one speaker left out", measured, target)


def hour():
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (6, 60):
            report = Path(folder) / "seconds"
            _, memory = run([sys.executable, __file__, "--minutes", minutes, report], **ONE_THREAD)
            show(f"{minutes} minutes of speech, with start-up", f"{report.read_text()}, {memory:.2f} GB", "under 2 GB")


def one_long_recording(minutes, report):
    speech = np.concatenate(utterances(step=10))[: 60 * RATE]
    features = SpeechEmbedding().extract(cuefuse.Waveform.from_blocks(itertools.repeat(speech, minutes), RATE))
    used = psutil.Process().cpu_times()
    report.write_text(f"{used.user + used.system:.0f} CPU s, series of {features.frames.nbytes / 1e6:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--minutes"]:
        one_long_recording(int(sys.argv[2]), Path(sys.argv[3]))
    else:
        parts = {"speed": speed, "accuracy": accuracy, "hour": hour}
        for part in sys.argv[1:] or parts:
            parts[part]()
