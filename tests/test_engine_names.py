"""The engine names no built-in plugin or component, so that anyone's is treated as ours are.

Not looked at: docstrings, and the demo's `study.toml` and the scaffold's templates, which are what a user would write.
"""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ENGINE = ROOT / "engine" / "cuefuse"
PACKAGES = [path.parent.name for path in ROOT.glob("plugins/*/__init__.py")]

# Names that are also the engine's own words, as keys of its dicts and headings of its tables. They count only where
# they are written as a choice of component, and in the parts that choose components.
OWN_WORDS = {"array", "audio", "best", "body", "columns", "max", "mean", "median", "sheet", "table", "text", "video"}
OWN_WORDS |= {"scores", "speech", "words"}
CHOOSERS = ("_init/", "_preview/", "_registry/presets.py", "_cli/drafting.py", "_cli/previewing.py")

EXCEPTIONS = {
    "hooks.py": ({"logistic", "stack"}, "The two documented defaults, looked up like any name in a config."),
    "_init/kinds.py": (
        {"array", "audio", "table", "text", "video"},
        "The manifest's columns for our own signals.",
    ),
    "_init/marks.py": (
        {"table", "video"},
        "Those columns. Its pattern of marks has formats such as bvh, reader or not.",
    ),
    "_init/annotations/sheets.py": ({"audio", "video"}, "Headings under which people name their files."),
    "_init/listed.py": ({"text"}, "The manifest's column for words."),
    "_preview/lone_file.py": ({"audio", "video"}, "The input's name."),
    "_report/publishing/charts.py": ({"face"}, "matplotlib's word for an edge in the colour of its fill."),
    "_demo/__init__.py": ({"gestures"}, "A column of the demo's manifest."),
}


@pytest.fixture(scope="module")
def components():
    modules = map(import_module, PACKAGES)
    hooks = [hook for module in modules for name, hook in vars(module).items() if name.startswith("cuefuse_")]
    return {name for hook in hooks for name in hook()}


def named(source, components, own_words=()):
    """The components that a string is, or that it gives as a choice, as in `kind = "gait"`."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    found = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            found |= {node.value} - set(own_words)
            found |= set(re.findall(r"""(?:name|kind|features|classifier|rule)"? ?[=:] ?\[?["']([\w-]+)""", node.value))
            found |= set(re.findall(r"(?:--kind|default:) ([\w-]+)", node.value))
            found |= set(re.findall(r"\w+(?:-\w+)+", node.value))
    return found & components


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('if kind in ("gait", "other"): pass', "gait"),
        ("""fail(f'{x}: write features = [{{name = "columns"}}]')""", "columns"),
        ('fail("It trains tcn-lstm.")', "tcn-lstm"),
        ('Option(help="The modality. [default: blob]")', "blob"),
    ],
)
def test_a_name_is_found_in_code_and_in_messages(components, source, name):
    assert named(source, components, OWN_WORDS) == {name}


def test_no_file_of_the_engine_names_a_built_in_package():
    files = [path for path in ENGINE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert PACKAGES and files
    assert [(path, name) for path in files for name in PACKAGES if name.encode() in path.read_bytes()] == []


@pytest.mark.slow
def test_no_string_of_the_engine_names_a_built_in_component(components):
    found = {}
    for path in ENGINE.rglob("*.py"):
        file = path.relative_to(ENGINE).as_posix()
        allowed, _ = EXCEPTIONS.get(file, (set(), ""))
        own_words = () if file.startswith(CHOOSERS) else OWN_WORDS
        if names := named(path.read_text(encoding="utf-8"), components, own_words) - allowed:
            found[file] = names
    assert found == {}
