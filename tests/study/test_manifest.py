"""Configs and manifests: as people save them, and what is refused."""

import shutil
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cuefuse
import studies
from cuefuse import InputError
from studies import add_table, add_texts, lane, people


def predictions(config):
    return cuefuse.Engine.from_config(config, jobs=0).evaluate().predictions


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    rows = [row | {"start": "0.5"} for row in add_texts(folder, people(4))]
    config = studies.config(folder, rows, {"words": lane("text")}, fusion={"calibrate": False})
    return folder, config, cuefuse.Engine.from_config(config, jobs=0, cache=False).evaluate().predictions


SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace("0.5", "0,5").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "a title row": lambda text: f"Our study,,,,\n\n{text}".encode(),
    "empty rows": lambda text: text.replace("\n", "\n,,,,\n\n").encode(),
    "padded capital headings": lambda text: text.replace("label", "Label ").replace("id,", " ID,").encode(),
    "Lie beside lie": lambda text: text.replace("lie", "Lie", 1).encode(),
    "a full stop and full-width letters": lambda text: (
        text.replace("lie", "lie.", 1).replace("truth", "\uff54ruth", 1).encode()
    ),
    "backslashes": lambda text: text.replace("/", "\\").encode(),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", [*SAVED, "xlsx"])
def test_a_manifest_gives_the_same_however_it_was_saved(clean, way):
    folder, config, expected = clean
    text, path = (folder / "manifest.csv").read_text(), folder / ("other.xlsx" if way == "xlsx" else "other.csv")
    if way == "xlsx":
        book = openpyxl.Workbook()
        for line in text.splitlines():
            book.active.append([0.5 if cell == "0.5" else cell for cell in line.split(",")])
        book.save(path)
    else:
        path.write_bytes(SAVED[way](text))
    assert predictions(config | {"manifest": path}).equals(expected)


def test_subjects_and_labels_stay_text(tmp_path):
    rows = add_table(tmp_path, people(4))
    for row in rows:
        row["subject"] = {"s0": "007", "s1": "7", "s2": "7.0", "s3": "NA"}[row["subject"]]
        row["label"] = {"lie": "None", "truth": "NA"}[row["label"]]
    found = studies.engine(tmp_path, rows).evaluate()
    assert found.metrics["classes"] == {"NA": 4, "None": 4}
    assert found.predictions.groupby("subject").fold.nunique().to_dict() == {"007": 1, "7": 1, "7.0": 1, "NA": 1}


def test_labels_are_mapped_whatever_their_case(tmp_path):
    rows = add_table(tmp_path, people(4, each=3, classes=3))
    labels = {"map": {"LIE": "deceptive", "other": "deceptive"}, "positive": "Lie"}
    metrics = studies.engine(tmp_path, rows, labels=labels).evaluate().metrics
    assert (metrics["classes"], metrics["positive"]) == ({"deceptive": 8, "truth": 4}, "deceptive")


def test_every_wrong_row_is_named_at_once_before_anything_is_read(tmp_path, cli):
    rows = add_texts(tmp_path, people(4))
    rows[1]["id"], rows[7]["id"] = rows[0]["id"], rows[6]["id"]
    rows[2]["text"], rows[3]["text"] = "gone.txt", "lost.txt"
    rows[4] |= {"start": 5, "stop": "0:04"}
    done = cli("evaluate", studies.write_study(tmp_path, rows, {"words": lane("text")}), "--out", tmp_path / "out")
    assert done.status == 2
    for named in (
        "rows 2, 3 repeat",
        "rows 8, 9 repeat",
        "row 4 (r1_0)",
        "gone.txt",
        "lost.txt",
        "row 6 (r2_0): start",
    ):
        assert named in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row.pop("subject"), 'group = "id"'),
        (lambda row: row.pop("label"), "no column 'label'"),
        (lambda row: row.update(tables=row.pop("table")), "Did you mean 'tables'"),
        (lambda row: row.update(label="lie"), "needs two classes"),
        (lambda row: row.update(label="") if row["id"] == "r1_0" else None, "'label' is empty in rows 4"),
        (lambda row: row.update(subject="S1") if row["id"] == "r1_0" else None, "differ only in case"),
        (lambda row: row.update(start="soon"), "not a time in row 2"),
        (lambda row: row.update(subject={"r0_0": "\xe9", "r0_1": "e\u0301"}.get(row["id"], "s")), "or spelling"),
        (lambda row: row.update(start="#VALUE!"), "column start: not a time in row 2"),
        (lambda row: row.update(start=1, end=2), "rename the column end to stop"),
        (lambda row: row.update(table_offset=1), "table_offset to table.offset"),
        (lambda row: row.update({"tabel.offset": 1}), "offset of no column"),
    ],
)
def test_a_mistake_in_the_manifest_names_its_remedy(tmp_path, change, message):
    rows = add_table(tmp_path, people(4))
    for row in rows:
        change(row)
    with pytest.raises(InputError, match=message):
        studies.engine(tmp_path, rows).evaluate()


def test_recordings_of_different_people_need_no_subject_column(tmp_path):
    rows = [{key: row[key] for key in ("id", "label", "table")} for row in add_table(tmp_path, people())]
    metrics = studies.engine(tmp_path, rows, evaluation={"group": "id"}).evaluate().metrics
    assert (metrics["subjects"], metrics["leaking"]) == (16, False)


LANE = '[modalities.a]\nkind = "table"\ninput = "table"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "modalities is missing"),
        ("seed = ", "not a valid TOML"),
        (LANE, "give --manifest"),
        ('manifest = "gone.csv"\n' + LANE, "There is no manifest"),
        (LANE + 'manifest = "m.csv"', "belongs at the top of the file"),
        (LANE + "folds = 5", "belongs under [evaluation]"),
        (LANE + "windows = 5", "Did you mean 'window'?"),
        (LANE + "window = -1", "modalities.a.window"),
        (LANE + "[evaluation]\nfolds = 1", 'at least 2, or "each"'),
        (LANE.replace('kind = "table"', 'kind = "tabel"'), "Did you mean 'table'?"),
        (LANE.replace('kind = "table"', ""), "give its kind"),
        (LANE.replace(".a]", '."../a"]'), "becomes a file name"),
        (LANE + 'classifier = "svn"', "Did you mean 'svm'?"),
        (LANE + "classifier = {C = 1}", "give a name"),
        (LANE + 'classifier = {name = "svm", C = "big"}', "C = 'big'"),
        (LANE + 'features = {name = "columns", part = 2}', "Did you mean 'parts'?"),
        (LANE + "reader = {channel = 1}", "No reader for this lane has the option 'channel'"),
        (LANE + '[fusion]\nrule = "stak"', "Did you mean 'stack'?"),
    ],
)
def test_a_mistake_in_the_config_names_its_key_and_remedy(tmp_path, cli, text, message):
    (tmp_path / "study.toml").write_text(text)
    done = cli("evaluate", tmp_path / "study.toml", "--out", tmp_path)
    assert done.status == 2
    assert message in done.err


def test_paths_hold_after_the_working_folder_changes(tmp_path, monkeypatch):
    home = tmp_path / "étude 1"
    studies.write_study(home, add_texts(home, people(4)), {"words": lane("text")})
    monkeypatch.chdir(home)
    engines = [
        cuefuse.Engine.from_config("study.toml", jobs=0, cache="kept"),
        cuefuse.Engine.from_config({"manifest": "manifest.csv", "modalities": {"words": lane("text")}}, jobs=0),
    ]
    monkeypatch.chdir(tmp_path)
    engines.append(cuefuse.Engine.from_config({"modalities": {"words": lane("text")}}, manifest="étude 1/manifest.csv"))
    monkeypatch.chdir(home / "text")
    first, *others = (engine.extract().summary("words") for engine in engines)
    assert first.notna().all(axis=None) and all(first.equals(other) for other in others)
    assert list((home / "kept").rglob("*.zip"))


def test_a_link_is_read_by_its_own_suffix(tmp_path):
    rows = add_texts(tmp_path, people(2))
    expected = studies.engine(tmp_path, rows, {"words": lane("text")}).extract().summary("words")
    link = tmp_path / rows[0]["text"]
    target = shutil.move(link, tmp_path / "3fa9c1")
    with suppress(OSError):
        link.symlink_to(target)
    if not link.is_symlink():
        pytest.skip("Links cannot be made here. On Windows that takes a privilege.")
    assert studies.engine(tmp_path, rows, {"words": lane("text")}).extract().summary("words").equals(expected)


@pytest.mark.slow
def test_the_published_gestures_are_refused_as_a_leak(data, tmp_path):
    trial = data / "real-life-trial"
    rows = [row | {"table": trial / "gestures_as_published.csv"} for row in studies.read_csv(trial / "manifest.csv")]
    with pytest.raises(InputError, match=r"(?s)leak.*exclude.*class"):
        studies.engine(tmp_path, rows).evaluate()


@pytest.mark.slow
@pytest.mark.parametrize("spelling", [{"lie": 1, "truth": 0}, {"lie": "D", "truth": "T"}])
def test_a_column_that_is_the_label_is_refused_until_it_is_left_out(tmp_path, spelling):
    random = np.random.default_rng(0)
    rows = add_table(tmp_path, people(), features=lambda row: {"x": random.normal(), "code": spelling[row["label"]]})
    for work in (cuefuse.Engine.evaluate, cuefuse.Engine.fit):
        with pytest.raises(InputError, match=r"(?s)leak.*code"):
            work(studies.engine(tmp_path, rows))
    without = {"table": lane(features={"name": "columns", "exclude": ["code"]})}
    assert studies.engine(tmp_path, rows, without).evaluate().metrics["fused"]["n"] == 16


@pytest.mark.slow
def test_identical_files_under_two_subjects_are_refused(tmp_path):
    rows = studies.add_audio(tmp_path, people(4))
    shutil.copy(tmp_path / rows[0]["audio"], tmp_path / rows[2]["audio"])
    with pytest.raises(InputError, match=r"(?s)leak.*r0_0 \(s0\) and r1_0 \(s1\): 0.wav and 2.wav"):
        studies.engine(tmp_path, rows, {"voice": lane("audio")}).evaluate()
    allowed = studies.engine(tmp_path, rows, {"voice": lane("audio", allow_identical=True)})
    assert allowed.evaluate().metrics["fused"]["n"] == 8


@pytest.mark.slow
def test_spans_of_one_file_may_touch_but_not_overlap_across_subjects(tmp_path):
    studies.write_wav(tmp_path / "long.wav", studies.tone(16))
    rows = [row | {"audio": "long.wav", "start": 2 * n, "stop": 2 * n + 2} for n, row in enumerate(people(4))]
    rows[1]["start"] = 0
    assert studies.engine(tmp_path, rows, {"voice": lane("audio")}).evaluate().metrics["fused"]["n"] == 8
    rows[2]["start"] = 3
    with pytest.raises(InputError, match=r"(?s)leak.*r0_1 \(s0\) and r1_0 \(s1\)"):
        studies.engine(tmp_path, rows, {"voice": lane("audio")}).evaluate()


def test_the_apostrophe_that_guards_a_formula_is_no_part_of_a_cell(tmp_path):
    rows = [row | {"id": f"'-{row['id']}", "subject": f"'@{row['subject']}"} for row in people()]
    rows = [row | {"label": {"lie": "'-ve", "truth": "'tis"}[row["label"]]} for row in add_table(tmp_path, rows)]
    found = studies.engine(tmp_path, rows, {"t": lane()}).evaluate().predictions.set_index("id")
    assert found.loc["-r0_0", ["subject", "label"]].tolist() == ["@s0", "-ve"]
    assert set(found["label"]) == {"-ve", "'tis"} and found["best"].notna().all()


def test_a_shared_dataframe_serves_ids_with_endings_and_its_fault_is_told_once():
    engine = cuefuse.Engine.from_config({"modalities": {"t": lane()}}, jobs=0)
    table, ids = pd.DataFrame({"id": list("abcde"), "x": [1, 2, 3, 4, 5]}), ["a.mp4", "b.wav", "c"]
    assert engine.extract({"id": ids, "table": table}).summary("t")["x"].tolist() == [1, 2, 3]
    with pytest.raises(InputError) as error:
        engine.extract({"id": ids, "table": table.assign(x=[1, 2, 3, 4, "oops"])})
    assert str(error.value).count("oops") == 1


def test_a_mistake_in_one_prediction_is_told_in_its_own_terms(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(16, 3)), columns=list("abc"))
    rows = [row | {"table": table.iloc[n : n + 1]} for n, row in enumerate(people())]
    engine = cuefuse.Engine.from_config({"modalities": {"t": lane()}}, jobs=0).fit(rows)
    lacking = engine.predict({"table": table.iloc[1:2, :2]}).modalities["t"]
    assert lacking.failed and lacking.absent.endswith("lacks c")
    with pytest.raises(InputError, match=r"^start: 'abc' is not a time"):
        engine.predict({"table": table, "start": "abc"})
    table.to_csv(tmp_path / "a.csv", index=False)
    for path in (studies.write_wav(tmp_path / "a.wav", np.zeros(99)), tmp_path / "a.csv"):
        with pytest.raises(InputError, match=f"as in table={path.name}"):
            engine.predict_manifest(path)
