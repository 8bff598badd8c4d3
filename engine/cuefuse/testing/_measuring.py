"""The rules for readers, converters and extractors."""

import shutil
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from cuefuse._extraction.aligning import Aligner
from cuefuse._extraction.cutting import OVERHANG, Excerpt
from cuefuse._extraction.measurement import Measurement
from cuefuse._extraction.reading import advance, chunks, through_session
from cuefuse._extraction.signal_state import from_state, to_state
from cuefuse._extraction.signals import Signals
from cuefuse._registry.abilities import (
    Abilities,
    batch_size,
    can_cut,
    can_finish,
    can_join,
    feature_descriptions,
    has_signal_state,
)
from cuefuse._registry.descriptions import is_description, stated
from cuefuse._registry.instances import borrowed
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Router
from cuefuse.errors import InputError, NoSignal, UnreadableFile, listing
from cuefuse.signals import Table, Text, Turns, Video, Waveform
from cuefuse.signals.timed import checked_times, extent
from cuefuse.testing import _samples as samples
from cuefuse.testing._snapshots import Snapshot, difference, snapshot
from cuefuse.testing._trial import GIVE_EXAMPLES, Broken, ComponentTrial, Untried, on, same, through_archive

NOISE_BYTES = 2048
# Where an input is cut, as shares of its steps: uneven, and unlike any chunk size.
CUTS = (0.07, 0.31, 0.42, 0.83)


class _Several(tuple[Any, ...]):
    """The signals of one recording, for a converter that takes several."""


def _copy(signal: Any) -> Any:
    """A signal that cannot be copied, as one that holds an open file, serves as it is."""
    if isinstance(signal, _Several):
        return _Several(map(_copy, signal))
    with suppress(TypeError):
        return Video(deepcopy(list(signal)), signal.times.copy()) if type(signal) is Video else deepcopy(signal)
    return signal


def _pieces(signal: Any) -> list[Any]:
    """Consecutive cuts that make up the signal; none where it has no clock."""
    limits = extent(signal)
    if limits is None or len(signal.times) < 2:
        return []
    times = signal.times
    inner = sorted({times[max(int(share * len(times)), 1)] for share in CUTS})
    edges = [min(limits[0], times[0]), *inner, max(limits[1], times[-1]) + 1]
    return [signal.cut(start, stop) for start, stop in pairwise(edges)]


def _has_steps_to_cut(signal: Any) -> bool:
    """Whether the rule `cutting` suits a class. Words and turns are intervals, which their own classes check."""
    return can_cut(signal) and signal not in (Text, Turns)


class _Measuring(ComponentTrial):
    """A component that takes one input at a time."""

    # The attributes that must be classes of signals.
    signal_attributes: tuple[str, ...]

    def method(self) -> str:
        """The name of the method that does the work."""
        raise NotImplementedError

    @cached_property
    def own(self) -> list[Any]:
        """The inputs of the examples that hold something to measure."""
        return [self.given(e.input) for e in self.examples if e.input is not None and not e.empty]

    @cached_property
    def sources(self) -> list[Any]:
        """The inputs to try it on: its own, or else the usual samples."""
        if found := self.own or self.usual():
            return found
        raise Untried(f"There is nothing to try it on. {GIVE_EXAMPLES}")

    def usual(self) -> list[Any]:
        """The samples that serve where it has no examples."""
        return self.suite.signals(self.spec.abilities.reads)

    def given(self, source: Any) -> Any:
        """An example's input as the signal that the component reads."""
        return self._made_from(source, self.spec.abilities.reads)

    def _made_from(self, source: Any, wanted: type) -> Any:
        route = Router(self.suite.registry, {}, Path.cwd()).route(source, wanted)
        return Signals(source).at(route)

    def inputs(self) -> list[Any]:
        return [_copy(source) for source in self.sources]

    def _check_members(self) -> None:
        for name in self.signal_attributes:
            if not isinstance(getattr(self.spec.abilities, name), type):
                raise Broken(f"It needs `{name}`, the class of a signal.")
        if not callable(getattr(self.spec.cls, self.method(), None)):
            raise Broken(f"It needs `{self.method()}`, a method.")

    def definition(self) -> None:
        super().definition()
        self._check_members()

    def first(self) -> Any:
        self._check_members()
        inputs = self.inputs()
        if self.own:
            with on("its examples"):
                return self.work(self.spec, inputs)
        with on("the usual samples (a class method `examples` would replace them)"):
            try:
                return self.work(self.spec, inputs)
            except (NoSignal, InputError, UnreadableFile) as error:
                raise Untried(f"It refuses the usual samples ({error}). {GIVE_EXAMPLES}") from error

    @staticmethod
    def work(spec: Spec, inputs: Any) -> Any:
        return [advance(spec, source) for source in inputs]

    def blanks(self) -> dict[str, Any]:
        """By description, signals with little or nothing to measure."""
        found = self.blanks_like(_copy(self.sources[0]))
        for number, example in enumerate(self.examples, start=1):
            if example.empty:
                found[f"empty example {number}"] = self.given(example.input)
        return found

    def blanks_like(self, source: Any) -> dict[str, Any]:
        """The blanks that can be made from one input."""
        return samples.blanks(source)

    def absent_input(self) -> None:
        self.require_output()
        blanks = self.blanks()
        if not blanks:
            raise Untried("There is no empty signal to try. Add Example(signal, empty=True) to its `examples`.")
        for what, blank in blanks.items():
            with on(f"{what}, which calls for a result or cuefuse.NoSignal"), suppress(NoSignal):
                self.accept(self.work(self.spec, [blank])[0])

    def accept(self, result: Any) -> None:
        """Raise if an odd input's result does not go with the others."""

    def cutting(self) -> None:
        timed = [(signal, pieces) for signal in self.result if (pieces := _pieces(signal))]
        if not timed:
            raise Untried("None of its signals has times.")
        for signal, pieces in timed:
            times = {"times": checked_times(signal.times, len(signal.times))}
            kept = {"times": np.concatenate([piece.times for piece in pieces])}
            same(times, kept, "Cuts must keep start <= time < stop and leave times as they were, but end to end")
            if can_join(signal):
                same(snapshot(signal), snapshot(type(signal).join(pieces)), "Its signal, cut and joined, differs")


class ReaderTrial(_Measuring):
    """The rules for a reader of files."""

    signal_attributes = ("gives",)

    def method(self) -> str:
        return "read"

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        rules = [*super().rules(abilities), "damaged_files"]
        if _has_steps_to_cut(abilities.gives):
            rules.append("cutting")
        if abilities.duration:
            rules.append("duration")
        return rules

    def given(self, source: Any) -> Path:
        path = Path(source).absolute()
        if not path.exists():
            raise Broken(f"Its example {path} does not exist.")
        return path

    def usual(self) -> list[Path]:
        gives = self.spec.abilities.gives
        folder = self.suite.folder()
        suffixes = self.spec.abilities.suffixes or [samples.usual_suffix(gives)]
        return [path for suffix in suffixes for path in samples.files(gives, suffix, folder)]

    def definition(self) -> None:
        super().definition()
        if wrong := [suffix for suffix in self.spec.abilities.suffixes if suffix != "/" and "." not in suffix]:
            raise Broken(f"A suffix has its dot, as in '.wav', unlike {listing(map(repr, wrong))}.")

    def input_unchanged(self) -> None:
        self.require_output()
        for path in map(self._copied, self.sources):
            before = self._contents(path.parent)
            advance(self.spec, path)
            if self._contents(path.parent) != before:
                raise Broken(f"It changes {path.name}, or writes beside it.")

    def inputs(self) -> list[Path]:
        return [self._copied(path) for path in self.sources]

    def _copied(self, path: Path) -> Path:
        """A copy in a folder of its own, with the files of the same stem, such as a header, beside it."""
        folder = self.suite.folder()
        for other in path.parent.iterdir():
            if other == path or (other.is_file() and other.name.startswith(f"{path.stem}.")):
                (shutil.copytree if other.is_dir() else shutil.copyfile)(other, folder / other.name)
        return folder / path.name

    @staticmethod
    def _contents(path: Path) -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()}

    def _read_altered(self, what: str, alter: Any, *allowed: type[Exception]) -> Any:
        """The snapshot of what the first example gives once altered, or None where that costs only the recording."""
        self.require_output()
        path = self._copied(self.sources[0])
        for file, content in self._contents(path).items():
            file.write_bytes(alter(content))
        with on(f"{what}, which would stop a whole study (raise cuefuse.UnreadableFile)"):
            with suppress(UnreadableFile, NoSignal, *allowed):
                return snapshot(advance(self.spec, path))
            return None

    def absent_input(self) -> None:
        self._read_altered("an empty file", lambda content: b"")

    def damaged_files(self) -> None:
        self._read_altered("a file cut short", lambda content: content[: len(content) // 2])
        noise = self._read_altered("a file of noise", lambda content: np.random.default_rng(0).bytes(NOISE_BYTES))
        if noise and any(np.ndim(leaf) and np.size(leaf) for leaf in noise.values()):
            empty = self._read_altered("an empty file", lambda content: b"")
            if empty and not difference(noise, empty):
                raise Broken("It makes up the same values for noise and for an empty file. Raise UnreadableFile.")

    def duration(self) -> None:
        for path, signal in zip(self.sources, self.result, strict=True):
            stated = self.spec.build().duration(path)
            limits = extent(signal)
            if stated is not None and limits and not stated + OVERHANG >= limits[1]:
                raise Broken(f"It says that {path.name} lasts {stated:g} s, but reads it up to {limits[1]:g} s.")


class ConverterTrial(_Measuring):
    """The rules for a converter."""

    signal_attributes = ("reads", "gives")

    def method(self) -> str:
        return "convert" if self.spec.abilities.converts_whole else "session"

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        rules = super().rules(abilities)
        if not abilities.converts_whole:
            rules.append("sessions")
            if can_cut(abilities.reads):
                rules.append("chunking")
        if _has_steps_to_cut(abilities.gives):
            rules.append("cutting")
        if is_dataclass(abilities.gives) or has_signal_state(abilities.gives) or abilities.gives in (Table, Waveform):
            rules.append("caching")
        return rules

    @property
    def _all_read(self) -> tuple[Any, ...]:
        return self.spec.abilities.inputs

    @property
    def _lead(self) -> int:
        """The place of the signal that a session gets chunk by chunk, and to which the others are cut."""
        return Aligner(self._all_read).lead

    def usual(self) -> list[Any]:
        if not self.spec.abilities.also_reads:
            return super().usual()
        leading = self.suite.signals(self._all_read[self._lead])
        columns = []
        for wanted in self._all_read:
            # Samples of different classes show different things, which only a converter without a session can take.
            own = self.suite.signals(wanted) if self.spec.abilities.converts_whole else []
            columns.append(own or self._made_from_each(leading, wanted))
        return [_Several(signals) for signals in zip(*columns, strict=False)]

    def _made_from_each(self, signals: list[Any], wanted: type) -> list[Any]:
        try:
            return [self._made_from(signal, wanted) for signal in signals]
        except (InputError, NoSignal):
            return self.suite.signals(wanted)

    def given(self, source: Any) -> Any:
        if not self.spec.abilities.also_reads:
            return super().given(source)
        sources = source if type(source) is tuple else [source] * len(self._all_read)
        if len(sources) != len(self._all_read):
            raise Broken(f"It reads {len(self._all_read)} signals, but an example has {len(sources)}.")
        return _Several(map(self._made_from, sources, self._all_read))

    def blanks_like(self, source: Any) -> dict[str, Any]:
        if not isinstance(source, _Several):
            return super().blanks_like(source)
        found = {}
        for place in range(len(source)) if self.spec.abilities.converts_whole else [self._lead]:
            for what, blank in samples.blanks(source[place]).items():
                found[f"{what} as signal {place + 1}"] = _Several([*source[:place], blank, *source[place + 1 :]])
        return found

    @staticmethod
    def work(spec: Spec, inputs: Any) -> Any:
        return [advance(spec, *each) if isinstance(each, _Several) else advance(spec, each) for each in inputs]

    def _joined(self, session: Any, pieces: list[Any]) -> Snapshot:
        if can_finish(session):
            pieces = [*pieces, session.finish()]
        pieces = [piece for piece in pieces if piece is not None]
        return snapshot(pieces[0] if len(pieces) == 1 else self.spec.abilities.gives.join(pieces))

    def _pushes(self, source: Any) -> list[tuple[Any, ...]]:
        """The arguments of each call of a session's `push` on one recording."""
        aligner = Aligner(self._all_read)
        for place, signal in enumerate(source if isinstance(source, _Several) else [source]):
            for piece in chunks(signal) if place == aligner.lead else [signal]:
                aligner.add(piece, place)
            aligner.end(place)
        return list(aligner.ready())

    def _interleaved(self, signals: list[Any]) -> list[Snapshot]:
        """Convert the recordings at once with one new converter, a chunk of each in turn, as streams would."""
        converter = self.spec.build()
        sessions = [converter.session() for _ in signals]
        waiting = [self._pushes(signal) for signal in signals]
        pieces: list[list[Any]] = [[] for _ in signals]
        while any(waiting):
            for session, unsent, own in zip(sessions, waiting, pieces, strict=True):
                if unsent:
                    own.append(session.push(*unsent.pop(0)))
        return list(map(self._joined, sessions, pieces))

    def sessions(self) -> None:
        self.require_output()
        for signal, together in zip(self.inputs(), self._interleaved(self.inputs()), strict=True):
            (alone,) = self._interleaved([signal])
            same(alone, together, "Sessions of one converter affect each other")

    def chunking(self) -> None:
        self.require_output()
        source = self.inputs()[0]
        signals = list(source) if isinstance(source, _Several) else [source]
        signal = signals[self._lead]
        if isinstance(signal, Text) and signal.times is None:
            return  # It always arrives whole.
        pieces = _pieces(signal)
        if not pieces:
            raise Untried("Its input has no times to cut it by.")
        result = through_session(self.spec, *signals)
        signals[self._lead] = SimpleNamespace(chunks=lambda: pieces, extent=extent(signal))
        with on("the input in other chunks"):
            again = through_session(self.spec, *signals)
        same(snapshot(result), snapshot(again), "Its output depends on how the input is cut into chunks")

    def caching(self) -> None:
        signal = self.result[0]
        gives = self.spec.abilities.gives
        try:
            kept = through_archive({"signal": to_state(signal, gives)})["signal"]
        except TypeError as error:
            raise Untried(f"Its output is never cached, as {error}.") from error
        same(snapshot(signal), snapshot(from_state(kept, gives)), "Its output comes back from the cache changed")


def _measure(spec: Spec, extractor: Any, signal: Any) -> Measurement:
    measurement = Measurement.take(spec, extractor, signal, Excerpt(), converted=False)
    assert isinstance(measurement, Measurement)
    return measurement


class ExtractorTrial(_Measuring):
    """The rules for an extractor."""

    signal_attributes = ("reads",)

    def method(self) -> str:
        return "extract"

    @classmethod
    def rules(cls, abilities: Abilities) -> list[str]:
        rules = [*super().rules(abilities), "feature_names", "no_memory"]
        if abilities.extract_batch:
            rules.append("batches")
        if abilities.describes:
            rules.append("descriptions")
        return rules

    @staticmethod
    def work(spec: Spec, inputs: Any) -> list[Measurement]:
        with borrowed(spec) as instance:
            return [_measure(spec, instance.component, signal) for signal in inputs]

    def accept(self, result: Measurement) -> None:
        first = self.result[0]
        if changed := {*first.names, *first.columns} ^ {*result.names, *result.columns}:
            raise Broken(
                f"The features' names differ between recordings: {listing(sorted(changed), 6)}. "
                "Give NaN for what is not measured, or use `counts`."
            )

    def output(self) -> None:
        super().output()
        for found in self.result:
            if found.times is not None:
                checked_times(found.times, len(found.times))

    def feature_names(self) -> None:
        others = list(self.result[1:])
        for piece in _pieces(self.inputs()[0]):
            with on("part of a recording"), suppress(NoSignal):
                others += self.work(self.spec, [piece])
        if not others:
            raise Untried("There is only one example to compare.")
        for other in others:
            self.accept(other)

    def descriptions(self) -> None:
        """Some features may go without, but descriptions that fit none of them are a mistake."""
        entries = feature_descriptions(self.spec.cls)
        if not entries:
            raise Broken("`feature_descriptions` must be a class attribute: a dict of (words, unit) by feature.")
        if wrong := [str(name) for name, entry in entries.items() if not is_description(entry)]:
            raise Broken(f'Describe {listing(wrong, 6)} by words and a unit, as in ("Pitch of the voice", "Hz").')
        names = [*self.result[0].names, *self.result[0].columns]
        if names and not any(stated(name, entries) for name in names):
            raise Broken(f"`feature_descriptions` names none of its features, which are {listing(names, 6)}.")

    def no_memory(self) -> None:
        """The engine uses one extractor for many windows and rows. A new one gets the signals in another order."""
        results = self.result[::-1] + self.result
        extractor = self.spec.build()
        for signal, result in zip(self.inputs()[::-1] + self.inputs(), results, strict=True):
            again = snapshot(_measure(self.spec, extractor, signal))
            same(snapshot(result), again, "Its features depend on what it measured before")

    def batches(self) -> None:
        """Signals of different lengths, and empty ones, share the batches. That shows padding and pooled statistics."""
        self.require_output()
        with borrowed(self.spec) as instance:
            self._check_batches(instance.component)

    def _check_batches(self, extractor: Any) -> None:
        size = batch_size(extractor)
        if size is None:
            raise Broken("It has `extract_batch`, so it needs a `batch_size` of 1 or more.")
        signals = [*self.inputs(), *_pieces(self.inputs()[0]), *self.blanks().values()]
        cases = []
        for signal in signals:
            try:
                cases.append((signal, _outcome(extractor.extract(_copy(signal)))))
            except NoSignal as error:
                cases.append((signal, _outcome(error)))
            except Exception:  # Other rules report a failure on an odd signal.
                if not cases:
                    raise
        # Each signal is in two batches, with other neighbours.
        for order in (cases, cases[1::2] + cases[::2]):
            for first in range(0, len(order), size):
                batch, alone = zip(*order[first : first + size], strict=True)
                self._check_batch(extractor, [_copy(signal) for signal in batch], alone)

    def _check_batch(self, extractor: Any, batch: list[Any], alone: tuple[Snapshot, ...]) -> None:
        before = snapshot(batch)
        with on("a batch, in which NoSignal is returned and not raised"):
            together = list(extractor.extract_batch(list(batch)))
        if len(together) != len(batch):
            raise Broken(f"It gives {len(together)} results for a batch of {len(batch)}.")
        same(before, snapshot(batch), "A batch changes its input, which others share", exact=True)
        for single, batched in zip(alone, together, strict=True):
            same(single, _outcome(batched), "`extract` and `extract_batch` give different results")


def _outcome(result: Any) -> Snapshot:
    """The snapshot of features. That of `NoSignal` leaves out its reason."""
    return snapshot("NoSignal" if isinstance(result, NoSignal) else result)
