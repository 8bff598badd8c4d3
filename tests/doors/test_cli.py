"""The commands and the files that they write."""

import json
from pathlib import Path

import pytest

import cuefuse
import studies
from studies import add_table, add_texts, lane, people, read_csv

HEAVY = ("numpy", "pandas", "sklearn", "scipy", "torch", "numba", "av", "skops", "matplotlib", "joblib")
LANES = {"table": lane(), "words": lane("text")}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = add_texts(tmp_path, add_table(tmp_path, people(6), effect=5))
    rows[3]["text"] = ""
    return studies.write_study(tmp_path, rows, LANES)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["--help", "--version"])
def test_help_and_version_import_nothing_heavy(command, tmp_path):
    code = f"""
        import contextlib, sys
        import cuefuse._cli

        with contextlib.suppress(SystemExit):
            cuefuse._cli.main()
        print([name for name in {HEAVY} if name in sys.modules])
    """
    *said, imported = studies.python(code, command, cwd=tmp_path).splitlines()
    assert said and imported == "[]"


def test_every_public_name_exists():
    assert all(getattr(cuefuse, name) for name in dir(cuefuse)) and not hasattr(cuefuse, "Engin")


@pytest.mark.slow
def test_evaluate_writes_the_fixed_files_and_names_the_report(study, cli):
    done = cli("evaluate", study, "--out", "out/new")
    assert done.status == 0 and "words is absent for r1_1" in done.out
    assert Path(done.out.splitlines()[-1].removeprefix("Report: ")).samefile("out/new/report.html")
    metrics, rows = json.loads(Path("out/new/metrics.json").read_text()), read_csv(Path("out/new/predictions.csv"))
    assert [found["n"] for found in (*metrics["modalities"].values(), metrics["fused"])] == [12, 11, 12]
    assert metrics["modalities"]["table"]["auc"] == metrics["modalities"]["table"]["accuracy"] == 1
    chances = [f"{lane}p_{name}" for lane in ("", "table.", "words.") for name in ("lie", "truth")]
    assert list(rows[0]) == ["id", "subject", "label", "repeat", "fold", "best", "decision", *chances]
    assert rows[3]["words.p_lie"] == "" and float(rows[3]["p_lie"]) + float(rows[3]["p_truth"]) == pytest.approx(1)


def test_extract_needs_no_labels_and_gives_back_a_tables_own_numbers(study, cli):
    studies.write_csv(
        Path("bare.csv"), [{key: row[key] for key in ("id", "table", "text")} for row in read_csv(Path("manifest.csv"))]
    )
    assert cli("extract", study, "--manifest", "bare.csv", "--out", "out", "--frames").status == 0
    written, own = (
        [[float(row["x"]), float(row["noise"])] for row in read_csv(Path(path))]
        for path in ("out/table.csv", "table.csv")
    )
    assert written == [pytest.approx(row) for row in own]
    assert [row["id"] for row in read_csv(Path("out/words.csv")) if not row["we"]] == ["r1_1"]


@pytest.mark.slow
def test_predict_gives_the_same_for_a_manifest_and_for_named_files(study, cli):
    trained = cli("train", study, "--out", "m.cuefuse")
    assert trained.status == 0 and "words is absent for r1_1" in trained.out
    assert cli("predict", "m.cuefuse", "manifest.csv", "--out", "p.csv").status == 0
    inputs = "table=table.csv", "text=text/1.txt", "id=r0_1"
    one, row = json.loads(cli("predict", "m.cuefuse", *inputs, "--json").out), read_csv(Path("p.csv"))[1]
    assert {"probabilities", "best", "decision", "modalities"} <= set(one)
    assert (row["id"], row["best"], float(row["p_lie"])) == (
        "r0_1",
        "truth",
        pytest.approx(one["probabilities"]["lie"]),
    )
    assert float(row["words.p_lie"]) == pytest.approx(one["modalities"]["words"]["probabilities"]["lie"])
    assert len(json.loads(cli("predict", "m.cuefuse", "manifest.csv", "--json").out)) == 12
    assert "r5_1" in cli("predict", "m.cuefuse", "manifest.csv").out
    shown = cli("predict", "m.cuefuse", "text=text/1.txt").out
    assert "table is absent" in shown and "On unseen people" in shown and "Most probable: " in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate gone.toml", "There is no config file"),
        ("evaluate manifest.csv", "not a valid TOML"),
        ("evaluate study.toml --out table.csv", "Choose another --out"),
        ("evaluate study.toml --timeout 0", "timeout more than 0"),
        ("evaluate study.toml --jobs -1", "--jobs"),
        ("train study.toml --out text", "is a folder"),
        ("predict gone manifest.csv", "There is no model file"),
        ("predict study.toml manifest.csv", "not a cuefuse model"),
        ("predict m text=gone.txt", "there is no file gone.txt"),
        ("predict m text/0.txt text/1.txt", "NAME=FILE"),
        ("predict m table=table.csv", "id=NAME"),
        ("predict m text=table.csv", "A transcript also needs a column called text"),
        ("demo --out text", "Choose another --out"),
        ("extract study.toml --out .", "table.csv is one of the inputs"),
        ("extract study.toml --out text/..", "table.csv is one of the inputs"),
        ("evaluate study.toml --manifest predictions.csv --out .", "predictions.csv is one of the inputs"),
        *(
            (f"train study.toml --out {name}", "one of the inputs")
            for name in ("study.toml", "manifest.csv", "text/0.txt")
        ),
        *((f"predict m manifest.csv --out {name}", "one of the inputs") for name in ("m", "manifest.csv", "table.csv")),
        ("predict m text=text/0.txt --out text/0.txt", "one of the inputs"),
    ],
)
def test_a_mistake_is_a_few_lines_with_status_2_and_harms_no_file(study, cli, command, message):
    if " m " in command:
        cuefuse.Engine.from_config(study, jobs=0).fit().save("m")
    Path("predictions.csv").write_bytes(Path("manifest.csv").read_bytes())

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, done = files(), cli(*command.split())
    assert (done.status, done.out) == (2, "") and message in done.err and len(done.err.splitlines()) < 6
    assert files() == before


@pytest.mark.slow
def test_an_id_that_the_output_cannot_encode_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    studies.write_study(tmp_path, [{"id": "方", "table": ""}])
    assert "absent for \\u65b9" in studies.python("import cuefuse.__main__", "extract", "study.toml", cwd=tmp_path)


def test_series_never_replace_the_files_that_they_came_from(tmp_path):
    rows = studies.add_files(tmp_path, people(1), "face", ".csv", lambda path, *_: path.write_text("x\n1\n2\n"))
    extraction = studies.engine(tmp_path, rows, {"face": lane("face")}).extract(frames=True)
    with pytest.raises(cuefuse.InputError, match="face holds inputs"):
        extraction.write(tmp_path)


@pytest.mark.slow
def test_ids_stay_text_and_inside_the_output_folder(tmp_path, cli):
    names = ["=1+1", "<script>", "../../x", str(tmp_path / "x"), "..", "a\\b", "@cmd", "é" * 200]
    home, out = tmp_path / "home", tmp_path / "deep/down/out"
    rows = [row | {"id": name} for row, name in zip(people(4), names, strict=True)]
    studies.add_files(home, rows, "series", ".csv", lambda path, label, n: path.write_text(f"x\n{n}\n{label}\n"))
    study = studies.write_study(home, rows, {"t": lane("series")})
    assert cli("extract", study, "--out", out, "--frames").status == cli("evaluate", study, "--out", out).status == 0
    assert len(list((out / "t").iterdir())) == len(names)
    assert all(home in path.parents or out in path.parents for path in tmp_path.rglob("*") if path.is_file())
    for name in ("t.csv", "predictions.csv"):
        assert [row["id"] for row in read_csv(out / name)] == [f"'{n}" if n[0] in "=@" else n for n in names]
