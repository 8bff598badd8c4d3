"""The amount of a lane's input is named in the findings where it explains a figure, and only there."""

import json
import re
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cuefuse
import studies
from cuefuse_blob.tracks import Tracks

ABOUT_LENGTH = re.compile("length|amount|longer|shorter|level", re.I)
HAN = [chr(0x4E00 + number) for number in range(150)]
WORDS = [f"word{number}" for number in range(150)]


class Extremes:
    """Stands for any extractor whose features depend on how much there was."""

    def extract(self, signal):
        values = self.values(signal)
        return cuefuse.Features({"range": np.nanmax(values) - np.nanmin(values), "sum": np.nansum(np.abs(values))})


def extremes(kind, values):
    """The keywords for a lane of signals in memory."""
    extractor = type("Extremes", (Extremes,), {"reads": kind, "values": staticmethod(values)})
    return {
        "features": "extremes",
        "classifier": "logistic",
        "plugins": [studies.plugin(features={"extremes": extractor})],
    }


def study(make, subjects=20, plugins=(), lanes=None, seed=0, **lane):
    """`make(random, lie)` gives a recording's input."""
    random, manifest = np.random.default_rng(seed), pd.DataFrame(studies.people(subjects, 4))
    manifest["x"] = pd.Series([make(random, label == "lie") for label in manifest.label], dtype=object)
    config = {"modalities": lanes or {"own": {"input": "x", **lane}}}
    return cuefuse.Engine.from_config(config, plugins, manifest=manifest, jobs=0, cache=False)


def findings(metrics):
    return [sentence for sentence in metrics["summary"] + metrics["warnings"] if ABOUT_LENGTH.search(sentence)]


def count(random, few):
    return random.integers(15, 30) if few else random.integers(90, 150)


def lost(random, values, often):
    values[random.random(len(values)) < (0.5 if often else 0.05)] = np.nan
    return values


def spaced(random, lie):
    return cuefuse.Text(" ".join(random.choice(WORDS, count(random, lie))))


def unspaced(random, lie):
    return cuefuse.Text("".join(random.choice(HAN, count(random, lie))))


def series(random, lie):
    return cuefuse.Table(pd.DataFrame(random.normal(size=(count(random, lie), 3)), columns=list("abc")))


def sound(random, lie):
    return cuefuse.Waveform(random.normal(0, 0.1, 80 * count(random, lie)), 8000)


def skeleton(random, lie):
    return cuefuse.Skeleton(lost(random, random.normal(size=(60, 2, 3)), lie), ("head", "neck"), np.arange(60) / 30)


def one_joint(random, lie):
    positions = random.normal(size=(60, 2, 3))
    lost(random, positions[:, 0], lie)
    return cuefuse.Skeleton(positions, ("head", "neck"), np.arange(60) / 30)


def blobs(random, lie):
    return Tracks(np.arange(60) / 30, lost(random, random.normal(size=(60, 3, 5)), lie), (9, 9), np.zeros(60))


def cells(random, lie):
    return cuefuse.Table(pd.DataFrame([lost(random, random.normal(5, 1, 20), lie)]).add_prefix("c"))


@dataclass
class Clicks:
    values: list

    def __len__(self):
        return len(self.values)


def clicks(random, lie):
    return Clicks(random.normal(size=count(random, lie)).tolist())


TABLE = extremes(cuefuse.Table, lambda table: table.data.to_numpy())
SOUND = extremes(cuefuse.Waveform, lambda sound: sound.samples)
BODY = extremes(cuefuse.Skeleton, lambda body: body.positions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "lane", "said"),
    [
        (spaced, {"kind": "text"}, "length in words"),
        (unspaced, {"kind": "text"}, "length in words"),
        (series, TABLE, "length in rows"),
        (sound, SOUND, "length in seconds"),
        (skeleton, BODY, "tracked frames"),
        (one_joint, BODY, "cells or joints"),
        (blobs, extremes(Tracks, lambda tracks: tracks.ellipses), "tracked frames"),
        (cells, TABLE, "filled cells"),
        (clicks, extremes(Clicks, lambda clicks: clicks.values), "length in rows"),
    ],
)
def test_an_amount_that_explains_a_lane_is_named_once(make, lane, said):
    metrics = study(make, **lane).evaluate().metrics
    (finding,) = findings(metrics)
    assert metrics["modalities"]["own"]["auc"] > 0.8
    assert all(part in finding for part in ("length", said, "lane own", "class truth has more"))
    assert ("missing" in finding) == ("length in" not in said)
    assert " ".join(metrics["summary"]).count("duration") <= 1


@pytest.mark.slow
def test_the_figures_of_an_amount_are_those_of_the_counts():
    sizes = []

    def make(random, lie):
        sizes.append(int(random.normal(60 - 15 * lie, 10)))
        return cuefuse.Text(", ".join([str(random.integers(10**6)), *["don't"] * (sizes[-1] - 1)]))

    lane = extremes(cuefuse.Text, lambda text: [0, int(text.text.partition(",")[0])])
    (entry,) = study(make, 50, **lane).evaluate().metrics["audit"]["amounts"]["own"]
    assert entry["classes"]["lie"]["mean"] == pytest.approx(np.mean(sizes[::2]))
    assert entry["alone"]["auc"] == pytest.approx(roc_auc_score(np.arange(200) % 2, sizes), abs=0.02)
    assert entry["explains"] == []  # The lane is at chance, so there is nothing to explain.


@pytest.mark.slow
def test_seconds_are_those_within_the_segments():
    random, manifest = np.random.default_rng(0), pd.DataFrame(studies.people(12, 2))
    manifest["x"] = [cuefuse.Waveform(random.normal(0, 0.1, 8000), 2000) for _ in manifest.id]
    manifest["turns"] = [[(0, 0.5), (2, 2.5 if label == "lie" else 4)] for label in manifest.label]
    lane = {"input": "x", "segments": "turns", "features": "extremes", "classifier": "logistic"}
    engine = cuefuse.Engine.from_config({"modalities": {"own": lane}}, SOUND["plugins"], manifest=manifest, jobs=0)
    (finding,) = findings(engine.evaluate().metrics)
    assert "2.5 s against 1 s for lie" in finding


def test_empty_categories_are_counted_in_the_columns_that_the_lane_uses():
    def make(random, lie):
        gaze = np.where(np.arange(10) < (3 if lie else 9), "left", None)
        return cuefuse.Table(pd.DataFrame({"gaze": gaze, "note": "x" if lie else None, "a": random.normal(size=10)}))

    lane = {"kind": "table", "features": {"name": "columns", "exclude": "note"}}
    (entry,) = study(make, 6, **lane).evaluate().metrics["audit"]["amounts"]["own"]
    assert entry["unit"] == "categories"
    assert [found["mean"] for found in entry["classes"].values()] == pytest.approx([0.3, 0.9])


@pytest.mark.slow
def test_failed_frames_and_the_rows_of_an_embedding_are_counted():
    def tracker(random, lie):
        table = pd.DataFrame({"success": np.arange(40) % 4 >= 1 + lie, "a": random.normal(size=40)})
        return cuefuse.Table(table.astype({"success": int}), np.arange(40) / 10)

    def embedding(random, lie):
        return random.normal(size=(5 if lie else 9, 8))

    for make, unit, means in [(tracker, "tracked", [0.5, 0.75]), (embedding, "rows", [5, 9])]:
        entries = study(make, 6, kind="table").evaluate().metrics["audit"]["amounts"]["own"]
        assert {each["unit"]: [c["mean"] for c in each["classes"].values()] for each in entries} == {unit: means}


def test_the_level_is_named_where_a_plugin_hears_it():
    def make(random, lie):
        return cuefuse.Waveform(random.normal(0, 0.2 if lie else 0.1, 4000), 8000)

    (finding,) = findings(study(make, **SOUND).evaluate().metrics)
    assert "level in dB" in finding and "lie is louder: on average -14 dB against -20 dB" in finding
    assert "length" not in finding


def test_a_class_of_extreme_lengths_is_named_although_the_means_agree():
    sizes = cycle([5, 100, 195, 100])

    def make(random, lie):
        return cuefuse.Text(" ".join(random.choice(WORDS, next(sizes) + random.integers(9))))

    def spread(text):
        return [0, abs(len(text.text.split()) - 100)]

    (finding,) = findings(study(make, **extremes(cuefuse.Text, spread)).evaluate().metrics)
    assert "lie varies more" in finding


def test_with_a_baseline_the_length_is_set_against_the_persons_own():
    numbers = iter(range(1000))

    def make(random, lie):
        habit = 20 + 15 * (next(numbers) // 4)
        return Clicks([1.0] * (habit + 8 * lie + random.integers(3)))

    lane = extremes(Clicks, lambda clicks: clicks.values)
    (finding,) = findings(study(make, baseline="subject", **lane).evaluate().metrics)
    assert "relative to the person's mean" in finding and "lie has more" in finding


@pytest.mark.slow
def test_lanes_on_one_input_share_a_finding():
    lanes = {name: {"input": "x", "kind": "text", "classifier": name} for name in ("logistic", "svm")}
    (finding,) = findings(study(spaced, lanes=lanes).evaluate().metrics)
    assert "lanes logistic, svm" in finding and "for the fusion" in finding


@pytest.mark.slow
def test_lanes_whose_lengths_differ_by_less_than_is_told_share_a_finding():
    random, manifest = np.random.default_rng(0), pd.DataFrame(studies.people(20, 4))
    counts = [count(random, label == "lie") + 200 for label in manifest.label]
    for name, extra in ("a", 0), ("b", 1):
        sizes = [size + extra for size in counts]
        tables = [cuefuse.Table(pd.DataFrame({"x": random.normal(size=size)})) for size in sizes]
        manifest[name] = pd.Series(tables, dtype=object)
    options = dict(TABLE)
    plugins = options.pop("plugins")
    config = {"modalities": {name: {"input": name, **options} for name in "ab"}}
    engine = cuefuse.Engine.from_config(config, plugins, manifest=manifest, jobs=0, cache=False)
    (finding,) = findings(engine.evaluate().metrics)
    assert "lanes a, b" in finding


@pytest.mark.slow
@pytest.mark.parametrize("fewer", [0, 12])
def test_a_true_cue_is_not_put_down_to_length(fewer):
    def make(random, lie):
        values = random.normal(lie, 1, (max(int(random.normal(80 - fewer * lie, 20)), 5), 2))
        return cuefuse.Table(pd.DataFrame(values, columns=list("ab")))

    metrics = study(make, 50, kind="table").evaluate().metrics
    (entry,) = metrics["audit"]["amounts"]["own"]
    assert bool(entry["differs_in"]) == bool(fewer)
    assert metrics["fused"]["auc"] > 0.95 and not findings(metrics)


@pytest.mark.slow
def test_the_absence_of_a_lane_is_no_amount():
    def make(random, lie):
        return None if lie and random.random() < 0.6 else series(random, random.random() < 0.5)

    metrics = study(make, 40, kind="table").evaluate().metrics
    (entry,) = metrics["audit"]["amounts"]["own"]
    assert entry["alone"]["n"] == metrics["modalities"]["own"]["n"] < 130
    assert entry["differs_in"] is None


@pytest.mark.slow
def test_amounts_survive_the_cache_and_are_in_the_report(tmp_path):
    def write(path, label, number):
        path.write_text(spaced(np.random.default_rng(number), label == 0).text)

    rows = studies.add_files(tmp_path, studies.people(12, 4), "text", ".txt", write)
    first, second = (studies.engine(tmp_path, rows, {"said": studies.lane("text")}).evaluate() for _ in range(2))
    assert findings(first.metrics) == findings(second.metrics) != []
    second.write(tmp_path / "out")
    assert json.loads((tmp_path / "out/metrics.json").read_text())["audit"]["amounts"]["said"][0]["unit"] == "words"
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "length in words" in re.search('<section id="amounts">.*?</section>', page, re.S)[0]
    assert "input alone (length in words)" in page


@pytest.mark.slow
@pytest.mark.parametrize(("longer", "named"), [(1.5, True), (1, False)])
def test_length_is_named_where_a_few_groups_of_very_unequal_size_agree(longer, named):
    random, rows = np.random.default_rng(0), []
    for group, size in enumerate([500, 300, 60, 60, 50, 50, 40, 40, 40, 40]):
        for number in range(size):
            lie = number % (3 if group == 0 else 8) == 0
            words = random.choice(WORDS, 1 + int(random.gamma(4, 3) * (longer if lie else 1)))
            label, text = "lie" if lie else "truth", cuefuse.Text(" ".join(words))
            rows.append({"id": f"{group}_{number}", "subject": f"s{group}", "label": label, "text": text})
    engine = cuefuse.Engine.from_config({"modalities": {"text": {"input": "text"}}}, manifest=rows, jobs=0)
    (amount,) = engine.evaluate().metrics["audit"]["amounts"]["text"]
    assert (amount["differs_in"] == "mean") == named


def test_a_telephone_band_is_named_where_it_goes_with_the_class():
    def make(random, lie):
        spectrum = np.fft.rfft(random.normal(0, 0.1, 8000))
        spectrum[1700:] *= 0.001 if lie else 1  # From 3.4 kHz up.
        samples = np.fft.irfft(spectrum)
        return cuefuse.Waveform(0.1 * samples / samples.std(), 16000)

    lane = extremes(cuefuse.Waveform, lambda sound: np.diff(sound.samples))
    metrics = study(make, **lane).evaluate().metrics
    (finding,) = [sentence for sentence in metrics["summary"] + metrics["warnings"] if "bandwidth" in sentence]
    assert "7.5 kHz against 3.5 kHz for lie" in finding
