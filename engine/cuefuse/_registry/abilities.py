"""The one place where the engine learns what a component or a signal can do.

Each ability is a protocol in `cuefuse.contracts`. A plugin need not inherit from those, so they are told by name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

from cuefuse.errors import PluginError

_FLAGS = ("quick", "verbatim", "takes_features", "absolute", "skips_gaps", "per_pattern", "keeps_limits")
_METHODS = (
    *("duration", "peek", "take", "convert_whole", "revise", "extract_batch", "preload", "check_libraries"),
    *("details", "untrained_details", "report_section", "examples"),
)


@dataclass(frozen=True)
class Abilities:
    """What a component's class declares.

    Attributes:
        reads: The class of signal that a converter or extractor takes; None for a reader of files.
        also_reads: The further classes of a converter that takes several signals.
        outlives: Those of them without which it goes on, where their converters find nothing.
        converts_whole: A converter that has `convert`, and no `session` that could take a signal piece by piece.
        gives: The class of signal that a reader or converter makes.
        suffixes: The endings of the files that a reader claims, in lower case.
        heavy: Whether it runs in worker processes; None where it does not say.
        quick: An extractor that takes less time than the cache would.
        verbatim: An extractor whose features are the user's own columns.
        takes_features: A classifier that gets `Features` in place of a matrix.
        absolute: A classifier that needs features as they were measured.
        skips_gaps: A classifier that gives NaN no weight by itself.
        per_pattern: A fuser that is fitted for each set of lanes.
        keeps_limits: A reader that holds a file to the caller's limits.
        draws: The class of signal that it draws in a preview.
        describes: An extractor that has `feature_descriptions`.
        learns: It has `fit`.
        gives_state, takes_state: It has `get_state`, and `set_state`.
        details, untrained_details, report_section, duration, peek, take, examples, extract_batch, preload,
            convert_whole, revise, check_libraries: It has that method.
    """

    reads: Any
    also_reads: tuple[Any, ...]
    outlives: tuple[Any, ...]
    converts_whole: bool
    gives: Any
    suffixes: tuple[str, ...]
    heavy: bool | None
    quick: bool
    verbatim: bool
    takes_features: bool
    absolute: bool
    skips_gaps: bool
    per_pattern: bool
    keeps_limits: bool
    draws: Any
    describes: bool
    learns: bool
    gives_state: bool
    takes_state: bool
    check_libraries: bool
    details: bool
    untrained_details: bool
    report_section: bool
    duration: bool
    peek: bool
    take: bool
    examples: bool
    extract_batch: bool
    preload: bool
    convert_whole: bool
    revise: bool

    @classmethod
    def of(cls, component: Any) -> Self:
        """From a component's class, or from one that was built."""
        declared: dict[str, Any] = {name: bool(getattr(component, name, False)) for name in _FLAGS}
        declared |= {name: hasattr(component, name) for name in _METHODS}
        declared |= {name: getattr(component, name, None) for name in ("reads", "gives", "draws")}
        also_reads = ()
        if declared["gives"] and isinstance(declared["reads"], tuple) and declared["reads"]:
            declared["reads"], also_reads = declared["reads"][0], declared["reads"][1:]
        suffixes = getattr(component, "suffixes", ())
        return cls(
            also_reads=also_reads,
            outlives=tuple(getattr(component, "outlives", ())),
            converts_whole=hasattr(component, "convert") and (bool(also_reads) or not hasattr(component, "session")),
            suffixes=tuple(suffix.lower() for suffix in ([suffixes] if isinstance(suffixes, str) else suffixes)),
            heavy=bool(component.heavy) if hasattr(component, "heavy") else None,
            describes=hasattr(component, "feature_descriptions"),
            learns=hasattr(component, "fit"),
            gives_state=hasattr(component, "get_state"),
            takes_state=hasattr(component, "set_state"),
            **declared,
        )

    @property
    def inputs(self) -> tuple[Any, ...]:
        """The class of each signal that it takes."""
        return (self.reads, *self.also_reads) if self.reads else ()

    def with_options(self, component: Any, options: Mapping[str, Any]) -> Self:
        """Without the signals that the `component`, a converter's class, does not need with these, all its options."""
        if not (self.also_reads and hasattr(component, "needs")):
            return self
        needed = tuple(component.needs(options))
        if not needed or needed != self.inputs[: len(needed)]:
            raise PluginError(f"`needs` of {component.__name__} must give the first one or more classes in `reads`.")
        return replace(self, also_reads=needed[1:])


def named_columns(extractor: Any) -> tuple[str, ...]:
    """The columns that the user asked a built `verbatim` extractor for by name."""
    return tuple(getattr(extractor, "named_columns", ()))


def feature_descriptions(extractor: type) -> Mapping[str, Any]:
    """What an extractor's class says of its features, by their names."""
    stated = getattr(extractor, "feature_descriptions", None)
    return stated if isinstance(stated, Mapping) else {}


def sample_rate(extractor: Any) -> float | None:
    """The Hz to which a built extractor resamples sound, if it says."""
    rate = getattr(extractor, "rate", None)
    return rate if isinstance(rate, int | float) else None


def batch_size(extractor: Any) -> int | None:
    """The most signals that an extractor, or its class, takes at once, if it gives a number of 1 or more."""
    size = getattr(extractor, "batch_size", None)
    return int(size) if isinstance(size, Integral) and int(size) >= 1 else None


def cpu_per_second(component: type, models: Iterable[str]) -> float | None:
    """The CPU seconds that a class takes for a second of recording with the weights of these names, if it says."""
    cost = getattr(component, "cpu_per_second", None)
    if isinstance(cost, Mapping):
        cost = next((cost[name] for name in models if name in cost), None)
    return float(cost) if isinstance(cost, int | float) else None


def unused_weights(component: type, options: Mapping[str, Any]) -> tuple[Any, ...]:
    """Those of a class's declared weights that it does without, given all its options."""
    return tuple(component.unused_weights(options)) if hasattr(component, "unused_weights") else ()


def stated_download(component: type, name: str) -> tuple[int | None, str | None]:
    """The bytes and the licence of one of a class's downloads, as far as it says."""
    stated = getattr(component, "downloads", None)
    match stated.get(name) if isinstance(stated, Mapping) else None:
        case int() | float() as size, str() as licence:
            return int(size), licence or None
    return None, None


def declared_citations(component: type) -> Any:
    """Whatever a class gives as its `citations`, unchecked."""
    return getattr(component, "citations", None) or ()


def name_tail(reader: type) -> str:
    """A regular expression for what is appended to a recording's name in the names of a reader's files, if any."""
    return str(getattr(reader, "name_tail", ""))


def side_files(reader: type) -> Mapping[str, tuple[str, ...]]:
    """By the name of a file that a reader takes, the names of those beside it that hold no measurements."""
    return getattr(reader, "side_files", {})


def has_session(converter: type) -> bool:
    """Whether a converter can take its signals piece by piece."""
    return hasattr(converter, "session")


def can_finish(session: Any) -> bool:
    """Whether a converter's session may hold something back until the end."""
    return hasattr(session, "finish")


def can_resume(session: Any) -> bool:
    """Whether a converter's session goes on after a gap in a stream."""
    return hasattr(session, "resume")


def can_select(signal: Any) -> bool:
    """Whether a signal, or a class of them, may serve many recordings."""
    return hasattr(signal, "select")


def can_cut(signal: Any) -> bool:
    """Whether a part can be cut from a signal, or from those of a class."""
    return hasattr(signal, "cut")


def can_join(signal: Any) -> bool:
    """Whether parts of a signal can be laid end to end."""
    return hasattr(signal, "join")


def can_chunk(signal: Any) -> bool:
    """Whether a signal reaches a converter piece by piece."""
    return hasattr(signal, "chunks")


def can_draw(signal: Any) -> bool:
    """Whether a signal draws itself in a preview."""
    return hasattr(signal, "draw")


def has_signal_state(signal: Any) -> bool:
    """Whether a signal, or a class of them, says itself what the cache is to keep of it."""
    return hasattr(signal, "get_state") and hasattr(signal, "from_state")


def states_extent(signal: Any) -> bool:
    """Whether a signal says itself when it ends, rather than only when its last step begins."""
    return getattr(signal, "extent", None) is not None


def is_distinctive(signal: Any) -> bool:
    """Whether the same content under two subjects is a leak. Of a class, whether that holds for all its signals."""
    declared = getattr(signal, "distinctive", True)
    return declared is True if isinstance(signal, type) else bool(declared)
