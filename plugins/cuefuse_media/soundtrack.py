"""Decoding a container's sound onto the container's clock."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse.limits import TooLarge, limits
from cuefuse.signals.waveform import Downmix
from cuefuse_media.containers import (
    BARE_FORMATS,
    RESTART_SECONDS,
    check_length,
    format_name,
    start_time,
    stated_duration,
    tracks,
)
from cuefuse_media.damage import CheckedPackets

# Timestamps from live capture jitter by a packet or two of 20 ms, though the sound is unbroken.
JITTER_SECONDS = 0.05
# A step forward longer than this is a corrupt timestamp.
MAX_GAP_SECONDS = 3600
# Frames are converted together, since each call costs more than a frame's arithmetic.
BATCH_SAMPLES = 2**16


def sound_track(container: InputContainer, path: Path, number: int | None, channel: int | None) -> av.AudioStream:
    """Return an audio track, after checking that it can be read.

    Args:
        container: The open file.
        path: Its name, for messages.
        number: Which audio track, counted from 1. None is the one that a player would choose.
        channel: A channel that the track must have, counted from 1.
    """
    found = container.streams.audio
    if not found:
        raise NoSignal("The file has no audio track.")
    if number and number > len(found):
        raise InputError(
            f"{path} has {len(found)} sound track(s), so `track = {number}` cannot be read. Tracks are counted from 1. "
            "For the left or right of a stereo track, give `channel`."
        )
    track = found[number - 1] if number else max(found, key=lambda t: Disposition.default in t.disposition)
    if track.codec_context is None:
        raise UnreadableFile(f"{path} holds sound of an unknown codec. Export it again as WAV.")
    if channel and track.channels:
        _check_channel(channel, track.channels, path)
    return track


def _check_channel(channel: int, channels: int, path: Path) -> None:
    if channel > channels:
        raise InputError(
            f"{path} has {channels} audio channel(s), so `channel = {channel}` cannot be "
            "read. Channels are counted from 1; leave the option out to average them."
        )


def _drained(queue: av.AudioFifo) -> Iterator[av.AudioFrame]:
    """All that is queued as one frame, if there is any."""
    frame = queue.read()
    if frame:
        yield frame


class Soundtrack:
    """An audio track, chosen as by `sound_track`, as mono blocks at the `rate` with which it begins."""

    def __init__(self, container: InputContainer, path: Path, number: int | None, channel: int | None) -> None:
        track = sound_track(container, path, number, channel)
        self._path, self._channel = path, channel
        self._downmix = Downmix()
        check_length(stated_duration(container, path) or 0, path)
        self._stamped = format_name(container) not in BARE_FORMATS
        # Seconds given so far, and of packets since the last frame that did not decode.
        self._elapsed = self._undecoded = 0.0
        frames = self._decode(container, track)
        first = next(frames, None)
        if first is None:
            raise NoSignal("The audio track is empty.")
        self.rate = first.sample_rate
        self._frames = chain([first], frames)
        self._origin = start_time(container)
        if len(tracks(container)) == 1 and first.time is not None:
            # With no picture to keep in step with, the wait for a codec's priming is not silence.
            self._origin = first.time - self._undecoded

    def blocks(self) -> Iterator[np.ndarray]:
        """Consecutive float32 samples from the container's start, with zeros where the track has no sound."""
        # A broadcast or a call can change its rate or channels midway.
        for (rate, *_), frames in groupby(self._frames, lambda f: (f.sample_rate, f.format.name, f.layout.name)):
            limit = limits().sample_rate
            if rate > limit:
                raise TooLarge(f"{self._path} is sampled at {rate:,} Hz, and the limit is {limit:,.0f}. Resample it.")
            converter = av.AudioResampler("flt", rate=self.rate)
            for batch in chain(self._batches(frames), [None]):
                if isinstance(batch, float):
                    yield from self._silence(batch)
                else:
                    yield from map(self._mono, converter.resample(batch))
                check_length(self._elapsed, self._path)

    def _decode(self, container: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
        decoder = track.codec_context
        packets = CheckedPackets(container, track, self._path)
        for packet in packets:
            try:
                yield from decoder.decode(packet)
            except av.FFmpegError:
                packets.reject(packet)
                self._undecoded += float((packet.duration or 0) * packet.time_base)

    def _batches(self, frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | float]:
        """Frames of one format joined into longer ones, and the seconds of each gap. Overlaps are dropped."""
        queue = av.AudioFifo()
        for frame in frames:
            gap = self._gap_before(frame)
            if gap < 0:
                continue
            if gap or queue.samples >= BATCH_SAMPLES:
                yield from _drained(queue)
            if gap:
                yield gap
            frame.pts = None  # Else the queue demands timestamps without jitter.
            queue.write(frame)
            self._elapsed += gap + frame.samples / frame.sample_rate
        yield from _drained(queue)

    def _gap_before(self, frame: av.AudioFrame) -> float:
        """Seconds without sound before the next frame; negative where it overlaps sound already given."""
        known, self._undecoded = self._undecoded, 0.0
        time = frame.time if self._stamped else None
        if time is None:
            return known
        step = time - self._origin - self._elapsed
        if step < -RESTART_SECONDS:
            self._origin += step
            return 0.0
        if not self._elapsed:
            return max(step, 0.0)
        return step if abs(step - known) > JITTER_SECONDS else known

    def _silence(self, seconds: float) -> Iterator[np.ndarray]:
        if seconds > MAX_GAP_SECONDS:
            raise UnreadableFile(f"{self._path} has timestamps that jump by {seconds:.0f} s. Export it again.")
        check_length(self._elapsed + seconds, self._path)
        for left in range(round(seconds * self.rate), 0, -BATCH_SAMPLES):
            yield np.zeros(min(left, BATCH_SAMPLES), np.float32)

    def _mono(self, frame: av.AudioFrame) -> np.ndarray:
        channels = frame.layout.nb_channels
        samples = frame.to_ndarray().reshape(-1, channels)
        if not np.isfinite(samples).all():
            raise UnreadableFile(f"{self._path} holds samples that are NaN or infinite. Export it again.")
        if self._channel is None:
            return self._downmix(samples)
        _check_channel(self._channel, channels, self._path)
        return samples[:, self._channel - 1]
