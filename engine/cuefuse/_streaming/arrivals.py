"""Making sense of what is pushed: bare values become signals, and chunks are put on one forward clock."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from cuefuse._extraction.stages import Stages
from cuefuse._registry.abilities import states_extent
from cuefuse._streaming.buffer import Buffer, is_empty, reach
from cuefuse._streaming.windows import ROUNDING
from cuefuse.errors import InputError
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform
from cuefuse.signals.timed import extent

# The most by which sound is moved towards its timestamps, in seconds a second. Sound cards err by under a tenth of it.
SLEW = 0.002
# Seconds. A longer wait for a single frame or row is taken for a gap.
SLOWEST_STEP = 1.0
# A chunk of sound is known for a repeat by this many samples, and among this many before it.
REMEMBERED = 64


_HOW = {
    Waveform: "sound as samples with rate=HZ",
    Video: "one RGB frame, height × width × 3 of uint8, with time=SECONDS",
    Skeleton: "poses as cuefuse.Skeleton(frames × joints × 3, joint names, times)",
    Table: "a row as a dict with time=SECONDS, or rows as cuefuse.Table(frame, times)",
    Text: "text as a str",
}


def advice(kinds: Iterable[type]) -> str:
    """How to push these kinds of signal."""
    return f"Give {'; or '.join(_HOW.get(kind, f'a {kind.__name__}') for kind in dict.fromkeys(kinds))}."


def as_signal(value: Any, time: float | None, rate: float | None, follows: float) -> Any:
    """The signal that a pushed value stands for. Samples without a time begin at `follows`."""
    if rate is None and isinstance(value, tuple) and len(value) == 2:
        value, rate = value
    if rate is not None:
        if extent(value) or np.ndim(value) > 2:
            raise InputError("rate is only for bare samples of sound. Frames and signals have times.")
        return Waveform(value, rate, follows if time is None else time)
    if isinstance(value, str):
        return Text(value)
    if isinstance(value, Mapping):
        return Table(dict(value), None if time is None else [time])
    if isinstance(value, np.ndarray) and value.ndim == 3 and time is not None:
        return Video([value], [time])
    if time is not None and extent(value):
        raise InputError(f"A {type(value).__name__} has its own times. Leave out time.")
    return value


def form(signal: Any) -> Any:
    """What chunks must share to be joined. A video's frames are checked on the way."""
    if isinstance(signal, Waveform):
        return signal.rate
    if isinstance(signal, Skeleton):
        absent = signal.confidence is None, signal.image is None, signal.head_angles is None
        return signal.joints, signal.flat, signal.root_relative, *absent
    if isinstance(signal, Table):
        return set(signal.data.columns)
    if isinstance(signal, Video):
        # A file's frames are alike, and are not decoded twice.
        images = map(np.asarray, signal if signal.in_memory else islice(signal, 1))
        forms = {(image.shape, image.dtype) for image in images}
        for shape, kind in forms:
            if kind != np.uint8 or shape[2:] != (3,) or not all(shape):
                raise InputError(f"A frame must be RGB, height × width × 3 of uint8, not {shape} of {kind}.")
        if len(forms) > 1:
            raise InputError("The frames of one chunk must have one size. Push them one by one.")
        return forms
    return None


def _copies(signal: Any) -> Iterable[Any]:
    """The signal in pieces that share no memory with it, since devices write their next chunk into the same array."""
    if not isinstance(signal, Video):
        return [deepcopy(signal)]
    if not signal.in_memory:
        return [signal]
    return (Video(list(map(np.array, chunk)), chunk.times.copy()) for chunk in signal.chunks())


class Feed:
    """One kind of signal under one input's name. Times are on its own clock, counted from `zero`.

    Attributes:
        offset: The stream's time at `zero`.
        reached: Nothing more is taken from before this time.
        end: When the last chunk ended.
        resting: The caller has said that nothing is coming for now.
    """

    def __init__(self, jitter: float, offset: float, zero: float) -> None:
        self.offset, self.zero = offset + zero, zero
        self.stages, self._jitter = Stages(Buffer, clocked=True), jitter
        self.reached = self.end = -math.inf
        self.resting = False
        self._form: Any = None
        # The start and first samples of the latest chunks of sound.
        self._heard: deque[tuple[float, bytes]] = deque(maxlen=REMEMBERED)

    def check(self, signal: Any) -> None:
        """Refuse a timed chunk before anything has changed."""
        form(signal)
        if isinstance(signal, Waveform) and self._heard and signal.extent[0] == self._heard[-1][0] == 0:
            raise InputError("this chunk starts at 0 s, like the last. Give each Waveform its own start.")

    def push(self, signal: Any) -> bool:
        """Take whatever part of a timed chunk is new. Returns whether any was."""
        signal = self._new_sound(signal) if isinstance(signal, Waveform) else self._new_steps(signal)
        if signal is None or is_empty(signal):
            return False
        before = self.reached
        begins, reached = reach(signal)
        shape = form(signal)
        # Steps carry their own times across a gap, and samples do not.
        if shape != self._form or (isinstance(signal, Waveform) and begins - before > self._leeway(signal)):
            self.stages.finish()
        self.reached, self._form, self.resting = reached, shape, False
        if reached > begins:
            _, self.end = extent(signal) or (begins, reached)
        else:
            # A single step lasts about as long as the one before it did.
            self.end = reached + (begins - before if begins - before <= SLOWEST_STEP else 0)
        for piece in _copies(signal):
            self.stages.give(piece)
        return True

    def _leeway(self, sound: Waveform) -> float:
        return self._jitter + 1 / sound.rate

    def _new_sound(self, sound: Waveform) -> Waveform | None:
        stamp = sound.extent[0]
        mark = stamp, next(sound.blocks(REMEMBERED)).tobytes()
        if mark in self._heard:
            return None
        self._heard.append(mark)
        error = stamp - self.reached
        if abs(error) > self._leeway(sound):
            return sound.cut(self.reached, math.inf)
        most = SLEW * sound.duration
        return Waveform(sound.samples, sound.rate, self.reached + min(max(error, -most), most))

    def _new_steps(self, signal: Any) -> Any:
        if isinstance(signal, Text | Turns):
            new = signal.cut(self.reached, math.inf)
            # The pause since the last words is part of the conversation, and no gap in the input.
            follows = new.covers and math.isfinite(self.reached) and not self.resting
            return replace(new, covers=((self.reached, reach(new)[1]),)) if follows else new
        # A signal that states its extent ends after its last step, so the next may lie on `reached`.
        first = np.searchsorted(
            signal.times, self.reached + (-ROUNDING if states_extent(signal) else ROUNDING), "right"
        )
        if first == len(signal.times):
            return None
        return signal.cut(float(signal.times[first]), math.inf) if first else signal

    def rest(self) -> None:
        """End the present run of chunks, as the caller has said that nothing is coming for now."""
        self.resting = True
        self.stages.finish()
        for buffer in self.stages.sinks:
            if buffer.reached == math.inf:
                buffer.add(None)
