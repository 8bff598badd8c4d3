"""The docs' examples run, on the study that `cuefuse demo` makes."""

import re
import shutil
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import pytest

import cuefuse
import studies

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/recipes/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def having(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder in which the demo ran, with its cache, and what it printed."""
    folder = tmp_path_factory.mktemp("docs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUEFUSE_CACHE", str(folder / "cache"))
        return folder, studies.python("import cuefuse.__main__", "demo", "--jobs", 0, cwd=folder)


@pytest.mark.slow
def test_the_demo_says_that_it_is_synthetic_and_names_its_report(demo):
    folder, printed = demo
    assert "SYNTHETIC" in printed
    assert (folder / printed.splitlines()[-1].removeprefix("Report: ")).is_file()
    assert float(re.search(r"^fused +96 +\S+ +(\S+)", printed, re.M)[1]) > 0.8


@pytest.mark.slow
@having("python")
def test_python_examples_run(page, demo, tmp_path, monkeypatch):
    """A page's blocks run in order, as one script would."""
    shutil.copytree(demo[0] / "cuefuse-demo", tmp_path / "cuefuse-demo")
    monkeypatch.setenv("CUEFUSE_CACHE", str(demo[0] / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", script := ModuleType("example"))
    for number, block in enumerate(blocks(page, "python"), start=1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), vars(script))


@having("toml")
def test_toml_examples_are_valid_configs_or_parts_of_one(page):
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        if "project" in settings:
            assert settings["project"]["entry-points"]["cuefuse"]
        else:
            assert cuefuse.Engine.from_config({"modalities": {"table": studies.lane()}} | settings).lanes


@pytest.mark.slow
def test_the_trial_example_extracts_from_the_reference_data(data, tmp_path):
    trial = data / "real-life-trial"
    rows = [row for row in studies.read_csv(trial / "manifest.csv") if row["id"][-3:] in ("002", "051")]
    columns = ("audio", "transcript", "face", "gestures", "turns")
    rows = [row | {name: row[name] and trial / row[name] for name in columns} for row in rows]
    manifest = studies.write_csv(tmp_path / "manifest.csv", rows)
    engine = cuefuse.Engine.from_config(ROOT / "examples/real-life-trial/study.toml", manifest=manifest, jobs=0)
    extraction = engine.extract()
    assert [entry["id"] for entry in extraction.absent["speech"]] == ["trial_lie_051"]
    for lane in ("speech", "words", "face", "gestures"):
        assert extraction.summary(lane).loc["trial_lie_002"].notna().all()
    assert extraction.summary("gestures").shape == (4, 39)
    assert all(name.startswith("AU") for name in extraction.summary("face"))


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/**/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
