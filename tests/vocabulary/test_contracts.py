"""mypy holds every shipped component to the contracts, and inheriting from one changes nothing."""

import inspect
import json
import pickle
import subprocess
import sys
import textwrap
import types
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import cuefuse
import studies
from cuefuse import contracts
from cuefuse._registry.abilities import Abilities
from cuefuse._registry.registry import Registry
from cuefuse.testing import check_plugin

ROOT = Path(__file__).parents[2]
PROTOCOLS = {
    name: value for name, value in vars(contracts).items() if isinstance(value, type) and Protocol in value.__bases__
}
ANY_COMPONENT = [
    "Heavy",
    "ChecksLibraries",
    "HasWeights",
    "SparesWeights",
    "StatesDownloads",
    "HasCost",
    "SupportsPreload",
    "HasFormerDefaults",
    "HasCitations",
    "SupportsExamples",
]
# For each role, the protocol that it must follow, if any, and those that it follows if it has one of their members.
ROLES = {
    "reader": (
        "Reader[{gives}]",
        [
            *ANY_COMPONENT,
            "HasSuffixes",
            "SupportsDuration",
            "SupportsPeek",
            "SupportsTake[{gives}]",
            "KeepsLimits",
            "HasNameTail",
            "HasSideFiles",
        ],
    ),
    "converter": (
        "Converter[{reads}, {gives}]",
        [*ANY_COMPONENT, "SupportsWhole[{reads}, {gives}]", "SupportsRevise[{gives}]"],
    ),
    "whole converter": ("WholeConverter[{reads}, {gives}]", ANY_COMPONENT),
    "multi converter": ("MultiConverter[{reads}, {gives}]", ANY_COMPONENT),
    "multi session converter": (
        "MultiSessionConverter[{reads}, {gives}]",
        [*ANY_COMPONENT, "SupportsNeeds", "OutlivesSignals"],
    ),
    "extractor": (
        "Extractor[{reads}]",
        [
            *ANY_COMPONENT,
            "SupportsBatches[{reads}]",
            "Quick",
            "Verbatim",
            "HasNamedColumns",
            "HasRate",
            "DescribesFeatures",
            "DrawsSignal[{draws}]",
            "SupportsReportSection[LaneView]",
        ],
    ),
    "classifier": (
        "Classifier[{X}]",
        [
            *ANY_COMPONENT,
            "TakesFeatures",
            "Absolute",
            "SkipsGaps",
            "SupportsDetails[{X}]",
            "SupportsUntrainedDetails",
            "HasCoefficients",
            "SupportsDelegate",
            "SupportsState",
            "DrawsSignal[{draws}]",
            "SupportsReportSection[LaneView]",
        ],
    ),
    "fuser": (
        "Fuser",
        [*ANY_COMPONENT, "SupportsFit", "PerPattern", "SupportsState", "SupportsReportSection[dict[str, LaneView]]"],
    ),
    "signal": (
        None,
        [
            "SupportsCut",
            "SupportsJoin",
            "Cacheable",
            "SupportsSelect",
            "SupportsChunks",
            "SupportsDraw",
            "HasExtent",
            "HasDuration",
            "Distinctive",
        ],
    ),
}
# `Converter` holds a session to `Session`. Only mypy knows the session's class, and so whether it has `finish`.
FINISH = """\
def _{number}(it: {converter}) -> contracts.SupportsFinish[{gives}] | None:
    session = it.session()
    return session if hasattr(session, "finish") else None
"""
HEADER = """\
from collections.abc import Sequence
from pathlib import Path
from typing import Self
import numpy as np
from cuefuse import Features, NoSignal, Table, Text, Turns, Waveform, contracts
from cuefuse.sections import LaneView
"""


def members(protocol):
    """The public attributes and methods that a protocol asks for."""
    names = [*vars(protocol), *inspect.get_annotations(protocol)]
    return [name for name in names if not name.startswith("_")]


def mypy_errors(lines, folder):
    """What mypy says of each line that it rejects, under the project's settings and with its cache."""
    program = folder / "assignments.py"
    program.write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--output", "json", program]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    errors = defaultdict(list)
    for report in map(json.loads, filter(None, done.stdout.splitlines())):
        if report["file"].endswith(program.name) and report["severity"] == "error":
            errors[report["line"] - 1].append(f"{report['message']} [{report['code']}]\n{report['hint'] or ''}")
    return errors


def role_of(kind, abilities):
    if kind != "reader" or not abilities.reads:
        return kind
    if abilities.also_reads:
        return "multi converter" if abilities.converts_whole else "multi session converter"
    return "whole converter" if abilities.converts_whole else "converter"


def shipped_classes(monkeypatch):
    """Each built-in and example component and signal: its role, its class and the classes that it names."""
    examples = []
    for package in sorted(ROOT.glob("examples/plugins/*/src/*/__init__.py")):
        monkeypatch.syspath_prepend(package.parents[1])
        examples.append(import_module(package.parent.name))
    registry = Registry(examples)
    assert len(examples) == len(list(ROOT.glob("examples/plugins/*/pyproject.toml")))
    assert not registry.broken
    built_in = {package.parent.name for package in ROOT.glob("plugins/*/__init__.py")}
    assert built_in <= {component.plugin for component in registry.components}

    signals = {}
    for component in registry.components:
        if component.kind != "modality":
            cls = component.load()
            abilities = Abilities.of(cls)
            named = {"reads": [abilities.reads, *abilities.also_reads], "gives": [abilities.gives]}
            named["draws"] = [abilities.draws]
            named = {name: classes for name, classes in named.items() if classes[0]}
            signals |= dict.fromkeys(chain(*named.values()))
            yield role_of(component.kind, abilities), cls, named
    for signal in signals:
        yield "signal", signal, {}


def has_any_member(cls, protocol):
    names = set(dir(cls))
    if protocol is not contracts.HasWeights:  # An option of that name is something else.
        with suppress(TypeError):  # It has a required argument.
            names |= set(vars(cls()))
    return not names.isdisjoint(members(protocol))


def dotted(cls):
    return f"{cls.__module__}.{cls.__qualname__}"


def test_each_protocol_has_a_role_and_a_docstring():
    listed = {name.partition("[")[0] for kind, abilities in ROLES.values() for name in [kind, *abilities] if name}
    assert listed | {"Session", "MultiSession", "SupportsFinish", "SupportsResume"} == set(PROTOCOLS)
    assert all(protocol.__doc__ and members(protocol) for protocol in PROTOCOLS.values())


@pytest.mark.slow
def test_every_shipped_component_and_each_of_its_abilities_type_checks(monkeypatch, tmp_path):
    lines = HEADER.splitlines()
    for role, cls, named in shipped_classes(monkeypatch):
        lines += [f"import {each.__module__}" for each in chain([cls], *named.values())]
        arguments = {name: ", ".join(map(dotted, classes)) for name, classes in named.items()}
        arguments["X"] = "list[Features]" if getattr(cls, "takes_features", False) else "np.ndarray"
        kind, abilities = ROLES[role]
        if hasattr(cls, "needs"):  # What its session takes depends on its options, which no type can say.
            kind = None
        followed = [name for name in abilities if has_any_member(cls, PROTOCOLS[name.partition("[")[0]])]
        for protocol in filter(None, [kind, *followed]):
            lines.append(f"def _{len(lines)}(it: {dotted(cls)}) -> contracts.{protocol.format(**arguments)}: return it")
        if role in ("converter", "multi session converter"):
            lines += FINISH.format(number=len(lines), converter=dotted(cls), **arguments).splitlines()

    errors = mypy_errors(lines, tmp_path)
    assert not errors, "\n".join(f"{lines[number]}\n{''.join(said)}" for number, said in errors.items())


READ = "gives = Text; def read(self, path: Path) -> Text"
EXTRACT = "reads = Text; def extract(self, signal: Text) -> Features"
CONVERT = "reads = Waveform; gives = Text; def session(self) -> contracts.Session[Waveform, Text]"
WHOLE = "reads = Waveform; gives = Text; def convert(self, sound: Waveform) -> Text"
MULTI = "reads = Waveform, Turns; gives = Text; def convert(self, sound: Waveform, turns: Turns) -> Text"
PREDICT = "def predict_proba(self, X: np.ndarray) -> np.ndarray"
FIT = "def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self"
BATCH = "batch_size = 8; def extract_batch(self, signals: Sequence[Text]) -> list[Features | NoSignal]"
# A protocol, the members of a class that follows it, and a slip: some of that text, and what replaces it.
SLIPS = [
    ("Reader[Text]", READ, "path: Path", "path: str"),
    ("Reader[Text]", READ, "-> Text", "-> Table"),
    ("Reader[Text]", READ, "gives = Text", "gives = Table"),
    ("Converter[Waveform, Text]", CONVERT, "session(self)", "session(self, rate: int)"),
    ("Converter[Waveform, Text]", CONVERT, "[Waveform, Text]", "[Text, Text]"),
    ("WholeConverter[Waveform, Text]", WHOLE, "-> Text", "-> str"),
    ("MultiConverter[Waveform, Turns, Text]", MULTI, ", turns: Turns", ""),
    ("MultiConverter[Waveform, Turns, Text]", MULTI, "turns: Turns", "turns: Text"),
    ("MultiSession[Waveform, Turns, Text]", "def push(self, a: Waveform, b: Turns) -> Text", ", b: Turns", ""),
    ("Session[Waveform, Text]", "def push(self, chunk: Waveform) -> Text | None", "-> Text", "-> str"),
    ("Extractor[Text]", EXTRACT, "-> Features", "-> dict[str, float]"),
    ("Extractor[Text]", EXTRACT, "signal: Text", "signal: Waveform"),
    ("Extractor[Text]", EXTRACT, "reads = Text", "reads = Waveform"),
    ("Extractor[Text]", EXTRACT, "def extract", "def extrct"),
    ("Classifier[np.ndarray]", f"{FIT}; {PREDICT}", ", y: np.ndarray, groups: np.ndarray", ""),
    ("Classifier[np.ndarray]", f"{FIT}; {PREDICT}", "y: np.ndarray", "y: list[str]"),
    ("Classifier[np.ndarray]", f"{FIT}; {PREDICT}", "-> np.ndarray", "-> list[float]"),
    ("Fuser", PREDICT, "X: np.ndarray", "X: np.ndarray, y: np.ndarray"),
    ("Fuser", PREDICT, "-> np.ndarray", "-> None"),
    ("SupportsBatches[Text]", BATCH, "Sequence[Text]", "Text"),
    ("SupportsBatches[Text]", BATCH, "= 8", "= '8'"),
    ("HasSuffixes", "suffixes = ('.a', '.b')", "'.b'", "2"),
    ("SupportsCut", "times: np.ndarray; def cut(self, start: float, stop: float) -> Self", ", stop: float", ""),
]


@pytest.mark.slow
def test_mypy_accepts_right_signatures_and_rejects_wrong_ones_with_or_without_inheritance(tmp_path):
    lines = HEADER.splitlines()
    classes = []
    for protocol, right, text, slip in SLIPS:
        for base in ("object", f"contracts.{protocol}"):
            for body in (right, right.replace(text, slip)):
                first = len(lines)
                lines.append(f"class C{first}({base}):")
                for member in body.split("; "):
                    lines.append(f"    {member}: raise ValueError" if member.startswith("def ") else f"    {member}")
                lines.append(f"c{first}: contracts.{protocol} = C{first}()")
                classes.append((range(first, len(lines)), body == right))

    errors = mypy_errors(lines, tmp_path)
    for numbers, is_right in classes:
        said = [message for number in numbers for message in errors.get(number, [])]
        assert bool(said) != is_right, "\n".join([*(lines[number] for number in numbers), *said])


@pytest.mark.slow
def test_mypy_lets_turns_be_made_of_lists(tmp_path):
    lines = [
        *HEADER.splitlines(),
        'starts: np.ndarray = Turns([0.0], np.ones(1), ["Ann"]).starts',
        "Turns([0.0], [1.0])",
    ]
    assert list(mypy_errors(lines, tmp_path)) == [len(lines) - 1]


def test_importing_the_contracts_imports_no_numerical_library():
    code = "import sys, cuefuse.contracts; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"numpy", "pandas", "pydantic", "sklearn"}.isdisjoint(done.stdout.split())


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_inheriting_gives_no_member_and_no_option(protocol):
    heir = types.new_class("Heir", (protocol,))
    assert not inspect.signature(heir).parameters
    assert not [name for name in members(protocol) if hasattr(heir, name) or hasattr(heir(), name)]
    assert Abilities.of(heir) == Abilities.of(object)


class WithGain:
    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain
        self.rate = 8000  # A property of `HasRate`.


class Lies(contracts.Extractor[cuefuse.Text], contracts.HasRate, WithGain):
    reads = cuefuse.Text

    def extract(self, signal):
        return cuefuse.Features({"lies": self.gain * signal.text.count("lie")})


class Bayes(contracts.Classifier[np.ndarray], GaussianNB):
    pass


HEIRS = studies.plugin(features={"lies": Lies}, classifiers={"bayes": Bayes})


@pytest.mark.slow
def test_heirs_keep_the_options_and_methods_of_their_other_bases(tmp_path):
    rows = studies.add_texts(tmp_path, studies.people())

    def engine(**options):
        lane = {"input": "text", "features": {"name": "lies", **options}, "classifier": "bayes"}
        return studies.engine(tmp_path, rows, {"text": lane}, plugins=[HEIRS])

    with pytest.raises(cuefuse.InputError, match="no option 'gian'"):
        engine(gian=2)
    engine(gain=2).fit().save(tmp_path / "model")
    loaded = cuefuse.Engine.load(tmp_path / "model", plugins=[HEIRS])
    assert loaded.predict({"text": cuefuse.Text("we lie then lie")}).best == "lie"
    assert pickle.loads(pickle.dumps(Lies(gain=3))).extract(cuefuse.Text("lie")).summary == {"lies": 3}


def test_an_heir_that_lacks_its_method_is_refused_as_any_class_is(tmp_path):
    class Empty(contracts.Extractor[cuefuse.Text]):
        reads = cuefuse.Text

    rows = studies.add_texts(tmp_path, studies.people())
    lanes = {"text": {"input": "text", "features": "empty", "classifier": "logistic"}}
    with pytest.raises(cuefuse.PluginError, match="has no `extract`"):
        studies.engine(tmp_path, rows, lanes, plugins=[studies.plugin(features={"empty": Empty})]).fit()


@pytest.mark.slow
def test_an_heir_in_a_plugin_file_passes_the_checks_and_is_cached(tmp_path):
    source = f"""
        import cuefuse
        from cuefuse.contracts import Extractor

        class Lies(Extractor[cuefuse.Text]):
            reads = cuefuse.Text

            def extract(self, signal):
                with open({str(tmp_path / "calls")!r}, "a") as calls:
                    calls.write(".")
                return cuefuse.Features({{"lies": signal.text.count("lie")}})

        @cuefuse.hookimpl
        def cuefuse_features():
            return {{"lies": Lies}}
    """
    plugin = tmp_path / "heir.py"
    plugin.write_text(textwrap.dedent(source))
    rows = studies.add_texts(tmp_path, studies.people())
    lanes = {"text": {"input": "text", "features": "lies", "classifier": "logistic"}}
    for _ in range(2):
        studies.engine(tmp_path, rows, lanes, plugins=[plugin]).fit()
    assert len((tmp_path / "calls").read_text()) == len(rows)
    check_plugin(plugin)
