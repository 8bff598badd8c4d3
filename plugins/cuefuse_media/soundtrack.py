"""Decoding a container's sound onto the container's clock."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from cuefuse.errors import InputError, NoSignal, UnreadableFile
from cuefuse_media.containers import missing_share_of_wav, start_time, stated_duration

# Longer than a day in court; decoded at 48 kHz, it is a temporary file of 8 GB.
MAX_HOURS = 12
# Timestamps from live capture jitter by a packet or two of 20 ms, though the sound is unbroken.
JITTER_SECONDS = 0.05
# A step back longer than this is a clock that restarted, as in joined files, and not sound that overlaps.
RESTART_SECONDS = 1.0
# A step forward longer than this is a corrupt timestamp.
MAX_GAP_SECONDS = 3600
# A few bad packets or a clipped ending leave a recording usable; more, and it is another recording.
MAX_LOST_SHARE = 0.05
# Stated durations may include a codec's priming and padding: up to three MP3 frames at 8 kHz.
PADDING_SECONDS = 0.25
# Frames are converted together, since each call costs more than a frame's arithmetic.
BATCH_SAMPLES = 2**16


class Soundtrack:
    """The main audio track of an open container, as mono blocks at the `rate` with which it begins."""

    def __init__(self, container: InputContainer, path: Path, channel: int | None) -> None:
        if not container.streams.audio:
            raise NoSignal("The file has no audio track.")
        self._container, self._path, self._channel = container, path, channel
        # The first track marked as default, as a player would choose.
        self._stream = max(
            container.streams.audio, key=lambda s: av.stream.Disposition.default in s.disposition
        )
        if self._stream.codec_context is None:
            raise UnreadableFile(f"{path} holds sound of an unknown codec. Export it again as WAV.")
        self._check_length(stated_duration(container) or 0)
        self._check_loss(missing_share_of_wav(path))
        frames = self._decode()
        first = next(frames, None)
        if first is None:
            raise NoSignal("The audio track is empty.")
        self.rate = first.sample_rate
        self._frames = chain([first], frames)
        alone = len(container.streams) == 1 and first.pts is not None
        self._origin = first.time if alone else start_time(container)
        self._elapsed = 0.0

    def blocks(self) -> Iterator[np.ndarray]:
        """Consecutive float32 samples from the container's start, with zeros where the track has no sound."""
        # A broadcast or a call can change its rate or channels midway.
        for _, frames in groupby(self._frames, lambda f: (f.sample_rate, f.format.name, f.layout.name)):
            converter = av.AudioResampler("flt", rate=self.rate)
            for batch in chain(self._batches(frames), [None]):
                if isinstance(batch, float):
                    yield from self._silence(batch)
                else:
                    yield from map(self._mono, converter.resample(batch))

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Every frame that decodes. At the end, refuses a file of which too much did not."""
        stream, decoder = self._stream, self._stream.codec_context
        stated = stated_duration(self._container)
        if stated and stream.duration:
            stated, timed = float(stream.duration * stream.time_base), [stream]
            begins = float((stream.start_time or 0) * stream.time_base)
        else:
            # The sound may rightly end before the picture, so the file's end is that of any stream.
            timed, begins = list(self._container.streams), start_time(self._container)
        good = bad = 0
        last = {}
        for packet in self._container.demux(timed):
            if packet.pts is not None:
                last[packet.stream_index] = packet
            if packet.stream is stream:
                try:
                    yield from decoder.decode(packet)
                    good += packet.size
                except av.FFmpegError:
                    bad += packet.size
        lost = bad / max(good + bad, 1)
        if stated:
            ends = (float((p.pts + (p.duration or 0)) * p.time_base) for p in last.values())
            lost += max(begins + stated - max(ends, default=begins) - PADDING_SECONDS, 0) / stated
        self._check_loss(lost)

    def _batches(self, frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | float]:
        """Frames of one format joined into longer ones, and the seconds of each gap. Overlaps are dropped."""
        queue = av.AudioFifo()
        for frame in frames:
            time = frame.time
            step = 0.0 if time is None else time - self._origin - self._elapsed
            if step < -RESTART_SECONDS:
                self._origin += step
            elif step < -JITTER_SECONDS:
                continue
            elif step > JITTER_SECONDS or (step > 0 and not self._elapsed):
                if queued := queue.read():
                    yield queued
                self._elapsed += step
                yield step
            frame.pts = None  # Else the queue demands timestamps without jitter.
            queue.write(frame)
            self._elapsed += frame.samples / frame.sample_rate
            if queue.samples >= BATCH_SAMPLES and (queued := queue.read()):
                self._check_length(self._elapsed)
                yield queued
        if queued := queue.read():
            yield queued

    def _silence(self, seconds: float) -> Iterator[np.ndarray]:
        if seconds > MAX_GAP_SECONDS:
            raise UnreadableFile(
                f"{self._path} has timestamps that jump by {seconds:.0f} s. Export it again."
            )
        self._check_length(self._elapsed)
        for left in range(round(seconds * self.rate), 0, -BATCH_SAMPLES):
            yield np.zeros(min(left, BATCH_SAMPLES), np.float32)

    def _mono(self, frame: av.AudioFrame) -> np.ndarray:
        channels = frame.layout.nb_channels
        samples = np.frombuffer(frame.planes[0], np.float32, frame.samples * channels).reshape(-1, channels)
        if self._channel is None:
            mono = samples @ np.full(channels, 1 / channels, np.float32)
        elif self._channel <= channels:
            mono = samples[:, self._channel - 1]
        else:
            raise InputError(
                f"{self._path} has {channels} audio channel(s), so `channel = {self._channel}` cannot be read. "
                "Channels are counted from 1; leave the option out to average them."
            )
        if not np.isfinite(mono).all():
            raise UnreadableFile(f"{self._path} holds samples that are NaN or infinite. Export it again.")
        return mono

    def _check_length(self, seconds: float) -> None:
        if seconds > MAX_HOURS * 3600:
            raise InputError(f"{self._path} lasts more than {MAX_HOURS} hours. Split it into shorter files.")

    def _check_loss(self, share: float) -> None:
        if share > MAX_LOST_SHARE:
            raise UnreadableFile(
                f"{self._path} is cut short or damaged: {min(share, 1):.0%} of its sound is lost. "
                "Copy it again, or export what is left to a new file."
            )
