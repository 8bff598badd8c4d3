"""Features against each person's own norm."""

import json

import numpy as np
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import Engine, InputError
from studies import add_table, lane, people

WARMUP = {"phase": "warmup"}


def habits(folder, rows):
    """People differ far more than the classes do, and `height` never changes."""
    random = np.random.default_rng(0)

    def features(row):
        usual = np.random.default_rng(int(row["subject"][1:])).normal(0, 20)
        return {"x": usual + 3 * (row["label"] == "truth") + random.normal(), "height": np.cos(usual)}

    return add_table(folder, rows, features=features)


def with_warmups(rows):
    subjects = dict.fromkeys(row["subject"] for row in rows)
    return [{"id": f"w{s}_{n}", "subject": s, "label": "", **WARMUP} for s in subjects for n in (0, 1)] + rows


def test_a_feature_is_its_difference_from_the_persons_other_recordings(tmp_path):
    rows = habits(tmp_path, [*people(3, each=3), {"id": "alone", "subject": "s9", "label": "lie"}])
    unlabelled = [{key: value for key, value in row.items() if key != "label"} for row in rows]
    extraction = studies.engine(tmp_path, unlabelled, {"t": lane(baseline="subject")}).extract()
    raw = pd.read_csv(tmp_path / "table.csv", index_col="id")["x"][:9]
    others = (raw.groupby(lambda name: name[:2]).transform("sum") - raw) / 2
    assert extraction.summary("t")["x"][:9].tolist() == pytest.approx((raw - others).tolist())
    assert (extraction.summary("t")["height"][:9] == 0).all()
    assert [(entry["id"], "baseline" in entry["reason"]) for entry in extraction.absent["t"]] == [("alone", True)]


def test_series_windows_and_words_are_taken_against_marked_rows(tmp_path):
    (tmp_path / "a.txt").write_text("yes yes no no")
    (tmp_path / "b.txt").write_text("yes maybe")
    rows = [
        {
            "id": "norm",
            "subject": "s",
            "phase": "Warmup",
            "table": ([1.0, np.nan, 3, 2], 1),
            "text": tmp_path / "a.txt",
        },
        {"id": "row", "subject": "s", "phase": "", "table": ([5.0, 5, 7, 9], 1), "text": tmp_path / "b.txt"},
    ]
    lanes = {"t": lane(baseline=WARMUP, window=2), "words": lane("text", baseline=WARMUP), "raw": lane("text")}
    engine = Engine.from_config({"modalities": lanes}, jobs=0)
    found = engine.extract(rows, frames=True)
    assert [window.frames[:, 0].tolist() for window in found.data["t"].features(0)] == [[3, 3], [5, 7]]
    plain = Engine.from_config({"modalities": {"raw": lane("text")}}).extract(rows).summary("raw")
    pd.testing.assert_series_equal(
        found.summary("words").loc["row"], plain.loc["row"] - plain.loc["norm"], check_names=False
    )
    assert found.summary("raw").index.tolist() == ["row"]


@pytest.fixture(scope="module", params=["subject", WARMUP], ids=["subject", "marked"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    rows = people(20, each=6)
    rows = habits(folder, rows if request.param == "subject" else with_warmups(rows))
    studies.engine(folder, rows, {"own": lane(baseline=request.param), "raw": lane()}).fit().save(folder / "model")
    return folder, Engine.load(folder / "model", jobs=0), [row for row in rows if row["subject"] == "s0"]


@pytest.mark.slow
def test_a_baseline_shows_a_cue_that_peoples_habits_hide(trained):
    figures = trained[1].figures
    assert figures["modalities"]["own"]["auc"] > 0.9 and figures["modalities"]["raw"]["auc"] < 0.7
    assert figures["recordings"] == 120 and not figures["warnings"]


@pytest.mark.slow
def test_prediction_asks_for_the_same(trained, cli):
    folder, engine, rows = trained
    table = folder / "table.csv"
    expected = engine.predict_manifest(folder / "manifest.csv")[5]
    others = [row["id"] for row in rows if row.get("phase")] or [row["id"] for row in rows[:-1]]
    given = {"id": expected.id, "table": table}
    sheet = studies.write_csv(folder / "norm.csv", [{"id": name, "table": "table.csv"} for name in others])
    for baseline in ([{"id": name, "table": table} for name in others], sheet):
        assert engine.predict(given | {"baseline": baseline}).probabilities == pytest.approx(expected.probabilities)
    flat = [f"id={expected.id}", f"table={table}", f"baseline.table={table}", *(f"baseline.id={n}" for n in others)]
    printed = json.loads(cli("predict", folder / "model", *flat, "--json").out)
    assert printed["probabilities"] == pytest.approx(expected.probabilities)
    for without in (engine.predict(given), engine.predict_manifest([given])[0]):
        assert "needs the person's baseline" in without.modalities["own"].absent
        assert without.modalities["raw"].probabilities
    with pytest.raises(InputError, match="several subjects"):
        engine.predict(given | {"baseline": folder / "manifest.csv"})


@pytest.mark.slow
def test_a_stream_a_timeline_and_the_service_take_the_baseline(tmp_path):
    from fastapi.testclient import TestClient

    from cuefuse.serve import create_app

    rows = studies.add_audio(tmp_path, people(6, each=4))
    engine = studies.engine(tmp_path, rows, {"voice": lane("audio", baseline="subject")}).fit()
    clip, *others = (tmp_path / row["audio"] for row in rows[:4])
    baseline = [{"audio": path} for path in others]
    expected = pytest.approx(engine.predict_manifest(tmp_path / "manifest.csv")[0].probabilities, abs=1e-6)
    assert next(engine.timeline({"audio": clip, "baseline": baseline})).probabilities == expected
    assert next(engine.timeline(tmp_path / "manifest.csv")).probabilities == expected
    chunks = [("audio", cuefuse.read(clip, cuefuse.Waveform))]
    assert next(engine.stream(baseline=baseline).run(chunks)).probabilities == expected
    assert "baseline" in next(engine.stream().run(chunks)).modalities["voice"].absent
    files = [
        (name, (path.name, path.read_bytes()))
        for name, path in [("audio", clip), *(("baseline.audio", p) for p in others)]
    ]
    with TestClient(create_app(engine, jobs=0), base_url="http://127.0.0.1") as client:
        assert client.post("/predict", files=files).json()["probabilities"] == expected
        assert client.post("/predict", files=files[:1], data={"baseline": str(clip)}).status_code == 422


@pytest.mark.slow
def test_an_input_that_is_called_baseline_takes_a_speaker(tmp_path, cli):
    rows = [
        {"id": n, "subject": n, "label": "ab"[n % 2], "baseline": cuefuse.Text(["yes", "no"][n % 2])} for n in range(8)
    ]
    engine = Engine.from_config({"modalities": {"text": {"input": "baseline"}}}, manifest=rows, jobs=0).fit()
    engine.save(tmp_path / "model")
    talk = tmp_path / "talk.vtt"
    talk.write_text("WEBVTT\n\n00:00.000 --> 00:01.000\n<v Ann>yes\n\n00:01.000 --> 00:02.000\n<v Bo>no\n", "utf-8")
    printed = json.loads(cli("predict", tmp_path / "model", f"baseline={talk}", "baseline.speaker=Bo", "--json").out)
    assert printed["probabilities"] == pytest.approx(engine.predict({"baseline": cuefuse.Text("no")}).probabilities)


def test_centring_people_who_all_have_one_label_is_refused(tmp_path):
    rows = [row | {"label": studies.CLASSES[int(row["subject"][1:]) % 2]} for row in people(10)]
    with pytest.raises(InputError, match="every person has a single label"):
        studies.engine(tmp_path, habits(tmp_path, rows), {"t": lane(baseline="subject")}).evaluate()
    rows[0]["label"] = "truth"
    metrics = studies.engine(tmp_path, habits(tmp_path, rows), {"t": lane(baseline="subject")}).evaluate().metrics
    assert any("takes away what tells them apart" in warning for warning in metrics["warnings"])


@pytest.mark.slow
def test_people_who_never_lie_are_not_accused(trained, tmp_path):
    _, engine, rows = trained
    marked = any(row.get("phase") for row in rows)
    honest = [row | {"label": "truth"} for row in people(30, each=6)]
    rows = with_warmups(honest) if marked else honest
    random = np.random.default_rng(1)
    add_table(tmp_path, rows, features=lambda row: {"x": random.normal(3 * bool(row["label"])), "height": 0.5})
    decisions = [each.decision for each in engine.predict_manifest(studies.write_csv(tmp_path / "new.csv", rows))]
    assert decisions.count("lie") <= 0.15 * len(decisions) * marked
    assert ("truth" in decisions) == marked


def test_a_copy_of_the_label_is_still_refused(tmp_path):
    rows = add_table(tmp_path, people(10, each=3), features=lambda row: {"code": int(row["label"] == "lie")})
    with pytest.raises(InputError, match="a feature is the label"):
        studies.engine(tmp_path, rows, {"t": lane(baseline="subject")}).evaluate()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": "person"}, 'give "subject", or the rows'),
        ({"baseline": {"phase": "warm-up"}}, "no row has phase = 'warm-up'. Did you mean 'warmup'"),
        ({"baseline": {"stage": "warmup"}}, "no column 'stage'"),
        ({"baseline": "subject", "kind": "scores"}, "as they were measured"),
    ],
)
def test_a_wrong_baseline_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        studies.engine(tmp_path, habits(tmp_path, with_warmups(people(4))), {"t": lane(**settings)}).evaluate()


def uneven_norms(baseline, shortfall):
    """No signal. People who mostly lie have few recordings for their norm, and the others many."""
    rows, random = [], np.random.default_rng(0)
    for number in range(60):
        label, few = studies.CLASSES[number % 2], number % 2 == 0
        person = {"subject": f"s{number}", "label": label, "phase": "task"}
        own = [person] * (2 if few or baseline != "subject" else 7)
        own += [person | {"label": studies.CLASSES[1 - number % 2]}] * (number == 1)
        own = [row | {"table": random.normal(size=30)} for row in own]
        warmups = [person | WARMUP | {"table": random.normal(size=30)} for _ in range(6 * (baseline != "subject"))]
        rows += own + (shortfall(warmups) if few else warmups)
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(
    ("baseline", "shortfall"),
    [
        pytest.param("subject", list, id="fewer answers"),
        pytest.param(WARMUP, lambda rows: rows[:1], id="fewer rows"),
        pytest.param(WARMUP, lambda rows: [rows[0], *(row | {"table": None} for row in rows[1:])], id="empty rows"),
        pytest.param(WARMUP, lambda rows: rows[:1] * 6, id="one recording listed again"),
        pytest.param(
            WARMUP,
            lambda rows: [
                row | {"table": np.where(np.arange(30) % 6 == n, row["table"], np.nan)} for n, row in enumerate(rows)
            ],
            id="empty cells",
        ),
    ],
)
def test_the_size_of_a_norm_is_no_evidence(baseline, shortfall):
    config = {"modalities": {"t": lane(baseline=baseline, classifier="svm")}}
    metrics = Engine.from_config(config, jobs=0).evaluate(uneven_norms(baseline, shortfall)).metrics
    assert metrics["modalities"]["t"]["auc"] < 0.65
    assert any("only their first 1." in warning for warning in metrics["warnings"])


def test_norms_keep_all_their_recordings_where_size_says_nothing_of_the_class(tmp_path):
    rows = [row for row in with_warmups(people(18)) if row["id"] not in ("ws0_1", "ws1_1", "ws2_1", "ws3_1")]
    rows = [row | {"label": row["label"] and studies.CLASSES[int(row["subject"][1:]) % 3 % 2]} for row in rows]
    metrics = studies.engine(tmp_path, habits(tmp_path, rows), {"t": lane(baseline=WARMUP)}).evaluate().metrics
    assert not metrics["warnings"]


def test_a_norm_that_is_cut_takes_the_first_other_values_of_each_feature():
    from cuefuse._extraction.measurement import Measurement
    from cuefuse._extraction.norms import Norm

    values = np.array([[1, np.nan], [2, 20], [4, 40], [8, 80], [16, np.nan]])
    members = [Measurement(None, ("a", "b"), row[None], [{}], (), [], None, True) for row in values]
    zero = Measurement(None, ("a", "b"), np.zeros((1, 2)), [{}], (), [], None, True)
    norm = Norm(members, categories=False, most=2)
    means = [(-norm.difference(zero, without).summaries[0]).tolist() for without in (None, 0, 1, 2, 3)]
    assert means == [[1.5, 30], [3, 30], [2.5, 60], [1.5, 50], [1.5, 30]]


def test_baselines_whose_length_goes_with_the_class_are_named():
    rows, random = [], np.random.default_rng(0)
    for number in range(12):
        person = {"subject": f"s{number}", "label": studies.CLASSES[number % 2]}
        rows.append(person | WARMUP | {"table": (random.normal(size=10 + 90 * (number % 2)), 10)})
        rows.append(person | {"phase": "task", "table": (random.normal(size=50), 10)})
    metrics = Engine.from_config({"modalities": {"t": lane(baseline=WARMUP)}}, jobs=0).evaluate(rows).metrics
    assert any("length of a baseline recording" in text and "1 s for lie" in text for text in metrics["warnings"])


def test_an_empty_category_is_no_difference_from_the_norm():
    cells = [("warmup", "calm"), ("warmup", ""), ("task", "tense"), ("task", "")]
    table = pd.DataFrame({"id": list("abcd"), "pulse": [61.5, 64, 70, 66], "mood": [mood for _, mood in cells]})
    rows = [{"id": "abcd"[n], "subject": "s", "phase": phase, "table": table} for n, (phase, _) in enumerate(cells)]
    found = Engine.from_config({"modalities": {"t": lane(baseline=WARMUP)}}, jobs=0).extract(rows).summary("t")
    assert found[["mood=calm", "mood=tense"]].to_numpy().tolist() == [[-1, 1], [0, 0]]


@pytest.mark.parametrize(("value", "cell"), [(True, "TRUE"), (True, "1"), (1, "1.0")])
def test_a_column_of_flags_marks_the_baseline(value, cell):
    rows = [{"subject": "s", "rest": flag, "table": {"x": x}} for flag, x in ((cell, 2.0), ("0", 5.0))]
    engine = Engine.from_config({"modalities": {"t": lane(baseline={"rest": value})}}, jobs=0)
    assert engine.extract(rows).summary("t")["x"].tolist() == [3]


@pytest.mark.parametrize(("baseline", "phases"), [(WARMUP, ["", "warmup", "warmup"]), ("subject", ["", ""])])
def test_damage_to_a_baseline_is_told(tmp_path, baseline, phases):
    for name in ("a", "c"):
        np.save(tmp_path / f"{name}.npy", np.ones(3))
    (tmp_path / "b.npy").write_text("damaged")
    named = zip("abc", phases, strict=False)
    rows = [{"id": name, "subject": "s", "phase": phase, "table": tmp_path / f"{name}.npy"} for name, phase in named]
    absent = Engine.from_config({"modalities": {"t": lane(baseline=baseline)}}, jobs=0).extract(rows).absent["t"][0]
    assert absent["id"] == "a" and absent["failed"] and "b.npy is not a plain NumPy array" in absent["reason"]


@pytest.mark.slow
def test_a_baselines_manifest_is_read_like_the_studys_and_its_marks_hold(tmp_path):
    rows = habits(tmp_path, with_warmups(people(8)))
    sheet = [{"Clip": r["id"], "Who": r["subject"], "label": r["label"], "phase": r.get("phase")} for r in rows]
    config = {
        "manifest": studies.write_csv(tmp_path / "all.csv", sheet),
        "columns": {"id": "Clip", "subject": "Who", "table": {"path": "table.csv"}},
        "modalities": {"t": lane(baseline=WARMUP)},
    }
    engine = Engine.from_config(config, jobs=0).fit()
    expected, given = engine.predict_manifest(config["manifest"])[0], {"id": "r0_0", "table": tmp_path / "table.csv"}
    own = studies.write_csv(tmp_path / "own.csv", [row for row in sheet if row["Who"] == "s0"])
    plain = pd.DataFrame({"id": ["ws0_0", "ws0_1"], "table": given["table"]})
    for baseline in (own, plain):
        assert engine.predict(given | {"baseline": baseline}).probabilities == pytest.approx(expected.probabilities)
    for baseline, message in ((config["manifest"], "several subjects"), ("a.npy", "baseline.table=a.npy")):
        with pytest.raises(InputError, match=message):
            engine.predict(given | {"baseline": baseline})


@pytest.mark.slow
def test_a_model_keeps_to_the_sizes_of_norm_that_it_was_trained_on(tmp_path):
    random = np.random.default_rng(0)

    def trained_on(sizes):
        rows = []
        for number in range(40):
            person = {"subject": f"s{number}", "label": studies.CLASSES[number % 2], "phase": "task"}
            rows += [person | {"table": {"x": random.normal(8 * (number % 2))}} for _ in range(2)]
            rows += [person | WARMUP | {"table": {"x": random.normal()}} for _ in range(sizes[number % 2])]
        Engine.from_config({"modalities": {"t": lane(baseline=WARMUP)}}, jobs=0).fit(rows).save(tmp_path / "model")
        return Engine.load(tmp_path / "model")

    def predict(engine, *norm):
        return engine.predict({"table": {"x": 8.2}, "baseline": [{"table": {"x": value}} for value in norm]})

    even = trained_on((6, 6))
    assert predict(even, 0.1, -0.2, 0.3, 0.0).decision == "truth"
    few = predict(even, 0.1)
    assert (few.best, few.decision) == ("truth", None) and "baselines of 6 or more recordings, and has 1" in few.reason
    uneven = trained_on((2, 6))
    assert predict(uneven, 0.1, -0.2, 2.5, 2.0).probabilities == predict(uneven, 0.1, -0.2).probabilities


@pytest.mark.slow
def test_a_timeline_adds_each_recording_to_its_norm_once(monkeypatch):
    from cuefuse._extraction.norms import Norm

    random = np.random.default_rng(0)
    rows = [row | {"table": (random.normal(size=40), 10)} for row in people(3, each=20)]
    engine = Engine.from_config({"modalities": {"t": lane(baseline="subject")}}, jobs=0).fit(rows)
    added, build = [], Norm.__init__
    monkeypatch.setattr(
        Norm, "__init__", lambda norm, members, *more: added.extend(members) or build(norm, members, *more)
    )
    assert len(list(engine.timeline(rows, window=1))) == 4 * len(rows)
    assert len(added) == len(rows)
