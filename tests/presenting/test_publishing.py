"""What `publish` writes, read back by the tools that a journal would use."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

import bibtexparser
import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import cuefuse
import studies
from cuefuse._cli.app import app
from cuefuse._registry.registry import Registry
from cuefuse._report.publishing.escaping import ESCAPES
from cuefuse.errors import InputError
from cuefuse.sections import Section
from cuefuse.weights import HubModel

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Glyph")]

LABELS = ["50%_a&b", "$x$ a#b{c}~^\\", "_hidden 真话"]
LANE = "é ложь"
# 他 and 她 are both "Ta" in Latin letters.
CELLS = ["[x]", "*", "a<b|c>d", "\\input{x}", "≥5", "αλήθεια", "他", "她", "😀", "a--b", "=1+1", "two\n\nlines\x00"]
GOOD = r"@article{same, author = {M{\"u}ller, J. and {Smith and Sons}}, title = {Peaks & 50% of \unknown{it}}}"


class Cited(LogisticRegression):
    """A third party's classifier, with all that may be wrong with citations and a section."""

    citations: ClassVar = [
        GOOD,
        GOOD.replace("same", "again"),
        "@software{SAME, title = {Another $work}, author = {李, 明}, crossref = {nowhere}}",
        "@misc{cuefuse, title = {Not cuefuse}}",
        "@misc{open, title = {Never closed",
        "Doe (2020)",
        7,
    ]

    def report_section(self, view):
        figure = Figure(figsize=(9, 3))
        axes = figure.subplots()
        axes.bar(LABELS, [1, 2, 3])
        axes.set_title("The plugin's own", size=20)
        letters = "".join(sorted(ESCAPES))
        words = pd.DataFrame({"word": [*CELLS, *map(" ".join, zip(*[iter(letters + "  ")] * 3, strict=False))]})
        wide = pd.DataFrame(np.full((2, 28), 1 / 3), columns=[f"column{number}" for number in range(28)])
        broken = Figure()
        broken.text(0, 0, r"$\nonsense$")
        return Section("../Own: *100%*", ["Awkward words.", words, wide, figure, broken])


def tool(*command, cwd=None):
    if not shutil.which(command[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"No {command[0]} on PATH; install TeX Live and Poppler."
        )
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", cwd=cwd, timeout=300)
    assert result.returncode == 0, result.stdout[-2000:]
    return result.stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def svg_text(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A synthetic, leaking study with awkward names: its evaluation, and the folder of its publication."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = studies.people(8, each=3, classes=3)
    for column in ("table", "other", "third"):
        studies.add_table(folder, rows, column, seed=len(column) + ord(column[0]))
    for row in rows:
        row["label"] = LABELS[studies.CLASSES.index(row["label"])]
    lanes = {
        LANE: studies.lane(classifier="cited"),
        "other": studies.lane("other", kind="table"),
        "third": studies.lane("third", kind="table", reference=True),
    }
    plugin = studies.plugin(classifiers={"cited": Cited})
    settings = {"title": "R&D_1 \\end{document}", "synthetic": True}
    settings["evaluation"] = {"folds": 2, "group": "id", "permutations": 2}
    evaluation = studies.engine(folder, rows, lanes, [plugin], **settings).evaluate()
    evaluation.write(folder / "out", publish=True)
    return evaluation, folder / "out/publication"


@pytest.fixture(scope="module")
def compiled(awkward, tmp_path_factory):
    """The text of the document, and the logs of LaTeX and BibTeX."""
    folder = shutil.copytree(awkward[1], tmp_path_factory.mktemp("latex") / "copy")
    latex = ("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main")
    for command in (latex, ("bibtex", "main"), latex, latex):
        tool(*command, cwd=folder)
    log = (folder / "main.log").read_text(errors="replace") + (folder / "main.blg").read_text()
    return tool("pdftotext", "-layout", "main.pdf", "-", cwd=folder), log


def test_the_document_compiles_with_nothing_missing_or_too_wide(compiled):
    assert not re.findall(r"Overfull.*|Missing character.*|.*undefined.*|.*multiply.*|.*too large.*", compiled[1])


def test_awkward_text_is_set_as_it_was_written(compiled):
    text = re.sub(" +", " ", compiled[0])
    for written in (
        "50%_a&b",
        "$x$ a#b{c}~^\\",
        "R&D_1 \\end{document}",
        "[x]",
        "a<b|c>d",
        "\\input{x}",
        "≥5",
        "a--b",
    ):
        assert written in text
    assert re.search(r"^ *\*$", text, re.MULTILINE)


def test_words_that_latex_cannot_set_stay_apart(awkward, compiled):
    key = pd.read_csv(awkward[1] / "tables/stand-ins.csv").set_index("word")["stand_in"]
    assert {"他", "她", "😀", "ложь", "αλήθεια", "真话"} <= set(key.index) and key.is_unique
    assert "lozh" in key["ложь"] and "U+5979" in compiled[0]


def test_every_table_and_figure_is_in_the_document_with_its_marks(awkward):
    folder = awkward[1]
    main = (folder / "main.tex").read_text()
    for path in folder.glob("*/*.tex"):
        assert f"\\input{{{path.parent.name}/{path.stem}}}" in main
        assert re.fullmatch(r"[a-z0-9-]+", path.stem) and "Synthetic data" in path.read_text()
    for path in folder.glob("figures/*.svg"):
        assert any(text.startswith("Synthetic data") for text in svg_text(path))
    assert all(pd.read_csv(path)["synthetic"].all() for path in folder.glob("tables/*.csv"))
    assert "Leaking split" in (folder / "tables/results.tex").read_text()
    assert "Leaking split" in tool("pdftotext", folder / "figures/roc.pdf", "-")
    assert "Leaking" not in (folder / "tables/cues.tex").read_text()


def test_the_charts_and_tables_of_the_report_are_published(awkward):
    figures = {path.stem for path in awkward[1].glob("figures/*.pdf")}
    assert figures >= {"roc", "calibration", "confusion", "risk", "rules", "combinations", "permutation", "measured"}
    assert figures >= {"cues2-other", "reliance2-other", "section1-own-100-1"}
    assert "section1-own-100-2" not in figures  # It cannot be drawn.
    tables = {path.stem for path in awkward[1].glob("tables/*.csv")}
    assert tables >= {"results", "splits", "comparisons", "rules", "permutation", "cues", "reliance", "subjects"}


def test_tables_have_full_precision_and_no_formulas(awkward):
    evaluation, folder = awkward
    results = pd.read_csv(folder / "tables/results.csv").set_index("lane")
    fused = evaluation.metrics["fused"]
    assert results.loc["fused", ["auc", "auc_low", "auc_high"]].tolist() == pytest.approx(
        [fused["auc"], *fused["intervals"]["auc"]], rel=1e-12
    )
    assert results.loc["third (reference)", "leaking"] and not results.loc["fused, split by subject", "leaking"]
    predicted = evaluation.predictions
    confusion = pd.read_csv(folder / "tables/confusion.csv").set_index("class")
    for (label, best), count in predicted.groupby(["label", "best"]).size().items():
        assert confusion.loc[label, f"predicted {best}"] == count
    assert "'=1+1" in (folder / "tables/section1-own-100-1.csv").read_text(encoding="utf-8")
    assert repr(1 / 3) in (folder / "tables/section1-own-100-2.csv").read_text()


def test_a_wide_table_loses_no_column(compiled):
    assert set(re.findall(r"column\d+", compiled[0])) == {f"column{number}" for number in range(28)}


def test_figures_have_a_journals_size_lettering_and_fonts(awkward):
    for path in awkward[1].glob("figures/*.pdf"):
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", path.read_bytes())[1])
        assert min(abs(points * 25.4 / 72 - width) for width in (85, 175)) < 1, path.name
        fonts = tool("pdffonts", path).splitlines()[2:]
        assert fonts and all(re.search(r"TrueType +\S+ +yes", font) for font in fonts)
        sizes = re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", path.with_suffix(".svg").read_text(encoding="utf-8"))
        assert sizes and all(7 <= float(size) <= 9 for size in sizes)


@pytest.mark.parametrize("name", ["confusion", "section1-own-100-1"])
def test_labels_in_figures_are_text(awkward, name):
    path = awkward[1] / f"figures/{name}.svg"
    assert set(LABELS) <= set(svg_text(path))
    printed = tool("pdftotext", path.with_suffix(".pdf"), "-")
    assert LABELS[0] in printed and LABELS[1] in printed and "ZhenHua" in printed


def test_bad_citations_are_left_out_and_clashing_ones_kept_apart(awkward, compiled):
    library = bibtexparser.parse_file(str(awkward[1] / "references.bib"))
    keys = [entry.key for entry in library.entries]
    cited = re.findall(r"\\cite{(.*?)}", (awkward[1] / "methods.tex").read_text())
    assert not library.failed_blocks and set(keys) == set(",".join(cited).split(","))
    assert keys[:4] == ["cuefuse", "same", "SAME-2", "cuefuse-2"] and "again" not in keys
    assert "ojala2010permutation" in keys and "lin1989concordance" not in keys
    assert "Smith and Sons. Peaks & 50% of" in re.sub(r"\s+", " ", compiled[0])
    assert "[2] J. Müller, Smith and Sons. Peaks & 50% of" in (awkward[1] / "methods.txt").read_text(encoding="utf-8")


def small(folder, **sections):
    rows = studies.people(6)
    studies.add_table(folder, rows, features=None)
    return studies.write_study(folder, rows, evaluation={"folds": 2}, **sections)


def test_two_runs_give_the_same_bytes_and_leave_the_users_files(tmp_path):
    study, out = small(tmp_path), tmp_path / "out"
    result = CliRunner().invoke(app, ["evaluate", str(study), "--out", str(out), "--jobs", "0", "--publish"])
    assert result.exit_code == 0, result.output
    folder = out / "publication"
    first = contents(folder)
    assert b"Synthetic" not in first[Path("tables/results.tex")] + first[Path("figures/roc.svg")]
    (folder / "main.tex").write_text("edited")
    (folder / "figures/mine.pdf").write_text("mine")
    own = {Path("main.yours.tex"): b"edited", Path("figures/mine.pdf"): b"mine"}

    evaluation = cuefuse.Engine.from_config(study, jobs=0).evaluate()
    evaluation.write(out, publish=True)
    assert contents(folder) == first | own


def test_a_later_evaluation_renews_the_publication_unasked(tmp_path):
    study, out = small(tmp_path), tmp_path / "out"
    evaluation = cuefuse.Engine.from_config(study, jobs=0).evaluate()
    evaluation.write(out)
    assert not (out / "publication").exists()
    evaluation.write(out, publish=True)
    first = contents(out / "publication")
    cuefuse.Engine.from_config(small(tmp_path, seed=7), jobs=0).evaluate().write(out)
    assert contents(out / "publication").keys() == first.keys()
    assert "(seed 7)" in (out / "publication/methods.txt").read_text(encoding="utf-8")


def test_an_input_is_not_overwritten(tmp_path):
    rows = studies.people(6)
    studies.add_table(tmp_path, rows)
    for row in rows:
        row["table"] = str(tmp_path / row["table"])
    manifest = studies.write_csv(tmp_path / "publication/tables/results.csv", rows)
    config = {"manifest": str(manifest), "modalities": {"table": studies.lane()}, "evaluation": {"folds": 2}}
    evaluation = cuefuse.Engine.from_config(config, jobs=0).evaluate()
    before = contents(tmp_path)
    with pytest.raises(InputError, match="inputs"):
        evaluation.write(tmp_path, publish=True)
    assert contents(tmp_path) == before


def test_a_rating_from_a_pretrained_model_is_described_and_cited(tmp_path, monkeypatch):
    revision = "0123456789" * 4

    class Encoder:
        reads = cuefuse.Text
        weights = (HubModel("lab/Encoder-small", revision),)
        citations: ClassVar = {"*/encoder-*": "@misc{used, title = {Used}}", "*/other": "@misc{unused, title = {Un}}"}

        def extract(self, signal):
            return cuefuse.Features({"letters": len(signal.text)})

    monkeypatch.setattr("cuefuse.weights.locate_model", lambda model: tmp_path)
    rows = [row | {"label": number % 7 + 1} for number, row in enumerate(studies.people(14))]
    for number, row in enumerate(rows):
        row["text"] = f"{number}.txt"
        (tmp_path / row["text"]).write_text(f"w{number} " + "so " * row["label"])
    lanes, plugin = {"text": studies.lane("text", features="encoder")}, studies.plugin(features={"encoder": Encoder})
    engine = studies.engine(tmp_path, rows, lanes, [plugin], labels={"bins": 2}, evaluation={"folds": 2})
    evaluation = engine.evaluate()
    evaluation.write(tmp_path, publish=True)
    folder = tmp_path / "publication"
    methods, references = ((folder / name).read_text(encoding="utf-8") for name in ("methods.txt", "references.bib"))
    assert f"lab/Encoder-small (revision {revision[:12]}) [3]" in methods and "The label was a rating" in methods
    assert f"Revision {revision}" in references and "lin1989concordance" in references
    assert "{used," in references and "unused" not in references
    ratings = pd.read_csv(folder / "tables/ratings.csv").set_index("lane")
    errors = (evaluation.predictions["rating"] - evaluation.predictions["true_rating"]).abs()
    assert ratings.loc["fused", "mae"] == pytest.approx(errors.mean()) and "always the mean" in ratings.index
    assert pd.read_csv(folder / "tables/subjects.csv")["labels"].str.fullmatch(r"(\d to \d \(\d+\)(, )?)+").all()
    assert "Predicted rating" in svg_text(folder / "figures/ratings.svg")


def test_every_built_in_citation_is_bibtex_with_a_key_of_its_own():
    texts = set()
    for kind in ("reader", "extractor", "classifier", "fuser"):
        for component in Registry().all(kind):
            declared = getattr(component.load(), "citations", ())
            texts |= (
                {declared}
                if isinstance(declared, str)
                else set(declared.values() if isinstance(declared, dict) else declared)
            )
    library = bibtexparser.parse_string("\n".join(texts))
    assert not library.failed_blocks and len(library.entries) == len(texts) > 20


def test_citation_cff_names_this_release(awkward):
    cited = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8"))
    assert cited["cff-version"] == "1.2.0" and cited["version"] == cuefuse.__version__
    own = f"[1] {cited['authors'][0]['name']}. {cited['title']}. Version {cited['version']}."
    assert own in (awkward[1] / "methods.txt").read_text(encoding="utf-8")
