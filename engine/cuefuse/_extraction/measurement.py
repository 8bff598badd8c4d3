"""What one extractor found in one recording, in the compact form that is cached and sent between processes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from cuefuse._extraction.amounts import amounts
from cuefuse._extraction.coverage import Coverage, coverage
from cuefuse._extraction.cutting import Excerpt, file_length
from cuefuse._extraction.ramps import ramps
from cuefuse._files.array_store import Array, ArrayStore
from cuefuse._registry.abilities import is_distinctive
from cuefuse._registry.spec import Spec
from cuefuse._study.forms import SignalForm, at_rate, with_trained_columns
from cuefuse._study.rates import differs, usual_rate
from cuefuse.errors import InputError, NoSignal, PluginError, UnreadableFile, listing
from cuefuse.features import Features, pool
from cuefuse.signals import Skeleton, Table, Text
from cuefuse.signals.timed import Spans, covered, extent, unbroken


@dataclass(frozen=True)
class Absent:
    """Why there is no measurement. `failed` marks a fault, such as a damaged file, rather than a finding."""

    reason: str
    failed: bool = False

    @classmethod
    def of(cls, error: NoSignal | UnreadableFile) -> Self:
        """The absence that a reader's, converter's or extractor's error stands for."""
        return cls(str(error) or "there is nothing to measure", isinstance(error, UnreadableFile))


@dataclass(frozen=True)
class Refused(Absent):
    """The user must put something right, and the run stops."""


@dataclass(frozen=True)
class Overhang(Refused):
    """The span lies outside its file. That stops the run, once all such spans are known."""


@dataclass
class Measurement:
    """Features per window; without `window` the recording is one window.

    Attributes:
        windows: The windows' numbers, or None for a signal without a clock, which serves every window.
        summaries: Windows × `names`.
        steps: How many rows of `frames` and `times` each window has.
        extent: Where the recording's span lies in its file, in seconds.
        distinctive: Whether the same content under two subjects would be a leak.
        seen: Seconds of the span in which there was something to measure.
        coverage: When in the span that was, and its share of the time that was due.
        amounts: How much input there was, by unit, such as words or rows.
        ramps: The columns of a user's own series that count up.
        setups: Each window's `Features.setup`, or none where the extractor states none.
        form: That of the signal, as the extractor was given it.
        rate: Steps a second of the series, where it has a rate.
        segments: The subject's turns, where they were found in the source, in seconds on its clock.
        speech: For such turns, what `conversation.speech_figures` gives.
        language: That of the words, where it is known.
        person: The number of the person who was followed in a video.
        guessed: Whether that was a guess among several people.
        measured: Where `summaries` are differences from a baseline, what they were before.
        sketch: What is left of the content when it is rescaled or encoded again.
    """

    windows: list[int] | None
    names: tuple[str, ...]
    summaries: np.ndarray
    counts: list[dict[str, float]]
    columns: tuple[str, ...]
    steps: list[int]
    extent: tuple[float, float] | None
    distinctive: bool
    seen: float = 0.0
    coverage: Coverage | None = field(default=None, repr=False)
    amounts: dict[str, float] = field(default_factory=dict)
    ramps: dict[str, Any] = field(default_factory=dict)
    setups: list[dict[str, str]] = field(default_factory=list)
    form: SignalForm = field(default_factory=SignalForm, repr=False)
    rate: float | None = None
    segments: Spans | None = field(default=None, repr=False)
    speech: dict[str, float] | None = field(default=None, repr=False)
    language: str | None = None
    person: int | None = None
    guessed: bool = False
    measured: np.ndarray | None = field(default=None, repr=False)
    sketch: Any = field(default=None, repr=False)
    frames: Array | None = field(default=None, repr=False)
    times: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.names, self.columns = _shared(self.names), _shared(self.columns)
        # The cache gives plain tuples.
        self.coverage = self.coverage and Coverage(*self.coverage)
        form = SignalForm(*self.form)
        self.form = form._replace(numbers=_shared(form.numbers), categories=_shared(form.categories))

    def __reduce__(self) -> Any:
        return type(self), tuple(vars(self).values())

    def on(self, store: ArrayStore | None) -> Self:
        """The same, with a large series out of memory."""
        if store is None or self.frames is None:
            return self
        frames, times = store.put(np.asarray(self.frames), None if self.times is None else np.asarray(self.times))
        return replace(self, frames=frames, times=times)

    @classmethod
    def take(
        cls, spec: Spec, extractor: Any, whole: Any, selection: Excerpt, converted: bool
    ) -> "Measurement | Overhang":
        """Apply the built `extractor` to the selected part of a file's signal. Arguments are as for `Measuring`."""
        measuring = Measuring(spec, extractor, whole, selection, converted)
        if measuring.overhang:
            return measuring.overhang
        for window in measuring.windows():
            measuring.add(window, *extract(spec, extractor, [window.signal]))
        return measuring.result()


class Window(NamedTuple):
    """A numbered part of a recording: its `piece` as it was cut, and the `signal` that the extractor gets for it."""

    number: int
    piece: Any
    signal: Any


class Measuring:
    """One extractor's work on one recording: it hands out `windows`, is told their features, and gives a `result`.

    Args:
        extractor: The built extractor, of which only attributes are read.
        whole: The signal of the whole file.
        converted: Whether a converter made it, so that it may cover less than its file.
        convert: Given a window's number and piece, makes the signal that the extractor reads, if `whole` is not that.

    Attributes:
        overhang: Set where the span lies outside the file, and there is nothing to measure.
        own: The recording's own rows of `whole`, or its subject's words.
    """

    def __init__(
        self,
        spec: Spec,
        extractor: Any,
        whole: Any,
        selection: Excerpt,
        converted: bool,
        convert: Callable[[int, Any], Any] | None = None,
    ) -> None:
        self._spec, self._extractor, self._selection, self._convert = spec, extractor, selection, convert
        self.own = selection.own(whole)
        self._distinctive = self.own is whole and is_distinctive(whole)
        self._timed = extent(self.own) is not None
        self._untimed = convert is not None or (converted and not self._timed)
        problem = selection.overhang(None if converted else file_length(self.own)) if self._timed else None
        self.overhang = Overhang(problem) if problem else None
        self._form = SignalForm()
        self._extent: tuple[float, float] | None = None
        self._inputs: list[Any] = []
        self._found: dict[int, Features] = {}
        self._span: Any = None
        self._pieces: dict[int, Any] = {}
        self._seen = 0.0
        self._nothing = NoSignal()

    def windows(self) -> Iterator[Window]:
        """The windows that there is something to extract from, at the rate that the lane was trained on."""
        selection, trained = self._selection, self._selection.form
        signal = selection.span(self.own) if self._timed else self.own
        self._span, self._extent = signal, extent(signal)
        if not self._convert:
            signal = self._in_form(signal)
        for number, piece in selection.windows(signal) if self._timed else [(0, signal)]:
            try:
                given = self._in_form(selection.own(self._convert(number, piece))) if self._convert else piece
                self._inputs.append(given)
                if isinstance(given, Text) and given.starts is not None and not given.words:
                    raise NoSignal("the subject says nothing here")
                given = at_rate(given, self._form.rate, trained.rate) if trained else given
            except NoSignal as error:
                self._nothing = error
            else:
                yield Window(number, piece, given)

    def _in_form(self, signal: Any) -> Any:
        if self._selection.form and isinstance(signal, Table):
            signal = with_trained_columns(signal, self._selection.form)
        self._form = SignalForm.of(signal, self._extractor)._replace(untimed=self._untimed)
        return signal

    def add(self, window: Window, outcome: Features | Exception) -> None:
        """Take what `extract` gave for a window. Any error but `NoSignal` is raised."""
        trained = self._selection.form
        if isinstance(outcome, NoSignal):
            self._nothing = outcome
        elif isinstance(outcome, Exception):
            # A failure on other columns than the trained ones costs only this recording.
            if trained and isinstance(window.signal, Table) and (shortfall := self._form.shortfall(trained)):
                raise UnreadableFile(shortfall) from outcome
            raise outcome
        else:
            self._found[window.number], self._pieces[window.number] = outcome, window.piece
            self._seen += _seen(window.piece, outcome) if self._timed else 0

    def result(self, filmed: tuple[float, float] | None = None) -> Measurement:
        """The measurement, once every window has been added. Raises `NoSignal` if none had anything to measure.

        Args:
            filmed: When the video begins and ends of which the signal was made, if that is known.
        """
        if not self._found:
            raise self._nothing
        each = list(self._found.values())
        names, columns = tuple(each[0].summary), each[0].columns
        for features in each[1:]:
            moved = set(enumerate(columns)) ^ set(enumerate(features.columns))
            changed = (set(names) ^ set(features.summary)) | {name for _, name in moved}
            if changed:
                component = self._spec.component
                raise PluginError(f"The {component} changed its features' names: {listing(sorted(changed))}.")
        frames = [features.frames for features in each if features.frames is not None]
        times = [features.times for features in each if features.times is not None]
        form, trained = self._form, self._selection.form
        if trained and differs(form.rate, trained.rate):
            form = form._replace(rate=trained.rate)
        return Measurement(
            windows=list(self._found) if self._timed else None,
            names=names,
            summaries=np.array([[features.summary[name] for name in names] for features in each], dtype=float),
            counts=[features.counts for features in each],
            columns=columns,
            steps=[len(matrix) for matrix in frames],
            extent=self._extent,
            seen=self._seen,
            coverage=coverage(self._span, self._selection, self._pieces, self._found, filmed),
            amounts=amounts(self._inputs, each),
            ramps=ramps(each) if self._spec.abilities.verbatim else {},
            setups=[dict(features.setup) for features in each] if any(features.setup for features in each) else [],
            form=form,
            rate=usual_rate(times) if times else None,
            distinctive=self._distinctive,
            language=next((text.language for text in self._inputs if isinstance(text, Text) and text.language), None),
            frames=_stacked(frames),
            times=_stacked(times) if len(times) == len(each) else None,
        )


@lru_cache(maxsize=64)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """One copy for all recordings, as names take ten times the memory of their values."""
    return names


def _seen(signal: Any, features: Features) -> float:
    """Seconds without the gaps and empty steps of a timed signal, or those of its series where that leaves less."""
    if isinstance(signal, Skeleton):
        seconds = unbroken(signal.times, ~np.isnan(signal.positions).all(axis=(1, 2)))
    else:
        seconds = covered(signal)
    if features.frames is None or features.times is None or len(features.times) < 2:
        return seconds
    return min(seconds, unbroken(features.times, ~np.isnan(features.frames).all(axis=1)))


def _stacked(arrays: list[np.ndarray]) -> np.ndarray | None:
    return None if not arrays else arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def extract(spec: Spec, extractor: Any, signals: Sequence[Any]) -> list[Features | Exception]:
    """For each signal, the built extractor's features or its error. Only one that takes batches gets several.

    A batch that fails is tried again signal by signal, so that the error is that of the one at fault.
    """
    try:
        if not spec.abilities.extract_batch:
            return [_checked(spec, extractor.extract(*signals))]
        outcomes = list(extractor.extract_batch(list(signals)))
    except Exception as error:
        if len(signals) == 1:
            return [_checked(spec, error)]
    else:
        if len(outcomes) != len(signals):
            raise PluginError(f"The {spec.component} gave {len(outcomes)} results for a batch of {len(signals)}.")
        return [_checked(spec, outcome) for outcome in outcomes]
    return [outcome for signal in signals for outcome in extract(spec, extractor, [signal])]


def _checked(spec: Spec, outcome: Any) -> Features | Exception:
    if isinstance(outcome, InputError):
        return InputError(f"{spec.component}: {outcome}")
    if isinstance(outcome, Exception):
        return outcome
    if not isinstance(outcome, Features):
        return TypeError(f"extract must return cuefuse.Features, not {type(outcome).__name__}")
    has_series = outcome.frames is not None and not np.isnan(outcome.frames).all()
    if not (has_series or outcome.counts or any(value == value for value in outcome.summary.values())):
        return NoSignal(f"'{spec.name}' could measure nothing")
    if outcome.frames is not None and not outcome.summary:
        outcome.summary = pool(outcome.frames, outcome.columns)
    return outcome
