"""Every built-in keeps its contract, and every rule catches a component that does not."""

import os
import random
import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cuefuse import Features, InputError, Modality, NoSignal, Table, Text, Turns, Waveform
from cuefuse.testing import Example, check_plugin, parametrize_with_checks
from cuefuse.testing._suite import Suite
from studies import plugin

# The contract does not depend on how long a learner trains, nor on the size of a pretrained model.
BRIEF = {name: [Example(options={"epochs": 1})] for name in ("tcn-lstm", "gait-net")}
BRIEF |= {name: [Example(options={"n_estimators": 5})] for name in ("forest", "adaboost", "boosting")}
BRIEF |= {"mlp": [Example(options={"max_iter": 20})]}
SMALL_MODELS = {
    "text-embedding": "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "speech-embedding": "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}
BRIEF |= {name: [Example(options={"model": model})] for name, model in SMALL_MODELS.items()}


@pytest.mark.slow
@parametrize_with_checks("cuefuse", examples=BRIEF)
def test_built_ins(check):
    outcome = check.run()
    assert outcome.status == "passed", outcome


@dataclass
class Pulse:
    values: np.ndarray
    times: np.ndarray

    def cut(self, start, stop):
        kept = (start <= self.times) & (self.times < stop)
        return replace(self, values=self.values[kept], times=self.times[kept])

    @classmethod
    def join(cls, parts):
        return cls(np.concatenate([p.values for p in parts]), np.concatenate([p.times for p in parts]))


class Restarting(Pulse):
    def cut(self, start, stop):
        part = super().cut(start, stop)
        return replace(part, times=part.times - start)


@dataclass
class Doubling(Pulse):
    def __post_init__(self):
        self.values = 2 * self.values


class Reader:
    gives, suffixes = Pulse, (".pulse",)

    def read(self, path):
        values = np.array(path.read_text().split(), float)
        return self.gives(values, np.arange(len(values)) / 2)

    @classmethod
    def examples(cls, folder):
        for number in range(2):
            np.savetxt(path := folder / f"{number}.pulse", np.random.default_rng(number).random(30))
            yield path


class Converter:
    reads, gives, total = Pulse, Pulse, 0

    def session(self):
        return type(self)()

    def push(self, chunk):
        sums = self.total + chunk.values.cumsum()
        self.total += chunk.values.sum()
        return self.gives(sums, chunk.times)


class Extractor:
    reads = Pulse

    def extract(self, signal):
        if not len(signal.values):
            raise NoSignal("no beats")
        return Features(self.measure(signal.values))

    def measure(self, values):
        return {"top": values.max()}


class Batching(Extractor):
    batch_size = 3

    def extract_batch(self, signals):
        return [Features(self.measure(s.values)) if len(s.values) else NoSignal("empty") for s in signals]


class Classifier:
    def fit(self, X, y):
        self.means = np.array([np.nanmean(X[y == k], axis=0) for k in np.unique(y)])

    def scores(self, X):
        return np.exp(-np.nansum(np.abs(X[:, None] - self.means), axis=2)) + 1e-9

    def predict_proba(self, X):
        scores = self.scores(X)
        return scores / scores.sum(axis=1, keepdims=True)

    def get_state(self):
        return self.means

    def set_state(self, state):
        self.means = state


class Fuser:
    def predict_proba(self, P):
        return np.nanmean(P, axis=1)


def bad(base, **members):
    return type("Bad", (base,), members)


def fail(error):
    raise error


def top(effect):
    """An extractor that also does something else."""
    return bad(Extractor, measure=lambda self, values: (effect(values), {"top": values.max()})[1])


def reading(otherwise):
    def read(self, path):
        try:
            return Reader.read(self, path) if path.stat().st_size else otherwise()
        except ValueError:
            return otherwise()

    return bad(Reader, read=read)


def scoring(change):
    return bad(Classifier, scores=lambda self, X: change(self, Classifier.scores(self, X)))


def counting(self, values):
    self.calls = getattr(self, "calls", 0) + 1
    return {"calls": self.calls}


def padding(self, signals):
    longest = max(len(signal.values) for signal in signals)
    padded = [Pulse(np.pad(s.values, (0, longest - len(s.values))), s.times) if len(s.values) else s for s in signals]
    return Batching.extract_batch(self, padded)


def batching(change):
    return bad(Batching, extract_batch=lambda self, signals: change(Batching.extract_batch(self, signals)))


def guessing(self, P):
    return np.where(np.isnan(P[:, 0]), np.random.default_rng().dirichlet(np.ones(P.shape[2])), P[:, 0])


def locking(self, X, y):
    Classifier.fit(self, X, y)
    self.lock = threading.Lock()


# The name of each is the rule that it breaks, and then any word.
FAULTS = {
    "readers": {
        "definition dot": (bad(Reader, suffixes=("pulse",)), "its dot"),
        "loading": (bad(Reader, suffixes=None), "not iterable"),
        "definition examples": (bad(Reader, examples=classmethod(lambda cls: [])), "calling examples"),
        "output": (bad(Reader, read=lambda self, path: [1]), "gave a list"),
        "input_unchanged": (bad(Reader, read=lambda s, p: p.with_name("x").touch() or Reader.read(s, p)), "beside"),
        "absent_input": (reading(lambda: None), "an empty file"),
        "damaged_files stop": (reading(lambda: fail(InputError("no"))), "noise, which would stop"),
        "damaged_files zeros": (reading(lambda: Pulse(np.zeros(2), np.arange(2))), "makes up"),
        "duration": (bad(Reader, duration=lambda self, path: 1), "lasts 1 s"),
        "cutting": (bad(Reader, gives=Restarting), "leave times"),
        "chunking": (bad(Converter, push=lambda self, c: Pulse(c.values.cumsum(), c.times)), "chunks"),
        "sessions": (bad(Converter, session=lambda self: self), "affect each other"),
        "caching": (bad(Converter, gives=Doubling), "from the cache"),
    },
    "features": {
        "loading": ("no_such_module:Thing", "No module named"),
        "definition": (bad(Extractor, reads="Pulse"), "needs `reads`"),
        "output": (bad(Extractor, extract=lambda self, signal: {}), "must return cuefuse.Features"),
        "determinism": (bad(Extractor, measure=lambda self, v: {"a": np.random.default_rng().random()}), "Two runs"),
        "input_unchanged": (top(lambda values: values.sort()), "changes its input"),
        "side_effects print": (top(lambda values: print("hello")), "prints 'hello"),  # noqa: T201
        "side_effects seed": (top(lambda values: np.random.seed(0)), "numpy.random"),  # noqa: NPY002
        "side_effects draw": (top(lambda values: random.random()), "`random`"),
        "workers differ": (bad(Extractor, measure=lambda self, values: {"a": np.sin(os.getpid())}), "a worker give"),
        "absent_input": (bad(Extractor, extract=lambda self, s: Features({"a": s.values.max()})), "an empty cut"),
        "feature_names": (bad(Extractor, measure=lambda self, values: {f"of{len(values)}": 1}), "names differ"),
        "no_memory": (bad(Extractor, measure=counting), "measured before"),
        "no_memory first": (bad(Extractor, measure=lambda s, v: vars(s).setdefault("first", {"a": v[0]})), "before"),
        "side_effects building": (bad(Extractor, __init__=lambda self: random.seed(0)), "`random`"),
        "batches padding": (bad(Batching, extract_batch=padding, measure=lambda s, v: {"a": v.mean()}), "different"),
        "batches order": (batching(lambda results: results[::-1]), "different results"),
        "batches dropped": (batching(lambda results: results[:2]), "2 results for a batch of 3"),
        "batches raising": (bad(Batching, extract_batch=lambda s, signals: [*map(s.extract, signals)]), "not raised"),
        "batches size": (bad(Batching, batch_size=0), "`batch_size` of 1"),
    },
    "classifiers": {
        "output": (bad(Classifier, predict_proba=Classifier.scores), "sum to one"),
        "absent_input": (LogisticRegression, "NaN"),
        "three_classes": (scoring(lambda self, scores: scores[:, :2]), "shape"),
        "class_order": (scoring(lambda self, scores: scores[:, ::-1]), "wrong class"),
        "independent_rows": (scoring(lambda self, scores: scores / scores.mean(axis=0)), "rows predicted with it"),
        "state_unchanged": (scoring(lambda self, scores: setattr(self, "last", scores) or scores), "last holds"),
        "saving loss": (bad(Classifier, get_state=lambda self: self.means * 0), "once saved"),
        "saving object": (bad(Classifier, get_state=lambda self: Reader()), "cannot be saved"),
        "details": (bad(Classifier, details=lambda self, X: list(X)), "JSON"),
        "workers": (bad(Classifier, fit=locking), "lock"),
    },
    "fusers": {
        "absent_input": (bad(Fuser, predict_proba=lambda self, P: P.mean(axis=1)), "lack some lanes"),
        "absent_input overwrites": (
            bad(Fuser, predict_proba=lambda s, P: np.nan_to_num(P, False, 0.5)[:, 0]),
            "changes",
        ),
        "absent_input draws": (bad(Fuser, predict_proba=guessing), "Two runs"),
        "input_unchanged": (bad(Fuser, predict_proba=lambda self, P: P.fill(0.5) or P[:, 0]), "changes its input"),
    },
    "modalities": {
        "definition": (Modality(["no-such"], "logistic"), "no-such"),
        "output": (Modality(["good"], "tcn-lstm"), "series"),
    },
}
GOOD = plugin(
    "good",
    readers={"good": Reader, "good-converter": Converter},
    features={"good": Extractor, "good-batching": Batching},
    classifiers={"good": Classifier},
    fusers={"good": Fuser},
    modalities={"good": Modality(["good"], "good")},
)


@pytest.fixture(scope="module")
def suite():
    faulty = {hook: {f"{name} {hook}": f[0] for name, f in faults.items()} for hook, faults in FAULTS.items()}
    with Suite([GOOD, plugin(**faulty)], examples=BRIEF) as suite:
        yield suite


@pytest.mark.slow
def test_a_plugin_with_its_own_signal_passes_with_examples_on_its_reader_alone(suite):
    outcomes = [check.run() for check in suite.checks() if check.name.startswith("good")]
    assert len(outcomes) > 50 and [str(outcome) for outcome in outcomes if outcome.status != "passed"] == []


@pytest.mark.slow
@pytest.mark.parametrize(("hook", "name"), [(hook, name) for hook in FAULTS for name in FAULTS[hook]])
def test_a_rule_catches_its_fault(suite, hook, name):
    (check,) = (check for check in suite.checks() if (check.name, check.rule) == (f"{name} {hook}", name.split()[0]))
    with pytest.raises(AssertionError, match=f"'{check.name}', {check.rule}: (?s:.*){FAULTS[hook][name][1]}"):
        check()


class Voices:
    reads, gives = Waveform, Turns

    def convert(self, sound):
        start, stop = sound.extent
        return Turns([start], [stop], ["subject"]) if len(sound) else None


class Recogniser:
    """Hears a word at each whole second."""

    reads, gives = Waveform, Text

    def session(self):
        return Recogniser()

    def push(self, sound):
        seconds = np.arange(*np.ceil(sound.extent))
        return Text.from_phrases(["word"] * len(seconds), seconds, seconds)


class Shouting:
    reads, gives = Text, Text

    def session(self):
        return Shouting()

    def push(self, text):
        return Text(text.text.upper())


class Levels:
    reads, gives = (Waveform, Turns), Table

    def convert(self, sound, turns):
        levels = [np.abs(sound.cut(*span).samples).sum() for span in zip(turns.starts, turns.stops, strict=True)]
        return Table({"level": np.array(levels, float)}, turns.starts)


@pytest.mark.slow
def test_converters_of_words_turns_and_several_signals_pass_on_the_usual_samples_or_their_own():
    given = plugin(readers={"voices": Voices, "recogniser": Recogniser, "shouting": Shouting, "levels": Levels})
    sound = Waveform(np.ones(16000), 8000)
    own = {"levels": [(sound, Turns([0, 1], [1, 2], ["a", "b"])), sound]}
    for examples in (None, own):
        with Suite([given], examples) as suite:
            outcomes = [check.run() for check in suite.checks() if check.rule != "workers" or examples]
        assert [str(outcome) for outcome in outcomes if outcome.status != "passed"] == []


def test_a_network_is_loaded_a_few_times_and_not_for_each_rule_and_sample():
    built = []
    network = bad(Batching, __init__=lambda self: built.append(self))
    with Suite([plugin(features={"network": network})], plugins=[GOOD]) as suite:
        outcomes = {check.run().status for check in suite.checks() if check.rule != "workers"}
    assert outcomes == {"passed"} and len(built) <= 4


def test_each_signal_of_a_converter_that_takes_several_is_tried_empty():
    first = bad(Levels, convert=lambda self, sound, turns: Table({"start": [turns.starts[0]]}))
    with Suite([plugin(readers={"first": first})]) as suite:
        (check,) = (check for check in suite.checks() if check.rule == "absent_input")
        with pytest.raises(AssertionError, match="without turns as signal 2"):
            check()


def test_what_cannot_be_tried_is_skipped_with_the_reason_and_all_failures_are_listed():
    class Needy(Extractor):
        def __init__(self, gain: float): ...

    given = plugin(features={"needy": Needy, "lone": Extractor, "one": "nowhere:A", "two": "nowhere:B"})
    with (
        pytest.warns(UserWarning, match=r"(?s)'needy', output: It needs a value for gain.*'lone', output: There is no"),
        pytest.raises(AssertionError, match=r"(?s)2 of 20 checks failed.*'one', loading.*'two', loading"),
    ):
        check_plugin(given)
    with pytest.raises(InputError, match="Did you mean 'needy'"):
        check_plugin(given, examples={"neddy": []})


@pytest.mark.slow
def test_the_command_takes_a_file_and_fails_on_a_broken_rule_or_plugin(tmp_path, cli):
    source = "import cuefuse\nclass F:\n def predict_proba(self, P): return P\n"
    (file := tmp_path / "a.py").write_text(source + "@cuefuse.hookimpl\ndef cuefuse_fusers(): return {'f': F}")
    done = cli("plugins", "check", file)
    assert done.status == 1 and "FAILED: output" in done.out and "1 passed, 1 failed, 10 skipped" in done.out
    assert cli("plugins", "--plugin", file, "check").out == done.out
    assert cli("plugins", "check", "f", "--plugin", file).out == done.out
    assert "a.py?" in cli("plugins", "check", file.with_suffix("")).err
    needy = "def __init__(self, gain): ...\n def predict_proba"
    file.write_text(file.read_text().replace("def predict_proba", needy))
    assert "Never ran, so nothing is known of: f" in cli("plugins", "check", file).out
    file.write_text("import no_such_library")
    done = cli("plugins", "check", file)
    assert done.status == 1 and "no_such_library" in done.out
    assert "Did you mean 'speech'" in cli("plugins", "check", "speach").err


@pytest.mark.parametrize("name", ["media", "cuefuse_media", "cuefuse-media"])
def test_an_installed_plugin_is_found_by_entry_point_or_module(name):
    assert {check.name for check in Suite([name]).checks()} == {"audio", "video"}


def test_a_component_is_checked_alone_but_a_plugin_of_its_name_comes_first():
    assert {check.name for check in Suite(["mfcc"]).checks()} == {"mfcc"}
    assert {"speech", "mfcc"} < {check.name for check in Suite(["speech"]).checks()}
