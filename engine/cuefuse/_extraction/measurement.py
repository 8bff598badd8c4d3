"""What one extractor found in one recording, in the compact form that is cached and sent between processes."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from cuefuse._extraction.amounts import amounts
from cuefuse._extraction.cutting import Excerpt
from cuefuse._extraction.ramps import ramps
from cuefuse._files.array_store import Array, ArrayStore
from cuefuse._registry.abilities import can_select, is_distinctive
from cuefuse._registry.spec import Spec
from cuefuse._study.forms import SignalForm, at_rate, with_trained_columns
from cuefuse._study.rates import differs, usual_rate
from cuefuse.errors import InputError, NoSignal, PluginError, UnreadableFile, listing
from cuefuse.features import Features, pool
from cuefuse.signals import Skeleton, Table
from cuefuse.signals.timed import covered, extent, unbroken


@dataclass(frozen=True)
class Absent:
    """Why there is no measurement. `failed` marks a fault, such as a damaged file, rather than a finding."""

    reason: str
    failed: bool = False

    @classmethod
    def of(cls, error: NoSignal | UnreadableFile) -> Self:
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
        amounts: How much input there was, by unit, such as words or rows.
        ramps: The columns of a user's own series that count up.
        setups: Each window's `Features.setup`, or none where the extractor states none.
        form: That of the signal, as the extractor was given it.
        rate: Steps a second of the series, where it has a rate.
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
    amounts: dict[str, float] = field(default_factory=dict)
    ramps: dict[str, Any] = field(default_factory=dict)
    setups: list[dict[str, str]] = field(default_factory=list)
    form: SignalForm = field(default_factory=SignalForm, repr=False)
    rate: float | None = None
    measured: np.ndarray | None = field(default=None, repr=False)
    sketch: Any = field(default=None, repr=False)
    frames: Array | None = field(default=None, repr=False)
    times: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.names, self.columns = _shared(self.names), _shared(self.columns)
        numbers, categories, rate, lone_row = self.form  # The cache gives a plain tuple.
        self.form = SignalForm(_shared(numbers), _shared(categories), rate, lone_row)

    def __reduce__(self) -> Any:
        return type(self), tuple(vars(self).values())

    def on(self, store: ArrayStore | None) -> Self:
        """The same, with a large series out of memory."""
        if store is None or self.frames is None:
            return self
        frames, times = store.put(np.asarray(self.frames), None if self.times is None else np.asarray(self.times))
        return replace(self, frames=frames, times=times)

    @classmethod
    def take(cls, spec: Spec, extractor: Any, whole: Any, selection: Excerpt, converted: bool) -> Self | Overhang:
        """Extract from the selected part of a file's signal. A `converted` one may cover less than its file."""
        own = whole.select(selection.id) if can_select(whole) else whole
        limits = extent(own)
        if limits and (problem := selection.overhang(None if converted else limits[1])):
            return Overhang(problem)
        signal = selection.span(own) if limits else own
        trained = selection.form
        if trained and isinstance(signal, Table):
            signal = with_trained_columns(signal, trained)
        form = SignalForm.of(signal, extractor)
        found: dict[int, Features] = {}
        nothing, seen, pieces = NoSignal(), 0.0, []
        for number, piece in selection.windows(signal) if limits else [(0, signal)]:
            pieces.append(piece)
            try:
                found[number] = _extract_as_trained(spec, extractor, piece, form, trained)
                seen += _seen(piece, found[number]) if limits else 0
            except NoSignal as error:
                nothing = error
        if not found:
            raise nothing
        each = list(found.values())
        names, columns = tuple(each[0].summary), each[0].columns
        for features in each[1:]:
            moved = set(enumerate(columns)) ^ set(enumerate(features.columns))
            if changed := (set(names) ^ set(features.summary)) | {name for _, name in moved}:
                raise PluginError(f"The {spec.component} changed its features' names: {listing(sorted(changed))}.")
        frames = [f.frames for f in each if f.frames is not None]
        times = [f.times for f in each if f.times is not None]
        return cls(
            windows=list(found) if limits else None,
            names=names,
            summaries=np.array([[f.summary[name] for name in names] for f in each], dtype=float),
            counts=[f.counts for f in each],
            columns=columns,
            steps=[len(matrix) for matrix in frames],
            extent=extent(signal),
            seen=seen,
            amounts=amounts(pieces, each),
            ramps=ramps(each) if spec.abilities.verbatim else {},
            setups=[dict(f.setup) for f in each] if any(f.setup for f in each) else [],
            form=form._replace(rate=trained.rate) if trained and differs(form.rate, trained.rate) else form,
            rate=usual_rate(times) if times else None,
            distinctive=own is whole and is_distinctive(whole),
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


def _extract_as_trained(
    spec: Spec, extractor: Any, signal: Any, form: SignalForm, trained: SignalForm | None
) -> Features:
    """Extract at the trained rate. A failure on other columns than the trained ones costs only this recording."""
    if trained is None:
        return _extract(spec, extractor, signal)
    signal = at_rate(signal, form.rate, trained.rate)
    try:
        return _extract(spec, extractor, signal)
    except NoSignal:
        raise
    except Exception as error:
        if isinstance(signal, Table) and (shortfall := form.shortfall(trained)):
            raise UnreadableFile(shortfall) from error
        raise


def _extract(spec: Spec, extractor: Any, signal: Any) -> Features:
    try:
        features = extractor.extract(signal)
    except InputError as error:
        raise InputError(f"{spec.component}: {error}") from None
    if not isinstance(features, Features):
        raise TypeError(f"extract must return cuefuse.Features, not {type(features).__name__}")
    series = features.frames is not None and not np.isnan(features.frames).all()
    if not (series or features.counts or any(value == value for value in features.summary.values())):
        raise NoSignal(f"'{spec.name}' could measure nothing")
    if features.frames is not None and not features.summary:
        features.summary = pool(features.frames, features.columns)
    return features
