import html
import json
import re
import subprocess
import sys
import threading
import tomllib
import types
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

import cuefuse
from browser import chromium_command
from cuefuse._report import curves, listings, methods
from cuefuse._report.page import render
from cuefuse._study.config import Config
from cuefuse.sections import Section

HOSTILE = '</title></svg></pre>"><script>document.title="run"</script><img src=/pixel> $x$ {{7*7}} ' + "w" * 90


def evaluate(folder, subjects=16, each=4, classes=("lie", "truth"), lanes=2, edit=None, plugins=(), **config):
    """A synthetic study of table lanes. `edit` changes the manifest."""
    random, size = np.random.default_rng(0), subjects * each
    y = np.arange(size) % len(classes)
    manifest = pd.DataFrame({"id": [f"r{i}" for i in range(size)], "subject": [f"s{i // each}" for i in range(size)]})
    manifest = manifest.assign(label=np.array(classes)[y], part=random.choice(["train", "test"], size))
    manifest = manifest.assign(**{f"in{lane}": f"{lane}.csv" for lane in range(lanes)})
    if edit:
        edit(manifest)
    for lane in range(lanes):
        values = random.normal(size=(size, 2)) + np.column_stack([y, y % 2])
        pd.DataFrame(values, manifest["id"], ["a", HOSTILE]).to_csv(folder / f"{lane}.csv")
    manifest.to_csv(folder / "manifest.csv", index=False)
    modalities = {f"lane{lane}": {"kind": "table", "input": f"in{lane}"} for lane in range(lanes)}
    config = {"manifest": folder / "manifest.csv", "modalities": modalities} | config
    return cuefuse.Engine.from_config(config, plugins, jobs=0, cache=False).evaluate()


def text(page, part=None):
    """What a reader sees of the page, or of the section or figure with this id."""
    if part:
        page = re.search(rf'<(section|figure) id="{part}".*?</\1>', page, re.S)[0]
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S)).split())


def fuser_with(section):
    class Showy:
        """The average of the lanes."""

        def predict_proba(self, P):
            return np.nanmean(P, axis=1)

        def report_section(self, views):
            return section(views)

    plugin = types.ModuleType("showy")
    plugin.cuefuse_fusers = cuefuse.hookimpl(lambda: {"showy": Showy})
    return {"plugins": [plugin], "fusion": {"rule": "showy"}}


def predictions(seed, size, classes, repeats, ties):
    """Repeats × recordings × classes, with some recordings absent, and labels that hold every class."""
    random, y = np.random.default_rng(seed), np.arange(size) % classes
    odds = np.exp(random.normal(size=(repeats, size, classes)) + np.eye(classes)[y])
    odds = np.ceil(odds) if ties else odds
    odds[:, classes:][random.random((repeats, size - classes)) < 0.2] = np.nan
    return odds / odds.sum(axis=2, keepdims=True), y


def covered(chances, y):
    return [(own[~np.isnan(own[:, 0])], y[~np.isnan(own[:, 0])]) for own in chances]


@pytest.mark.slow
@given(st.integers(0, 999), st.integers(6, 60), st.integers(2, 5), st.integers(1, 3), st.booleans())
def test_the_area_under_the_roc_curve_is_the_mean_auc(seed, size, classes, repeats, ties):
    chances, y = predictions(seed, size, classes, repeats, ties)
    numbers = [0] if classes == 2 else range(classes)
    areas = [roc_auc_score(t == k, p[:, k].round(12)) for p, t in covered(chances, y) for k in numbers]
    curve = curves.roc(chances, y, 0)
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(np.mean(areas), abs=1e-6)


@pytest.mark.parametrize("positive", [0, 1])
def test_one_roc_curve_passes_through_every_point_of_scikit_learns(positive):
    chances, y = predictions(0, 50, 2, 1, False)
    [(own, truth)] = covered(chances, y)
    false, true, _ = roc_curve(truth == positive, own[:, positive])
    curve = curves.roc(chances, y, positive)
    for x, height in zip(false, true, strict=True):
        foot, top = curve.y[np.isclose(curve.x, x)]
        assert foot - 1e-6 <= height <= top + 1e-6


def test_a_thinned_roc_curve_keeps_its_area():
    chances, y = predictions(0, 10_000, 27, 1, False)
    [(own, truth)] = covered(chances, y)
    curve = curves.roc(chances, y, 0)
    assert len(curve.x) <= 2 * curves.MAX_POINTS
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(roc_auc_score(truth, own, multi_class="ovr"), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 5])
def test_calibration_and_confusion_agree_with_scikit_learn(classes):
    chances, y = predictions(1, 300, classes, 2, False)
    own, truth = map(np.concatenate, zip(*covered(chances, y), strict=True))
    accuracy, confidence = calibration_curve(own.argmax(axis=1) == truth, own.max(axis=1), n_bins=10)
    bins = pd.DataFrame(curves.calibration(chances, y))
    np.testing.assert_allclose(bins[["accuracy", "confidence"]].T, [accuracy, confidence])
    np.testing.assert_allclose(2 * bins["n"], [n for n in np.histogram(own.max(axis=1), 10, (0, 1))[0] if n])
    np.testing.assert_allclose(2 * curves.confusion(chances, y), confusion_matrix(truth, own.argmax(axis=1)))


def test_risk_is_the_error_rate_of_the_most_confident_and_ties_share_theirs():
    first = np.array([0.9, 0.3, 0.3, 0.6, np.nan])
    chances = np.stack([first, 1 - first], axis=1)[None]
    curve = curves.risk(chances, np.array([0, 0, 1, 1, 0]))
    np.testing.assert_allclose(curve, [[0.25, 0.5, 0.75, 1], [0, 0.5 / 2, 1 / 3, 2 / 4]])
    assert curves.coverage(chances, 0.65) == 0.75


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Every part of the report, with hostile text wherever a user or plugin can put some."""

    def edit(manifest):
        manifest["site"] = np.where(manifest.index % 3, "home", HOSTILE)
        manifest.loc[:3, "subject"] = HOSTILE
        manifest.loc[0, "id"] = HOSTILE
        manifest.loc[:20:2, "in1"] = ""

    def section(views):
        figure = Figure()
        figure.subplots().plot(views["lane0"].summaries["a"].to_numpy())
        return Section(HOSTILE, [HOSTILE, pd.DataFrame({HOSTILE: [HOSTILE]}, [HOSTILE]), figure])

    settings = {"confounds": ["site"], "repeats": 2, "permutations": 3, "compare_ungrouped": True, "folds": 4}
    return evaluate(
        tmp_path_factory.mktemp("full"),
        subjects=30,
        classes=(HOSTILE, "<b>$x$"),
        edit=edit,
        title=HOSTILE,
        synthetic=True,
        evaluation=settings,
        **fuser_with(section),
    )


@pytest.mark.slow
def test_the_page_states_the_metrics(full):
    page, metrics = render(full), full.metrics
    for sentence in [*metrics["summary"], *metrics["warnings"], metrics["selection_note"], "research instrument"]:
        assert sentence in text(page)
    for figures in (metrics["fused"], *metrics["modalities"].values()):
        low, high = figures["intervals"]["auc"]
        assert f"{figures['auc']:.2f} {low:.2f}–{high:.2f}" in text(page, "results")
    assert "flagged" in text(page, "audit")
    assert metrics["absent"]["lane1"][0]["reason"] in text(page, "absent")
    assert "Split by recording leaking" in text(page, "results")
    assert "synthetic" in text(page, "roc") and "leaking" not in text(page, "roc")


@pytest.mark.slow
def test_the_drawn_roc_curve_has_the_stated_area(full):
    drawn = re.search(r'class="line fused" points="([^"]*)"', render(full))[1]
    x, y = np.array([point.split(",") for point in drawn.split()], dtype=float).T
    assert np.trapezoid(1 - y / y.max(), x / x.max()) == pytest.approx(full.metrics["fused"]["auc"], abs=1e-3)


@pytest.mark.slow
def test_subjects_agree_with_the_predictions(full):
    table = full.predictions
    expected = (table["best"] != table["label"]).groupby(table["subject"]).sum() / 2
    rows = listings.subjects(full.outcome, full.recording_list.labels)
    assert {row["name"]: row["errors"] for row in rows} == pytest.approx(expected.to_dict())
    assert rows[0]["errors"] == expected.max()


@pytest.mark.slow
def test_the_printed_config_is_the_studys(full):
    printed = tomllib.loads(html.unescape(re.search("<pre>(.*)</pre>", render(full), re.S)[1]))
    assert Config.parse(printed, "report").title == HOSTILE
    assert printed["evaluation"]["permutations"] == 3
    classifier = full.metrics["config"]["modalities"]["lane1"]["classifier"]
    assert printed["modalities"]["lane1"]["classifier"] == {k: v for k, v in classifier.items() if v is not None}


@pytest.mark.slow
def test_another_process_writes_the_same_bytes_without_matplotlib(tmp_path):
    evaluate(tmp_path).write(tmp_path / "here")
    printed = re.search("<pre>(.*)</pre>", (tmp_path / "here/report.html").read_text("utf-8"), re.S)[1]
    (tmp_path / "study.toml").write_text(html.unescape(printed), "utf-8")
    script = (
        "import sys, cuefuse;"
        "cuefuse.Engine.from_config('study.toml', manifest='manifest.csv', jobs=0).evaluate().write('there');"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "there/report.html").read_bytes() == (tmp_path / "here/report.html").read_bytes()


@pytest.mark.slow
def test_every_part_of_a_leaking_split_is_labelled(tmp_path):
    page = render(evaluate(tmp_path, evaluation={"split": "part", "permutations": 2, "confounds": ["part"]}))
    for part in ("results", "roc", "calibration", "confusion", "risk", "fusion", "permutation", "audit", "subjects"):
        assert "leaking" in text(page, part)
    assert "Split by subject" in text(page, "results")
    assert "on fixed test data" in text(page, "methods") and "This split is leaking" in text(page, "methods")
    assert "synthetic data" not in text(page).lower()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "said", "unsaid"),
    [
        ({}, ["5 folds split by subject", "rule 'stack'", "were calibrated", "inner", "75%"], ["leaking", "repeat,"]),
        ({"lanes": 1}, ["only modality", "were calibrated"], ["fused"]),
        ({"fusion": {"rule": "mean", "calibrate": False}}, ["rule 'mean'", "not calibrated"], ["inner", "75%"]),
        ({"fusion": {"calibrate": False}}, ["inner", "not calibrated"], ["were calibrated"]),
        ({"fusion": {"priors": {"lie": 1, "truth": 3}}}, ["lie 0.25 and truth 0.75"], []),
        ({"subjects": 2}, ["by the mean", "too few subjects", "not calibrated"], ["stack", "were calibrated"]),
        ({"evaluation": {"folds": "each"}, "subjects": 6}, ["leaving one subject out"], ["permutations"]),
    ],
)
def test_the_methods_follow_the_study(tmp_path, study, said, unsaid):
    paragraph = methods.paragraph(evaluate(tmp_path, **study))
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []


@pytest.mark.slow
def test_many_lanes_classes_and_subjects_are_cut_and_say_so(tmp_path):
    def edit(manifest):
        manifest["in11"] = ""

    classes, fusion = [f"c{i}" for i in range(27)], {"rule": "mean", "calibrate": False}
    page = render(evaluate(tmp_path, 81, 2, classes, 12, edit, fusion=fusion, evaluation={"folds": 2}))
    assert "Only the best 6 lanes are drawn" in text(page, "roc")
    assert "first 60 of 81 subjects" in text(page, "subjects")
    assert "lane11: 162 of 162" in text(page, "absent") and "and 142 more" in text(page, "absent")
    assert "all but lane3" in text(page, "fusion")
    assert not re.search(r"\b(None|nan|inf)\b", page)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(0, None, 2), slice(4, None)], ids=["one class", "one subject"])
def test_a_study_without_figures_still_has_a_report(tmp_path, rows):
    def edit(manifest):
        manifest.loc[manifest.index[rows], ["in0", "in1"]] = ""

    evaluation = evaluate(tmp_path, edit=edit, evaluation={"permutations": 2, "confounds": ["part"]})
    page = render(evaluation)
    assert evaluation.metrics["fused"]["auc"] is None
    assert "Fused AUC –" in text(page, "results")
    assert not re.search(r"\b(None|nan|inf)\b", page)


@pytest.mark.slow
def test_bad_items_of_a_plugin_cost_only_themselves(tmp_path):
    broken = Figure()
    broken.suptitle(r"$\nonsense$")
    long = pd.DataFrame({"value": np.arange(500) / 7})
    nested = pd.DataFrame({("a", "b"): [[1, 2], None]}, pd.MultiIndex.from_tuples([("x", 1), ("y", 2)]))
    items = [object(), broken, long, nested, pd.DataFrame(), "The end."]
    seen = text(render(evaluate(tmp_path, **fuser_with(lambda views: Section("Mine", items)))))
    assert seen.count("could not be shown") == 2
    for words in ("not object", "0.1429", "100 of 500 rows", "a b x 1 [1, 2] y 2 –", "The end."):
        assert words in seen


@pytest.mark.slow
def test_the_documented_plugin_adds_its_section(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/report.md").read_text("utf-8")
    plugin = types.ModuleType("documented")
    exec("import cuefuse\n" + re.findall(r"```python\n(.*?)```", manual, re.S)[-1], vars(plugin))

    def edit(manifest):
        manifest["text"] = manifest["id"] + ".txt"
        for number, name in enumerate(manifest["text"]):
            (tmp_path / name).write_text(f"{name} " * (1 + number % 7))

    lanes = {"answers": {"kind": "text", "input": "text", "features": ["length"]}}
    page = render(evaluate(tmp_path, edit=edit, plugins=[plugin], modalities=lanes))
    assert "Length of answers Words in each answer. label count median lie 32 4" in text(page)
    assert page.count('src="data:image/png') == 1


# Loads the report in frames as wide as a phone and a desktop, and writes down what the browser made of it.
PROBE = """<!DOCTYPE html><link rel="icon" href="data:,"><body>
<iframe src="report.html" width="400"></iframe><iframe src="report.html" width="1100"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify([0, 1].map(i => {
  const page = frames[i].document, all = selector => [...page.querySelectorAll(selector)];
  const outside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1;
  return {
    title: page.title,
    text: page.body.textContent,
    scripts: page.scripts.length,
    requests: frames[i].performance.getEntriesByType("resource").map(entry => entry.name),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    charts: all("svg.chart").map(chart => chart.getBoundingClientRect().height),
    pictures: all("img").map(picture => picture.naturalWidth),
    clipped: all("svg text").filter(
      label => outside(label.getBoundingClientRect(), label.ownerSVGElement.getBoundingClientRect())
    ).map(label => label.textContent),
    confusion: page.querySelector("#confusion svg").textContent,
  };
}))</script>"""


@pytest.fixture(scope="module")
def browsed(full, tmp_path_factory):
    """What Chromium saw at each width, and the paths that it asked for."""
    folder, asked = tmp_path_factory.mktemp("site"), []
    command = chromium_command(folder / "user")
    # Without its content security policy, which would hide a fault in the page itself.
    page, policies = re.subn("<meta http-equiv[^>]*>", "", render(full))
    assert policies == 1
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "probe.html").write_text(PROBE, "utf-8")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command += ["--dump-dom", f"http://127.0.0.1:{server.server_port}/probe.html"]
        try:
            result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        finally:
            server.shutdown()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", result.stdout, re.S)[1])), asked


@pytest.mark.slow
def test_in_a_browser_it_renders_within_the_page(browsed):
    for seen in browsed[0]:
        assert seen["overflow"] == 0
        assert seen["clipped"] == []
        assert len(seen["charts"]) == 5 and min(seen["charts"]) > 200
        assert len(seen["pictures"]) == 1 and seen["pictures"][0] > 500


@pytest.mark.slow
def test_in_a_browser_it_asks_for_nothing(browsed):
    views, asked = browsed
    assert set(asked) == {"/probe.html", "/report.html"}
    assert [seen["requests"] for seen in views] == [[], []]


@pytest.mark.slow
def test_in_a_browser_hostile_text_stays_text(browsed):
    seen = browsed[0][0]
    assert seen["scripts"] == 0
    assert seen["title"].startswith(HOSTILE)
    assert f"site: {HOSTILE}" in seen["text"]
    assert HOSTILE in seen["confusion"] and "<b>$x$" in seen["confusion"]


def test_the_report_counts_the_subjects_on_whom_the_auc_within_subjects_rests(tmp_path):
    def one_label_for_all_but_three(manifest):
        manifest.loc[12:, "label"] = np.where(manifest.index[12:] // 4 % 2, "lie", "truth")

    page = render(evaluate(tmp_path, lanes=1, edit=one_label_for_all_but_three))
    assert "rests on the 3 subjects with several labels" in text(page, "results")
