"""The manual's examples run, on the study that `cuefuse demo` makes, and its commands and links exist."""

import os
import re
import shlex
import shutil
import sys
import tomllib
from itertools import takewhile
from pathlib import Path
from types import ModuleType

import av
import nbformat
import numpy as np
import pytest
import typer
from nbclient import NotebookClient

import cuefuse
import studies
from cuefuse._cli.app import app
from cuefuse._demo import make_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SHELL_OPERATORS = ("|", ">", "&", "&&")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def having(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=name_of)


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def command_lines(page):
    """The arguments of each call of cuefuse in the page's shell blocks."""
    text = "".join(blocks(page, "(?:bash|sh|console)")).replace("\\\n", " ")
    calls = re.findall(r"(?m)(?:^|\$ |&& |/bin/)cuefuse +(.*)", text)
    words = [shlex.split(call, comments=True) for call in calls]
    return [list(takewhile(lambda word: word not in SHELL_OPERATORS, line)) for line in words]


def unknown_words(arguments):
    """The commands and options among `arguments` that cuefuse does not have."""
    command = typer.main.get_command(app)
    while arguments and hasattr(command, "commands") and not arguments[0].startswith("-"):
        if arguments[0] not in command.commands:
            return arguments[:1]
        command, arguments = command.commands[arguments[0]], arguments[1:]
    options = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    return [word for word in arguments if word.startswith("--") and word.partition("=")[0] not in options]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder of the demo's study. test_install.py evaluates it."""
    return make_study(tmp_path_factory.mktemp("docs") / "cuefuse-demo").parent


@pytest.fixture
def beside_demo(demo, tmp_path, monkeypatch):
    """Works beside a copy of the demo, with a cache that all the pages share."""
    shutil.copytree(demo, tmp_path / demo.name)
    monkeypatch.setenv("CUEFUSE_CACHE", str(demo.with_name("cache")))
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@having("python")
def test_python_examples_run(page, beside_demo, monkeypatch):
    """A page's blocks run in order, as one script would."""
    monkeypatch.setitem(sys.modules, "example", script := ModuleType("example"))
    for number, block in enumerate(blocks(page, "python"), start=1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), vars(script))


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel(beside_demo, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "examples/first-study.ipynb", as_version=4)
    NotebookClient(notebook).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "Made a synthetic study" in outputs[0].text  # A shell command that fails raises nothing.
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert sum("<table" in output.get("data", {}).get("text/html", "") for output in outputs) >= 6
    assert cuefuse.Engine.load(tmp_path / "model.cuefuse").lanes == ("voice", "words", "gestures")
    assert (tmp_path / "results/report.html").is_file() and (tmp_path / "why.html").is_file()


def write_clip(path, pitch, seed):
    """A second of blank picture, with a synthetic voice."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        picture = container.add_stream("libx264", 5, width=64, height=48)
        sound = container.add_stream("aac", 8000, layout="mono")
        for _ in range(5):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 128, np.uint8), "rgb24")))
        samples = av.AudioFrame.from_ndarray(studies.tone(1, pitch, seed).astype(np.float32)[None], "fltp", "mono")
        samples.sample_rate = 8000
        container.mux([*sound.encode(samples), *sound.encode(None), *picture.encode(None)])


@pytest.mark.slow
def test_the_first_hour_leads_from_videos_to_a_report_a_model_and_an_explanation(cli, tmp_path, monkeypatch):
    """The page's own commands, but with no pretrained network and no worker."""
    monkeypatch.chdir(tmp_path)
    for number in range(12):
        label, pitch = (("happy", 300), ("sad", 150))[number % 2]
        write_clip(Path(f"videos/a{number // 2}/{label}_1.mp4"), pitch + 3 * number, seed=number)
    write_clip(Path("new.mp4"), 160, seed=12)
    quick = {"init": ["--no-pretrained"]} | {name: ["--jobs", 0] for name in ("preview", "evaluate", "train")}
    printed = {}
    for command, *arguments in command_lines(ROOT / "docs/first-hour.md"):
        done = cli(command, *arguments, *quick.get(command, ()))
        assert done.status == 0, done.err
        printed[command] = done.out
    assert list(printed) == ["init", "check", "preview", "evaluate", "train", "predict", "explain"]
    assert "Labels: happy (6), sad (6)" in printed["init"]
    assert cuefuse.Engine.load("model.cuefuse").predict({"video": "new.mp4"}).best == "sad"
    assert all(Path(name).is_file() for name in ("preview.html", "results/report.html", "why.html"))


def test_shell_examples_name_real_commands_and_options():
    calls = [(name_of(page), arguments) for page in PAGES for arguments in command_lines(page)]
    assert len(calls) > 20
    assert not [(page, unknown) for page, arguments in calls if (unknown := unknown_words(arguments))]


@pytest.mark.parametrize(("line", "unknown"), [("models get", "get"), ("train a --out=b --frames", "--frames")])
def test_a_wrong_command_or_option_is_noticed(line, unknown):
    assert unknown_words(line.split()) == [unknown]


@pytest.mark.slow
def test_the_reference_describes_every_option_key_and_argument():
    generate = studies.module_from(ROOT / "docs/generate.py")
    entries = [*generate.components(), *generate.config(), *generate.commands()]
    definitions = [entry.partition("\n: ") for entry in entries if entry.startswith("**")]
    assert not [term for term, _, description in definitions if not description]
    terms = {term for term, _, _ in definitions}
    assert terms >= {"**max_gap** `float >=0 = 0.25`", "**input** (text; required)", "**`--timeline`**"}
    assert "**min_accuracy** (number > 0 and < 1; default `0.75`)" in terms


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
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert not broken
