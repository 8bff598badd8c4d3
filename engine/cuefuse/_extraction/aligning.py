"""Bringing the signals of a converter that takes several into step with each other."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cuefuse._registry.abilities import states_extent
from cuefuse.errors import NoSignal
from cuefuse.signals import Video
from cuefuse.signals.timed import INSTANT, between, extent

# Seconds after a chunk's last frame at which the other signals are cut: more than rounding, and less than any step.
MARGIN = 10 * INSTANT
# Bytes of frames that wait for other signals: 2 s of 720p at 30 a second, which judging a newcomer may take.
MAX_HELD_BYTES = 175_000_000
# Frames of more bytes than 720p overflow that at each newcomer anyway. So they get only this share of it, which holds
# the 0.6 s of 1080p that following somebody takes.
LARGE_FRAME, LARGE_SHARE = 1280 * 720 * 3, 0.65
# Frames that a second decoder reads past to reach those wanted, which costs about as much as seeking.
MAX_SKIPPED = 60
# Live frames cannot be read again, so they are held beyond that size, but not for longer than these seconds.
MAX_HELD_SECONDS = 10.0


class Aligner:
    """Holds the chunks of the leading signal until the others have come as far, and cuts those to the same seconds.

    Args:
        classes: The class of each signal. Those of a converter that takes several have clocks.

    Attributes:
        lead: The place of the signal whose chunks are kept as they are: the video if there is one, or else the first.
        whole: All of that video, where it is at hand. Frames for which there is no room are read from it again.
    """

    def __init__(self, classes: Sequence[type]) -> None:
        self.lead = next((place for place, cls in enumerate(classes) if issubclass(cls, Video)), 0)
        self._held: deque[Any] = deque()
        self._others = {place: _Follower() for place in range(len(classes)) if place != self.lead}
        self._cut_at: float | None = None
        self.whole: Video | None = None
        self._second_decoder = _Decoder()

    def add(self, piece: Any, place: int) -> None:
        """Take the next piece of the signal at this `place` among the converter's."""
        if place != self.lead:
            self._others[place].pieces.append(piece)
        elif not (self._others and isinstance(piece, Video) and self._is_full()):
            self._held.append(piece)
        elif self.whole is not None:
            # Only the times are held.
            self._held.append(Video(partial(self._second_decoder.frames, self.whole, piece.times[0]), piece.times))
        elif piece.times[-1] - self._held[0].times[0] <= MAX_HELD_SECONDS:
            self._held.append(piece)
        else:
            raise NoSignal(f"what is made of the video fell more than {MAX_HELD_SECONDS:g} s behind it")

    def _is_full(self) -> bool:
        sizes = [frame.nbytes for chunk in self._held if chunk.in_memory for frame in chunk]
        share = LARGE_SHARE if sizes and sizes[0] > LARGE_FRAME else 1
        return sum(sizes) >= share * MAX_HELD_BYTES

    def lacks(self, place: int) -> bool:
        """Whether chunks wait for the signal at `place`, of which nothing at all has come."""
        other = self._others.get(place)
        return bool(self._held and other and not other.pieces and not other.lost)

    def lose(self, place: int) -> None:
        """Give None for the signal at `place` from now on, as its converter has found nothing."""
        self._others[place].lost = True

    def end(self, place: int) -> None:
        """Wait no longer for the signal at `place`, of which nothing more comes."""
        if place != self.lead:
            self._others[place].ended = True

    def ready(self) -> Iterator[tuple[Any, ...]]:
        """The chunks for which all signals have come, each as the arguments of the session's `push`."""
        while self._held and all(other.has_reached(self._held[0]) for other in self._others.values()):
            chunk = self._held.popleft()
            if isinstance(chunk, Video) and not chunk.in_memory:
                chunk = Video(list(chunk), chunk.times)
            if self.whole is not None and isinstance(chunk, Video) and all(each.in_memory for each in self._held):
                self._second_decoder.rest(between(self.whole.times, chunk.times[0], math.inf).start)
            arguments = {self.lead: chunk}
            if self._others:
                start = extent(chunk)[0] if self._cut_at is None else self._cut_at  # type: ignore[index]
                self._cut_at = _end(chunk)
                arguments |= {place: other.take(start, self._cut_at) for place, other in self._others.items()}
            yield tuple(arguments[place] for place in sorted(arguments))


class _Decoder:
    """Reads stretches of a video in order.

    An open decoder takes the room of six frames, and a new one must seek, which costs all frames since a key frame.
    So it is let go after a lone stretch, and reads on over the gaps where stretches follow each other closely.
    """

    def __init__(self) -> None:
        self._frames: Iterator[np.ndarray] | None = None
        self._next = -math.inf  # The number of the frame after the last that it gave.
        self._often = False

    def frames(self, video: Video, start: float, first: int, last: int) -> Iterator[np.ndarray]:
        """The frames from `first` up to `last`, counted from the second `start`."""
        before = between(video.times, start, math.inf).start
        near = before - self._next <= MAX_SKIPPED
        if self._frames is None or not near:
            self._frames, self._next, self._often = iter(video.cut(start, math.inf)), before, near
        skipped = int(before - self._next)
        self._next = before + last
        return islice(self._frames, skipped + first, skipped + last)

    def rest(self, reached: int) -> None:
        """Say that no stretch is wanted for now, when the work has `reached` the frame of this number."""
        if not self._often or reached - self._next > MAX_SKIPPED:
            self._frames = None


class _Follower:
    """The pieces of one signal that are still to be cut. The last is kept, to give an empty cut where nothing came."""

    def __init__(self) -> None:
        self.pieces: deque[Any] = deque()
        self.ended = self.lost = False

    def has_reached(self, chunk: Any) -> bool:
        if self.lost or not self.pieces:
            return self.lost
        reached, stop = max(map(_end, self.pieces)), _end(chunk)
        if self.ended or reached > stop + MARGIN:
            return True
        if reached < stop - MARGIN:
            return False
        if states_extent(chunk) or states_extent(self.pieces[-1]):
            return True
        # Frames may share a time, and the row of each must have come.
        since = stop - 2 * MARGIN
        return sum(np.sum(piece.times >= since) for piece in self.pieces) >= np.sum(chunk.times >= since)

    def take(self, start: float, stop: float) -> Any:
        if self.lost:
            self.pieces.clear()
            return None
        parts = [self.pieces[0].cut(start, stop)]
        while len(self.pieces) > 1 and _end(self.pieces[0]) <= stop + MARGIN:
            self.pieces.popleft()
            parts.append(self.pieces[0].cut(start, stop))
        filled = [part for part in parts if _end(part) > -math.inf] or parts[:1]
        return filled[0] if len(filled) == 1 else type(filled[0]).join(filled)


def _end(signal: Any) -> float:
    """The second up to which a piece has come."""
    if states_extent(signal):
        begins, ends = signal.extent
        return ends if ends > begins else -math.inf
    return float(signal.times[-1]) + MARGIN if len(signal.times) else -math.inf
