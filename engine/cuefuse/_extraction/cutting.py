"""The part of a signal that one recording uses: its rows, its span, its segments and its windows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from cuefuse._registry.abilities import can_join, can_select
from cuefuse._study.forms import SignalForm
from cuefuse._study.speakers import SUBJECT, SpeakerChoice
from cuefuse.errors import InputError, NoSignal
from cuefuse.signals import Table, Text, Turns
from cuefuse.signals._file_keys import OwnFile
from cuefuse.signals.timed import Spans, duration, extent

# Seconds by which a span may overhang its file: annotations are rounded, and tracks end a few frames apart.
OVERHANG = 0.5
# A window with less than this share of its length filled is dropped, unless none is fuller.
WINDOW_FILL = 0.5


@dataclass(frozen=True)
class Excerpt:
    """The part of a signal that one recording uses. All times are seconds on the file's own clock.

    Attributes:
        id: Picks the rows of a table that serves many recordings.
        files: The recording's files, which pick them too where the table is keyed by file.
        segments: When the subject speaks, or None if all of the span counts.
        window: The length of the windows, of which number 0 begins at `origin`.
        form: What the signal is brought to, if anything.
        speaker: Tells the subject among the speakers of a text or of turns.
        may_overhang: Whether the span may lie outside the file, as the window of a timeline may.
    """

    id: str | None = None
    start: float = -math.inf
    stop: float = math.inf
    segments: Spans | None = None
    window: float | None = None
    origin: float = 0.0
    form: SignalForm | None = None
    speaker: SpeakerChoice | None = None
    may_overhang: bool = False
    files: tuple[OwnFile, ...] = ()

    @property
    def spanned(self) -> bool:
        """Whether it has a start or a stop."""
        return math.isfinite(self.start) or math.isfinite(self.stop)

    @property
    def cuts(self) -> bool:
        """Whether it has a span, segments or windows."""
        return self.spanned or self.segments is not None or self.window is not None

    def rows(self, signal: Any) -> Any:
        """The recording's own part of a signal that may serve many. Any other is given back."""
        if type(signal) is Table:
            return _table_rows(signal, self)
        return signal.select(self.id) if can_select(signal) else signal

    def own(self, signal: Any) -> Any:
        """The recording's own rows of a table, or the subject's words of a text. In turns, the subject is named so."""
        if can_select(signal):
            return self.rows(signal)
        if self.speaker and isinstance(signal, Text) and signal.speakers:
            names = self.speaker.among(signal.speakers)
            if names != set(signal.speakers):
                return _with_subject(signal, names).spoken_by(SUBJECT)
        if self.speaker and isinstance(signal, Turns):
            try:
                return _with_subject(signal, self.speaker.among(signal.speakers))
            except (InputError, NoSignal):
                # Features of a whole conversation need no subject, so only a name that was given must be found.
                if self.speaker.name:
                    raise
        return signal

    def alongside(self, piece: Any, other: Any) -> Any:
        """The part of another signal of the same source that goes with a window's `piece`."""
        limits = extent(piece)
        if not (limits and extent(other)):
            return other
        part = other.cut(*limits)
        return part if self.segments is None else _joined(part, self.segments_within(*limits))

    def overhang(self, length: float | None) -> str | None:
        """Why the span does not fit a file of `length` seconds (None where unknown), if it does not."""
        if self.may_overhang:
            return None
        if self.stop <= 0 or -math.inf < self.start < -OVERHANG:
            return "the span starts before the file does"
        if length is not None and self.start >= length:
            return f"the span starts {self.start:g} s into a file that ends at {length:.2f} s"
        if length is not None and length + OVERHANG < self.stop < math.inf:
            return f"the span stops {self.stop:g} s into a file that ends at {length:.2f} s"
        return None

    def span(self, signal: Any) -> Any:
        """The part of a timed signal that lies within the span."""
        if not self.spanned:
            return signal
        part = signal.cut(self.start, self.stop)
        if extent(part) == (0, 0) and not len(part.times):
            raise NoSignal(f"there is nothing within the span{_clock_advice(signal, self.stop)}")
        return part

    def segments_within(self, begins: float, ends: float) -> list[tuple[float, float]]:
        """The segments that reach into these seconds. Raises `NoSignal` if there are none."""
        inside = [(start, stop) for start, stop in self.segments or () if start < ends and stop > begins]
        if not inside:
            raise NoSignal("none of the subject's segments lies within the recording")
        return inside

    def windows(self, signal: Any) -> Iterator[tuple[int, Any]]:
        """The numbered windows of a timed span, holding only what lies in the segments."""
        begins, ends = extent(signal) or (0.0, 0.0)
        if self.segments is not None:
            signal = _joined(signal, self.segments_within(begins, ends))
        found = False
        if self.window is not None:
            first, last = ((time - self.origin) / self.window for time in (begins, ends))
            for number in range(math.floor(first), math.ceil(last)):
                start = self.origin + number * self.window
                piece = signal.cut(start, start + self.window)
                if duration(piece) >= WINDOW_FILL * self.window:
                    found = True
                    yield number, piece
        if not found:
            yield 0, signal


def file_length(signal: Any) -> float | None:
    """The second at which the file of a signal ends, if it tells. A recording may go on after its last word or turn."""
    limits = extent(signal)
    return None if limits is None or isinstance(signal, Text | Turns) else limits[1]


def _table_rows(table: Table, excerpt: Excerpt) -> Table:
    """Unlike other signals, a table may be keyed by file, and its reader may have moved a device's clock to zero."""
    table = table.select(excerpt.id, excerpt.files)
    if excerpt.cuts:
        table.require_times()
    if table.times is None or not table.notes.origin:
        return table
    start = excerpt.start if math.isfinite(excerpt.start) else excerpt.stop
    if excerpt.segments:
        start = excerpt.segments[0][0]
    length, origin = table.times[-1], table.notes.origin
    is_on_device_clock = not 0 <= start <= length and abs(start - origin) < abs(start) and abs(origin) > length
    return Table(table.data, table.times + origin, series=True) if is_on_device_clock else table


def _clock_advice(signal: Any, stop: float) -> str:
    """The end of a message for a table that begins after a span's `stop`. It is empty for anything else."""
    limits = extent(signal)
    if not (isinstance(signal, Table) and limits and len(signal.data) and stop <= limits[0]):
        return ""
    return (
        ", which ends before the table's first row. If the table has a device's clock, give the reader the option "
        "from_first_row = true"
    )


def _joined(signal: Any, segments: list[tuple[float, float]]) -> Any:
    parts = [signal.cut(start, stop) for start, stop in segments]
    if len(parts) > 1 and not can_join(signal):
        raise InputError(f"A {type(signal).__name__} cannot be joined, so it cannot take `segments`.")
    return type(signal).join(parts) if len(parts) > 1 else parts[0]


def _with_subject(signal: Any, names: set[str]) -> Any:
    """A text or turns in which the speakers of these names, and no others, are called `SUBJECT`."""
    renamed = {SUBJECT: "other"} | dict.fromkeys(names, SUBJECT)
    return replace(signal, speakers=tuple(renamed.get(name, name) for name in signal.speakers))
