"""`style` and `text-embedding`: speed on Diplomacy's messages, and AUC on the trial's transcripts."""

import tempfile
from contextlib import suppress

import numpy as np
import pandas as pd
import torch
import transformers

import cuefuse
from cuefuse.errors import NoSignal
from cuefuse_text.embedding import DEFAULT_MODEL, MODEL, TextEmbedding
from cuefuse_text.style import Style
from measuring import DATA, fastest, show

torch.set_num_threads(1)
messages = pd.read_csv(DATA / "diplomacy/messages.csv", keep_default_na=False)["message"]
messages = [message for message in messages if any(map(str.isalnum, message))]
messages = np.random.default_rng(0).choice(messages, 1000, replace=False).tolist()
texts = [cuefuse.Text(message) for message in messages]
tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL.fetch(DEFAULT_MODEL))
network = transformers.AutoModel.from_pretrained(MODEL.fetch(DEFAULT_MODEL))
extractor = TextEmbedding()
extractor.extract(texts[0])
vectors = {}


@torch.inference_mode()
def model_card(ordered):
    """The model card's call in batches of 32. It cuts each text off at 128 tokens."""
    for start in range(0, len(ordered), 32):
        batch = ordered[start : start + 32]
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=128, return_tensors="pt")
        mask = inputs["attention_mask"][..., None]
        vectors.update(zip(batch, (network(**inputs)[0] * mask).sum(1) / mask.sum(1), strict=True))


def ours():
    found.clear()
    for start in range(0, len(texts), extractor.batch_size):
        found.extend(extractor.extract_batch(texts[start : start + extractor.batch_size]))


def style():
    for text in texts:
        with suppress(NoSignal):
            Style().extract(text)


found = []
show("1,000 messages: style", f"{fastest(style):.2f} s")
show("  text-embedding", f"{fastest(ours, 1):.1f} s")
show("  the model card's call", f"{fastest(lambda: model_card(messages), 1):.1f} s")
by_length = sorted(messages, key=len)
show("  the same, sorted as by sentence-transformers", f"{fastest(lambda: model_card(by_length), 1):.1f} s")
differences = [
    np.abs(vectors[message].numpy() - list(features.summary.values())).max()
    for message, features in zip(messages, found, strict=True)
    if len(tokenizer(message)["input_ids"]) <= 128
]
show(f"  largest difference, on the {len(differences)} that fit in one piece", f"{max(differences):.1e}")

lanes = {name: {"kind": "text", "input": "transcript", "features": name} for name in ("style", "text-embedding")}
with tempfile.TemporaryDirectory() as cache:
    config = {"modalities": lanes, "evaluation": {"folds": 10, "repeats": 5}}
    engine = cuefuse.Engine.from_config(config, manifest=DATA / "real-life-trial/manifest.csv", cache=cache, jobs=0)
    for name, figures in engine.evaluate().metrics["modalities"].items():
        low, high = figures["intervals"]["auc"]
        show(f"Trial, by subject, 10 folds × 5: {name}", f"AUC {figures['auc']:.3f} ({low:.2f} to {high:.2f})")
