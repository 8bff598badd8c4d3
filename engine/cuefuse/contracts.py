"""What each kind of component must be, as types that an editor completes and mypy checks.

A signal is a recording in memory, such as a `Waveform`. A lane is the path of one modality from its file to class
probabilities: `Reader`, perhaps `Converter`, then `Extractor` and `Classifier`. A `Fuser` combines the lanes.
The other protocols are optional abilities, of components and of signals.

A component has an ability by having its members. Inheriting from a protocol only asks mypy to check them::

    class Loudness(Extractor[Waveform]):
        reads = Waveform

        def extract(self, signal: Waveform) -> Features:
            return Features(summary={"rms": float(signal.samples.std())})

Attributes are plain class attributes, as `reads` is here. Where a protocol shows a property, an attribute serves too.
A subclass that sets it in `__init__` first declares it in its class, as in `rate: int`. Times are in seconds.

The constructor's keyword arguments are the component's options, and pydantic validates them by their annotations.
A `Path` is relative to the config. Its file's content is part of the cache key, and a saved model refuses other
content. An argument `device` that the config leaves unset gets the run's device, "cpu" or "cuda".

The cache key also covers the code of a reader, converter or extractor, its class attributes, and the numbers, text and
arrays that its methods read from globals. These are read once in a process, so make an option of whatever varies.

A reader, converter or extractor is built once in each worker, and once for an engine in the calling process. It serves
many recordings, so it may keep nothing of one. Only one thread calls an instance at a time. A task may keep
`cuefuse.threads.cores()` cores busy, provided that its result does not depend on their number. A class that a worker
cannot import is sent to it by cloudpickle, so it may hold no lock or open file.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, TypeVarTuple

from cuefuse._protocols import contract

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from pathlib import Path

    import numpy as np

    from cuefuse.errors import NoSignal
    from cuefuse.features import Features
    from cuefuse.sections import Section
    from cuefuse.weights import Pretrained

# S is what a component takes, and T what it gives.
S = TypeVar("S")
T = TypeVar("T")
Ss = TypeVarTuple("Ss")
S_contra = TypeVar("S_contra", contravariant=True)
T_co = TypeVar("T_co", covariant=True)


# Every protocol here is marked `@contract`, so that inheriting from it gives a class nothing.

# The five kinds of component


@contract
class Reader(Protocol[T]):
    """Reads a file as a signal of class `T`. It learns nothing from the study.

    Every reader's module is imported to choose among them, so import heavy libraries inside `read`.

    Readers compete only if they lead to the signal that a lane wants, and then the longest suffix wins. So a reader of
    ".csv" files that gives a signal of its own takes no file from tables. Next, one that was passed in `plugins` wins
    over an installed one. Otherwise the lane must choose, with `reader = {name = "..."}`.

    A reader of `Turns` also serves the files in a column of segments, where it gets no options. A reader of tables with
    the option `categories` is given the headings that were categories in training.

    Attributes:
        gives: The class of the signal.
    """

    gives: type[T]

    def read(self, path: Path, /) -> T:
        """Return the whole signal in the file or folder at `path`.

        Raises:
            NoSignal: The file holds nothing to measure. The lane is absent for this recording, which is cached.
            UnreadableFile: The file is damaged. The lane is absent, which is not cached. Any unexpected error
                counts as this.
            InputError: The user must choose something. The run stops with this message.
        """


@contract
class Converter(Protocol[S, T]):
    """Turns a signal of class `S` into one of class `T`, piece by piece. It learns nothing from the study.

    A file is converted once, and spans, windows and segments then cut the result. If the result has no times, the
    engine cuts the input instead and converts each part, which is slower. See `Cacheable` for what is cached.

    A converter of video with the option `person` gets the manifest's `<input>.person` there.

    Attributes:
        reads: The class of the signal that it takes.
        gives: The class of the signal that it makes. Its pieces are joined, so it needs `SupportsJoin`.
    """

    reads: type[S]
    gives: type[T]

    def session(self) -> Session[S, T]:
        """Start on one recording. Whatever changes as the pieces arrive belongs in the session."""


@contract
class WholeConverter(Protocol[S, T]):
    """A converter that needs all of a recording at once, and so has no session. In a stream it gets each window.

    Attributes:
        reads: The class of the signal that it takes.
        gives: The class of the signal that it makes.
    """

    reads: type[S]
    gives: type[T]

    def convert(self, signal: S, /) -> T | None:
        """Return what it makes of the whole `signal`, or None if it finds nothing."""


@contract
class MultiConverter(Protocol[*Ss, T]):
    """A converter that takes several signals of one source, as in `MultiConverter[Waveform, Turns, Text]`.

    Attributes:
        gives: The class of the signal that it makes, which is the last of the type's arguments.
    """

    gives: type[T]

    @property
    def reads(self) -> tuple[type, ...]:
        """The class of each signal that it takes. The engine makes each once, by a route of its own."""

    def convert(self, *signals: *Ss) -> T | None:
        """Return what it makes of the whole `signals`, given in the order of `reads`, or None if it finds nothing."""


@contract
class MultiSessionConverter(Protocol[*Ss, T]):
    """A converter that takes several signals piece by piece, as in `MultiSessionConverter[Video, Subject, Face]`.

    Each of them has times. All such converters of one video work side by side, on one decoding. To follow the same
    person as the other lanes, read `(Video, Subject)`.

    If a session holds rows back by returning None, the frames wait for it in memory. Those that do not fit are decoded
    again, and a live stream waits at most 10 s. If it raises `NoSignal`, whatever reads its signal is absent too.

    Attributes:
        gives: The class of the signal that it makes, which is the last of the type's arguments.
    """

    gives: type[T]

    @property
    def reads(self) -> tuple[type, ...]:
        """The class of each signal that it takes. The engine makes each once, by a route of its own."""

    def session(self) -> MultiSession[*Ss, T]:
        """Start on one recording. Whatever changes as the pieces arrive belongs in the session."""


@contract
class MultiSession(Protocol[*Ss, T_co]):
    """A `Session` that takes several signals."""

    def push(self, *chunks: *Ss) -> T_co | None:
        """Take `chunks` that cover the same seconds, in the order of `reads`. Return the piece that is ready, or None.

        Signals with a row for each frame of the video have exactly its frames.
        """


@contract
class Session(Protocol[S_contra, T_co]):
    """A converter's work on one recording. Its output may depend neither on the chunks' sizes nor on other sessions."""

    def push(self, chunk: S_contra, /) -> T_co | None:
        """Take the next `chunk` of the signal, and return the piece of the new signal that is ready, or None."""


@contract
class Extractor(Protocol[S]):
    """Measures a signal of class `S`. It learns nothing from the study, and remembers no earlier signal.

    A `Waveform` arrives as it was recorded. `cuefuse.signals.loudness` takes out its level, and
    `cuefuse.signals.speech.require_speech` raises `NoSignal` where nobody speaks. A `Text` holds only the subject's
    words. In `Turns`, the subject's turns have the speaker "subject" if it is known which they are.

    Attributes:
        reads: The class of the signal that it takes.
    """

    reads: type[S]

    def extract(self, signal: S, /) -> Features:
        """Return the features of `signal`, which is one recording or one window of it, and must be left unchanged.

        Raises:
            NoSignal: There is nothing to measure. The lane is absent for this recording, which is cached.
            UnreadableFile: The same, but never cached.
            InputError: The user must choose something. The run stops with this message. Any other error stops it
                too, and names the plugin.
        """


@contract
class Classifier(Protocol[S_contra]):
    """Learns one lane's class probabilities. A scikit-learn estimator with `predict_proba` is one.

    It is a `Classifier[np.ndarray]`, or with `TakesFeatures` a `Classifier[Sequence[Features]]`. If its constructor
    has `random_state`, that is set from the study's seed, the lane and the fold.
    """

    def fit(self, X: S_contra, y: np.ndarray, /, *args: Any, **kwargs: Any) -> object:
        """Learn from one training fold. Of the arguments after `y`, it gets by keyword those that it names.

        Args:
            X: Summaries and counts, of shape (rows, features), with a row for each recording or window. Columns
                that are constant in training are left out, and NaN is filled. With `takes_sparse = True`, or
                scikit-learn's tag for sparse input, a lane with words gives a `csr_array`.
            y: Shape (rows,). 0, 1, ... for the classes in the training fold.
            sample_weight: Shape (rows,). It makes the classes equally likely. Windows share their recording's weight,
                so the sum is the number of recordings. If `fit` does not name it, the engine divides the training
                proportions out of the probabilities.
            groups: Shape (rows,). An integer for each row's subject, for any split of the classifier's own.
            recordings: Shape (rows,). An integer for each row's recording, which its windows share.
            feature_names: A name for each column of `X`.
            class_names: A name for each value of `y`.
            feature_scales: Shape (features,), or None. The deviation that each column should keep if the
                classifier standardises it. In early fusion, they keep a wide lane from drowning a narrow one. With a
                rating, they are greater for the columns that clearly follow it.
        """

    def predict_proba(self, X: S_contra, /) -> np.ndarray:
        """Return probabilities of shape (rows, classes) for `X`, which is as in `fit`.

        The columns are in the order of `y`, and each row sums to one. A row may not depend on the others.
        """


@contract
class Fuser(Protocol):
    """Combines the lanes' probabilities into one set. One that learns adds `SupportsFit`."""

    def predict_proba(self, P: np.ndarray, /) -> np.ndarray:
        """Fuse the lanes.

        Args:
            P: Probabilities of shape (recordings, lanes, classes), NaN where a lane is absent.

        Returns:
            Shape (recordings, classes). Each row sums to one, and may not depend on the others.
        """


# Abilities of several kinds of component


@contract
class Heavy(Protocol):
    """A component that says where it runs.

    Attributes:
        heavy: True for worker processes, with a time limit and a retry. False to start in the calling process, and
            move to workers only if it proves slow. Left out, it is true for readers and converters of files, which
            may wrap a decoder that crashes.
    """

    heavy: bool


@contract
class ChecksLibraries(Protocol):
    """A converter or extractor with pretrained weights that needs a library which may not be installed."""

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library is missing, as `cuefuse.errors.require_libraries` does.

        A run asks before it downloads weights, `check` reports the error, and `init` only offers such a lane.
        """


@contract
class HasWeights(Protocol):
    """A component that uses pretrained weights."""

    @property
    def weights(self) -> Sequence[Pretrained]:
        """A class attribute. The weights are part of the cache key, and a saved model refuses others."""


@contract
class SparesWeights(Protocol):
    """A component that does without some of its `weights` under certain options."""

    @staticmethod
    def unused_weights(options: Mapping[str, Any], /) -> Sequence[Pretrained]:
        """Return those that it never fetches with these `options`, which include the defaults.

        They are not downloaded for it, and a saved model does not record them.
        """


@contract
class StatesDownloads(Protocol):
    """A component that says what its weights are like, so that `cuefuse check` can without the network."""

    @property
    def downloads(self) -> Mapping[str, tuple[int, str]]:
        """A class attribute: by the name of a hub model, a wheel or a file, the bytes to download and the licence.

        An example is `{"openai/whisper-base": (295_000_000, "Apache-2.0")}`.
        """


@contract
class HasCost(Protocol):
    """A slow converter or extractor that says how slow, so that `cuefuse check` can estimate the time ahead."""

    @property
    def cpu_per_second(self) -> float | Mapping[str, float]:
        """A class attribute: CPU seconds for each second of recording, or that by the name of each model."""


@contract
class SupportsPreload(Protocol):
    """A converter or extractor that loads its network at first use, and keeps it. Threads take turns with it."""

    def preload(self) -> object:
        """Load the network now, unless it is loaded. The service asks for this before its first request."""


@contract
class HasFormerDefaults(Protocol):
    """A component that has gained an option, or changed a default, since models were saved with it."""

    @property
    def former_defaults(self) -> Mapping[str, object]:
        """A class attribute: for each such option, the value that gives the earlier behaviour. Older models get it."""


@contract
class HasCitations(Protocol):
    """A component that names the works to cite where a published evaluation used it."""

    @property
    def citations(self) -> str | Sequence[str] | Mapping[str, str | Sequence[str]]:
        """A class attribute: BibTeX entries, or those by a pattern for a pretrained model's name ("*" is always)."""


@contract
class SupportsExamples(Protocol):
    """A component that brings its own inputs or options for `cuefuse plugins check`."""

    @classmethod
    def examples(cls, folder: Path, /) -> Iterable[object]:
        """Write any files into the empty `folder`, and give `cuefuse.testing.Example` objects or bare inputs."""


@contract
class SupportsState(Protocol):
    """A classifier or fuser that says what a model file keeps of it.

    Without this, its attributes go through skops, which trusts only scikit-learn's types and the importable classes
    that plugins registered. The model then opens only under the same minor version of scikit-learn, and a plugin
    file must stay unchanged and in its place.
    """

    def get_state(self) -> Any:
        """Return all that was learnt, as dicts, lists, numbers, text, arrays and fitted scikit-learn estimators."""

    def set_state(self, state: Any, /) -> object:
        """Take the `state` that `get_state` gave. The component has just been built from its options."""


@contract
class SupportsReportSection(Protocol[S_contra]):
    """An extractor, classifier or fuser that adds a section to the report."""

    def report_section(self, view: S_contra, /) -> Section | None:
        """Return the section, or None. It is called on a new, unfitted instance.

        Args:
            view: For an extractor or classifier, the `cuefuse.sections.LaneView` of each lane that uses it, in turn.
                For a fuser, a dict of them by the lane's name.
        """


@contract
class DrawsSignal(Protocol[S]):
    """An extractor or classifier that draws in a preview, after the signal's own drawing.

    Attributes:
        draws: The class of the signal that it draws.
    """

    draws: type[S]

    def draw(self, signal: S, image: np.ndarray, time: float, scale: float, /) -> np.ndarray | None:
        """Draw `signal` in place. `image`, `time` and `scale` are as in `SupportsDraw`.

        Returns:
            None, or an RGB strip to show under the frame.
        """


# Abilities of readers and converters


@contract
class HasSuffixes(Protocol):
    """A reader that claims files by name. One without is tried on any file that no other reader claims."""

    @property
    def suffixes(self) -> Sequence[str]:
        """A class attribute: endings of names, such as ".wav" or "eda.csv", or "/" for folders. Case is ignored."""


@contract
class SupportsDuration(Protocol):
    """A reader that tells a file's length quickly, so that spans are checked before any slow work."""

    def duration(self, path: Path, /) -> float | None:
        """Return the seconds that the header at `path` states, or None. It is never less than what `read` gives."""


@contract
class SupportsPeek(Protocol):
    """A reader that finds a damaged file quickly, for `cuefuse check`."""

    def peek(self, path: Path, /) -> float | None:
        """Return what `duration` does for `path`, but raise what `read` would wherever the header shows it."""


@contract
class SupportsTake(Protocol[T_co]):
    """A reader that also serves tables and arrays held in memory.

    The reader of ".csv" files gets DataFrames, Series and dicts, and that of ".npy" files gets arrays and lists.
    """

    def take(self, value: Any, /) -> T_co:
        """Return the signal that a file holding `value`, such as a DataFrame or an array, would give."""


@contract
class KeepsLimits(Protocol):
    """A reader that holds a file to the caller's limits while it reads, as the service needs for uploads.

    Without this, a signal's duration is checked only after all of it has been read.

    Attributes:
        keeps_limits: True if it asks `cuefuse.limits.limits()`, and raises `cuefuse.limits.TooLarge` past them.
    """

    keeps_limits: bool


@contract
class HasNameTail(Protocol):
    """A reader of files that a program names after the recording from which it made them."""

    @property
    def name_tail(self) -> str:
        """A class attribute: a regular expression for what the program appends. `cuefuse init` pairs without it."""


@contract
class HasSideFiles(Protocol):
    """A reader of files beside which a device leaves others that hold no measurements."""

    @property
    def side_files(self) -> Mapping[str, tuple[str, ...]]:
        """A class attribute: by a file's name, the names of those beside it that `cuefuse init` should pass over."""


@contract
class OutlivesSignals(Protocol):
    """A converter with a `MultiSession` that goes on where the converter of a further signal raises `NoSignal`."""

    @property
    def outlives(self) -> tuple[type, ...]:
        """A class attribute: those signals. From then on, `push` is given None in their place."""


@contract
class SupportsNeeds(Protocol):
    """A converter of several signals that does without some of them under certain options."""

    @staticmethod
    def needs(options: Mapping[str, Any], /) -> tuple[type, ...]:
        """Return the leading part of `reads` that it takes with these `options`, which include the defaults.

        It is then given only those signals, and nothing is built or downloaded to make the others.
        As the arguments of its session's `push` thus depend on its options, mypy cannot check them.
        """


@contract
class SupportsFinish(Protocol[T_co]):
    """A converter's session that may hold something back until the end."""

    def finish(self) -> T_co | None:
        """Return the last piece of the new signal, or None. No chunk follows."""


@contract
class SupportsResume(Protocol):
    """A converter's session that keeps what it knows across a gap in a stream."""

    def resume(self) -> None:
        """Get ready, after `finish`, for later chunks of the same stream."""


@contract
class SupportsWhole(Protocol[S_contra, T_co]):
    """A converter with a session that does better when all of a recording is at hand."""

    def convert_whole(self, signal: S_contra, /) -> T_co | None:
        """Return what it makes of the whole `signal`. Streams still use the session."""


@contract
class SupportsRevise(Protocol[T]):
    """A converter of video that may know better at the end of a recording than it did on the way."""

    def revise(self, signal: T, /) -> T | None:
        """Return a correction of all that its session gave, or None to keep that.

        Converters that took the first `signal` then run again. A stream cannot go back, and is not revised.
        """


# Abilities of extractors


@contract
class SupportsBatches(Protocol[S_contra]):
    """An extractor that measures several signals in one call, as a network does.

    A batch mixes recordings and windows. Which of them meet varies with the workers and the cache, so a signal's
    features may not depend on the others: mask any padding. A batch that fails or hangs is tried again in parts, so
    only the recording at fault is lost.

    Attributes:
        batch_size: The most signals that one call gets. It may be an option that the constructor stores.
    """

    batch_size: int

    def extract_batch(self, signals: Sequence[S_contra], /) -> Sequence[Features | NoSignal]:
        """Return for each of `signals`, in order, what `extract` gives for it alone.

        Where `extract` would raise `NoSignal`, that error takes the place of the features.
        """


@contract
class Quick(Protocol):
    """An extractor that takes less time than the cache would.

    Attributes:
        quick: True to leave it uncached on a file that serves 1,000 recordings or more.
    """

    quick: bool


@contract
class Verbatim(Protocol):
    """An extractor that passes on the user's own columns.

    Attributes:
        verbatim: True to have a column that is the label refused, and running numbers, ids and clocks left out.
    """

    verbatim: bool


@contract
class HasNamedColumns(Protocol):
    """A `Verbatim` extractor whose options may ask for columns by name."""

    @property
    def named_columns(self) -> Sequence[str]:
        """The columns that are kept even if they look like running numbers, ids or clocks."""


@contract
class HasRate(Protocol):
    """An extractor that resamples sound."""

    @property
    def rate(self) -> float | None:
        """The rate that it resamples to, in Hz, or None where it keeps the recording's."""


@contract
class DescribesFeatures(Protocol):
    """An extractor that says what its features measure, for explanations. Without this, their names are shown."""

    @property
    def feature_descriptions(self) -> Mapping[str, tuple[str, str]]:
        """A class attribute: by a feature's or a column's name, a few words and the unit, which may be empty.

        The entry `{"pitch": ("Pitch of the voice", "Hz")}` also serves `pitch_mean`, and the endings `_std`,
        `_median`, `_min`, `_max`, `_range`, `_p10` and `_p90`.
        """


# Abilities of classifiers and fusers


@contract
class TakesFeatures(Protocol):
    """A classifier that needs series, or needs to tell the lane's extractors apart.

    Attributes:
        takes_features: True to get as `X` a list of `Features`, one for each row. Their summaries may hold NaN, and
            so may a series' columns without any value. In a large study each use of `frames` or `times` reads a
            file, so take them once, and keep only what is needed.
    """

    takes_features: bool


@contract
class Absolute(Protocol):
    """A classifier that reads features as they were measured, such as a position or a probability.

    Attributes:
        absolute: True to have its lane refuse `baseline`.
    """

    absolute: bool


@contract
class SkipsGaps(Protocol):
    """A classifier that gives unmeasured values no weight by itself.

    Attributes:
        skips_gaps: True to get NaN in `X`, which is otherwise filled.
    """

    skips_gaps: bool


@contract
class SupportsDetails(Protocol[S_contra]):
    """A classifier that says more about each row than its probabilities."""

    def details(self, X: S_contra, /) -> Sequence[object]:
        """Return one JSON value for each row of `X`, which is as in `predict_proba`.

        The values reach `Prediction.modalities`. In a lane with `window`, a recording gets the list of its windows'.
        In a dict, the key `timeline` may hold a list of `{"start", "stop", "state"}` in order of time. A preview
        shows it as a bar, with colours in the order of the key `states`.
        """


@contract
class SupportsUntrainedDetails(Protocol):
    """A classifier that has details for a preview even where there is no model."""

    def untrained_details(self, X: Sequence[Features], /) -> Sequence[object]:
        """Stand in for `details`. `X` holds the features of one recording's windows. It may raise `NoSignal`."""


@contract
class HasCoefficients(Protocol):
    """A linear classifier, which is explained exactly and quickly if its coefficients reproduce its answers."""

    @property
    def coef_(self) -> np.ndarray:
        """Shape (classes, features), or (1, features) for the second of two classes, as in scikit-learn."""


@contract
class SupportsDelegate(Protocol):
    """A classifier that wraps scikit-learn's trees, and is explained by their paths if those reproduce its answers."""

    def delegate(self, X: np.ndarray, /) -> tuple[Any, Any]:
        """Return the fitted tree or forest that answers, or None, and `X` as that gets it, column for column."""


@contract
class SupportsFit(Protocol):
    """A fuser that learns. It sees only predictions for people whom the classifiers did not see."""

    def fit(self, P: np.ndarray, y: np.ndarray, /, *args: Any, **kwargs: Any) -> object:
        """Learn from one training fold. Of the arguments after `y`, it gets by keyword those that it names.

        Args:
            P: Probabilities of shape (recordings, lanes, classes), NaN where a lane is absent.
            y: Shape (recordings,). The class of each, as 0, 1, ...
            sample_weight: Shape (recordings,). It makes the classes equally likely, and counts a subject's recordings
                for less where they are alike.
            groups: Shape (recordings,). An integer for each recording's subject.
            lane_names: A name for each lane of `P`.
        """


@contract
class PerPattern(Protocol):
    """A fuser that learns, and whose weights depend on which lanes are present.

    Attributes:
        per_pattern: True to be fitted anew for each set of lanes that may be present, with the others all NaN.
    """

    per_pattern: bool


# Abilities of signals. Any class can be a signal.


@contract
class SupportsCut(Protocol):
    """A signal with a clock. It serves spans and `window`. `cuefuse.signals.timed` helps to write one."""

    @property
    def times(self) -> np.ndarray | None:
        """Shape (steps,). The seconds of each step, ascending, or None where this one has no clock."""

    def cut(self, start: float, stop: float, /) -> Self:
        """Return the steps with `start <= time < stop`, with their times as they were."""


@contract
class SupportsJoin(Protocol):
    """A signal whose parts can be laid end to end. It serves `segments` and streams, and a converter may give it."""

    @classmethod
    def join(cls, parts: Sequence[Self], /) -> Self:
        """Return `parts` as one signal. They keep their times, so the gaps between them stay."""


@contract
class Cacheable(Protocol):
    """A converter's signal that the cache can keep although it is no dataclass.

    The cache uses no pickle. It keeps the built-in signals, with sound and video up to 512 MiB. It also keeps a
    dataclass whose fields hold numbers, text, arrays, DataFrames, built-in signals, or lists, tuples and dicts of
    those. Any other dataclass, enum or named tuple within it must be named in the fields' annotations.
    """

    def get_state(self) -> Any:
        """Return all that it holds, as dicts, lists, tuples, numbers, text, arrays and built-in signals."""

    @classmethod
    def from_state(cls, state: Any, /) -> Self:
        """Return the signal whose `get_state` gave `state`."""


@contract
class SupportsSelect(Protocol):
    """A signal whose file may serve many recordings."""

    def select(self, recording: str | None, /) -> Self:
        """Return the part that belongs to the id `recording`, which is None where the caller gave no id."""


@contract
class SupportsChunks(Protocol):
    """A signal that reaches a converter piece by piece."""

    def chunks(self) -> Iterable[Self]:
        """Give the pieces in order of time."""


@contract
class SupportsDraw(Protocol):
    """A converter's signal that draws itself in a preview. `cuefuse.signals.drawing` has helpers."""

    def draw(self, image: np.ndarray, time: float, scale: float, /) -> None:
        """Draw in place.

        Args:
            image: The upright RGB frame, as bytes of shape (height, width, 3).
            time: The frame's seconds on the signal's clock.
            scale: The size of `image` over the video's own.
        """


@contract
class HasExtent(Protocol):
    """A signal that knows when it begins and ends better than its `times` tell."""

    @property
    def extent(self) -> tuple[float, float] | None:
        """The seconds at which its first step begins and its last one ends."""


@contract
class HasDuration(Protocol):
    """A signal that knows its length better than its `times` tell."""

    @property
    def duration(self) -> float | None:
        """Its seconds, without the gaps between joined parts, or None where this one has no clock."""


@contract
class Distinctive(Protocol):
    """A signal that two people may give alike, such as a short answer."""

    @property
    def distinctive(self) -> bool:
        """False if identical files or features under two subjects are no sign of a leak. Left out, it is true."""
