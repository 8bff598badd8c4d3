"""Who speaks when, and which of them is the subject."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cuefuse import Turns, Waveform
from cuefuse.devices import device
from cuefuse.errors import require_libraries
from cuefuse_voice import segmentation, speaker_encoder
from cuefuse_voice.citations import SEGMENTATION, SPEAKER_ENCODER
from cuefuse_voice.delivery import delivery
from cuefuse_voice.listening import FRAME_MARGIN, FRAME_SECONDS, MAX_PIECE_FRAMES, Listener, Piece, Window
from cuefuse_voice.segmentation import RATE, WINDOW_FRAMES, Segmentation
from cuefuse_voice.speaker_encoder import SpeakerEncoder
from cuefuse_voice.voices import Clusters, Voices

# A frame's label is its speaker's rank, 0 for the subject, or one of these.
SILENCE, OVERLAP = -1, -2
# In a file, each window has the say on its middle, and pieces are embedded and joined a minute at a time.
HOP = MAX_PIECE_FRAMES
LOOKAHEAD = (WINDOW_FRAMES - HOP) // 2
BLOCK_WINDOWS = round(60 / FRAME_SECONDS / HOP)
# In a stream both are a second, so that turns come well within the 3 s for which its windows wait by default.
LIVE_HOP = LIVE_LOOKAHEAD = round(1 / FRAME_SECONDS)
# A silence up to this long within one person's speech is a pause in their turn. A stream cannot know who will speak
# next, so it gives less to whoever spoke last.
MAX_PAUSE_FRAMES, MAX_LIVE_PAUSE_FRAMES = round(5 / FRAME_SECONDS), round(1.5 / FRAME_SECONDS)
# Other silence is added to a turn up to this far, for the soft sounds with which words begin and end.
MARGIN_FRAMES = round(0.1 / FRAME_SECONDS)
# The microphone is meant for the subject. Whoever has under half the amplitude of another speaker is away from it,
# and must talk this many seconds more to be the subject. That settles short clips, and hardly matters in long ones.
DISTANT_DECIBELS, DISTANT_SECONDS = 6.0, 10.0
# A level is known from this many seconds, which is more than a cough or a slammed door.
MIN_LEVEL_SECONDS = 1.5
# In a stream, a name passes only to somebody who has talked this many times as much as its holder.
LEAD = 1.5


class Diariser:
    """Finds who speaks when. Whoever talks most is `subject`, and the rest are `other`, `other2` and so on.

    A speaker who is more than 6 dB quieter than another is taken to be away from the microphone, and counts 10 s less.

    A pause of up to 5 s within one person's speech belongs to that turn. Other silence, noise and music belong to
    nobody, except for 0.1 s at each end of a turn. So do the seconds in which two speak at once. Where there is only
    one speaker, up to 5 s of silence at each end is theirs, so a short clip is kept whole.

    In a stream, turns come at most 2.1 s after the sound, and speakers are remembered across gaps in the input. The
    first to speak is `subject`, until somebody has talked 1.5 times as much. A silence goes to whoever spoke last,
    for 1.5 s. A timeline of a file uses the file's turns.

    Speakers are found by clustering pieces of up to 2.5 s by their embeddings, by whether the segmentation network
    heard one speaker in them, and by whether they talk over each other. Two voices may differ more and still be one
    person if one is both higher and brighter, as a raised voice is. They must be more alike if they keep taking turns
    at one level and brightness, with nobody else to talk to.
    """

    reads, gives = Waveform, Turns
    weights = (segmentation.WEIGHTS, speaker_encoder.WEIGHTS)
    downloads: ClassVar = {
        segmentation.WEIGHTS.name: (5_986_908, "MIT"),
        str(speaker_encoder.WEIGHTS.source): (15_747_704, "Apache-2.0"),
    }
    cpu_per_second = 0.016  # By bench_turns.py.
    citations = (SEGMENTATION, SPEAKER_ENCODER)

    def __init__(self) -> None:
        self._segmentation: Segmentation | None = None
        self._encoder: SpeakerEncoder | None = None

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        require_libraries("Finding who speaks when", "torch", "onnxruntime")

    def preload(self) -> None:
        """Load both networks now, and not at first use."""
        self._segmentation = self._segmentation or Segmentation(device())
        self._encoder = self._encoder or SpeakerEncoder(device())

    def convert_whole(self, sound: Waveform) -> Turns:
        """Find the turns of a whole recording. There are none if nobody speaks."""
        listener, voices = self.listener(sound.rate, HOP, LOOKAHEAD), Voices()
        windows = chain(listener.push(sound), listener.finish())
        overlap = [np.zeros(0, bool)]
        waiting: list[Window] = []
        while block := list(islice(windows, BLOCK_WINDOWS)):
            self.embed(block, voices)
            overlap += [window.overlap for window in block]
            waiting += block
            # A window is counted once all the pieces within it are known.
            while waiting and waiting[0].first + len(waiting[0].speaking) <= block[-1].stretch.stop:
                voices.link(waiting.pop(0), HOP / MAX_PIECE_FRAMES)
            voices.join()
        if not voices.pieces:
            return Turns([], [], [], covers=(sound.extent,))
        speakers = voices.speakers()
        by_claim = np.argsort(-_claims(voices.clusters.grouped(speakers)), kind="stable")
        labels = _labels(np.concatenate(overlap), 0, voices.pieces, np.argsort(by_claim)[speakers])
        edges = sound.clock(_elapsed(np.arange(len(labels) + 1)))
        edges[[0, -1]] = sound.extent
        return _turns(_with_pauses(labels), edges)

    def session(self) -> "LiveSession":
        """Start on a stream, whose turns cannot wait for its end."""
        return LiveSession(self)

    def listener(self, rate: float, hop: int, lookahead: int) -> Listener:
        """A `Listener` with these arguments."""
        self._segmentation = self._segmentation or Segmentation(device())
        return Listener(self._segmentation, rate, hop, lookahead)

    def embed(self, windows: Sequence[Window], voices: Voices) -> None:
        """Add the pieces of `windows` to `voices`."""
        pieces = [piece for window in windows for piece in window.pieces]
        if pieces:
            self._encoder = self._encoder or SpeakerEncoder(device())
            utterances = [samples for window in windows for samples in window.utterances]
            voices.add(pieces, self._encoder(utterances), np.array([delivery(samples) for samples in utterances]))


class LiveSession:
    """Names each second's speaker from all that was heard before, and from one second more."""

    def __init__(self, diariser: Diariser) -> None:
        self._diariser, self._voices = diariser, Voices()
        # For each name in order of rank, the main voice of the speaker who has it.
        self._holders: list[int] = []
        self.resume()

    def resume(self) -> None:
        """Go on after `finish`, with later sound in which the same people speak."""
        self._voices.pieces.clear()
        self._listener: Listener | None = None
        # Seconds: the sound taken, the clock's time at its first sample, and the end of the turns given.
        self._heard = self._origin = self._reached = 0.0
        # Who spoke last, and for how many more frames a silence is theirs.
        self._last, self._pause_left = SILENCE, 0

    def push(self, chunk: Waveform) -> Turns | None:
        """Take the next chunk, and give the turns that are now known."""
        if self._listener is None:
            self._listener = self._diariser.listener(chunk.rate, LIVE_HOP, LIVE_LOOKAHEAD)
            self._reached = chunk.extent[0]
        self._heard += chunk.duration
        # A device's clock drifts against the count of its samples.
        self._origin = chunk.extent[1] - self._heard
        parts = [self._turns(window) for window in self._listener.push(chunk)]
        return Turns.join(parts) if parts else None

    def finish(self) -> Turns | None:
        """Give the last turns."""
        window = next(self._listener.finish(), None) if self._listener else None
        return self._turns(window, last=True) if window else None

    def _turns(self, window: Window, last: bool = False) -> Turns:
        voices, stretch = self._voices, window.stretch
        voices.pieces = [piece for piece in voices.pieces if piece.frames[-1] >= window.first]
        self._diariser.embed([window], voices)
        voices.link(window, LIVE_HOP / MAX_PIECE_FRAMES)
        ranks = self._ranks() if window.pieces else np.zeros(0, np.intp)
        labels = _labels(window.overlap, stretch.start, window.pieces, ranks)
        for frame, label in enumerate(labels):
            if label != SILENCE:
                self._last, self._pause_left = label, MAX_LIVE_PAUSE_FRAMES
            elif self._pause_left:
                labels[frame] = self._last
                self._pause_left -= 1
        edges = np.maximum(self._origin + _elapsed(np.arange(stretch.start, stretch.stop + 1)), self._reached)
        edges[0] = self._reached
        self._reached = edges[-1] = self._origin + self._heard if last else edges[-1]
        return _turns(labels, edges)

    def _ranks(self) -> NDArray[np.intp]:
        """The rank of each voice's speaker. A speaker keeps theirs until another leads them by `LEAD`."""
        voices = self._voices
        renumbered = voices.join()
        speakers = voices.speakers()
        claims = _claims(voices.clusters.grouped(speakers))
        named = speakers[renumbered[self._holders]]
        order = list(dict.fromkeys([*named, *range(len(claims))]))
        for rank in range(len(order)):
            rival = rank + int(claims[order[rank:]].argmax())
            if claims[order[rival]] > LEAD * max(claims[order[rank]], 0):
                order[rank], order[rival] = order[rival], order[rank]
        self._holders = [int(np.argmax(voices.clusters.seconds * (speakers == speaker))) for speaker in order]
        ranks: NDArray[np.intp] = np.argsort(order)[speakers]
        return ranks


def _claims(speakers: Clusters) -> NDArray[np.float64]:
    """Each speaker's claim to be the subject, in seconds of speech."""
    levels = speakers.level
    loudest = levels[speakers.seconds >= MIN_LEVEL_SECONDS].max(initial=-np.inf)
    claims: NDArray[np.float64] = speakers.seconds - DISTANT_SECONDS * (levels < loudest - DISTANT_DECIBELS)
    return claims


def _labels(
    overlap: NDArray[np.bool_], first: int, pieces: Iterable[Piece], ranks: NDArray[np.intp]
) -> NDArray[np.intp]:
    """A label for each frame of `overlap`, which begins with the frame `first`. `ranks` has one for each voice."""
    labels = np.where(overlap, OVERLAP, SILENCE)
    for piece in pieces:
        labels[piece.frames - first] = ranks[piece.voice]
    return labels


def _with_pauses(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """A whole recording's labels, with pauses and margins given to their speakers."""
    filled = labels.copy()
    # A lone speaker also has the short silences at either end.
    outside = 0 if labels.max() == 0 else SILENCE
    for start, stop in zip(*_runs(labels), strict=True):
        if labels[start] != SILENCE:
            continue
        before = labels[start - 1] if start else outside
        after = labels[stop] if stop < len(labels) else outside
        if before == after and stop - start <= MAX_PAUSE_FRAMES:
            filled[start:stop] = before
            continue
        margin = min(MARGIN_FRAMES, (stop - start) // 2)
        if start:
            filled[start : start + margin] = before
        if stop < len(labels):
            filled[stop - margin : stop] = after
    return filled


def _runs(labels: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first frame of each run of one label, and the frame after its last."""
    changes = np.flatnonzero(np.diff(labels)) + 1
    return np.append(0, changes), np.append(changes, len(labels))


def _elapsed(frames: NDArray[np.intp]) -> NDArray[np.float64]:
    """The seconds of sound before each of these frames."""
    return frames * FRAME_SECONDS + FRAME_MARGIN / RATE


def _turns(labels: NDArray[np.intp], edges: NDArray[np.float64]) -> Turns:
    """The turns in frames with these labels. `edges` has the time at which each begins, and the last ends."""
    starts, stops = _runs(labels)
    spoken = labels[starts] >= 0
    names = [{0: "subject", 1: "other"}.get(rank, f"other{rank}") for rank in labels[starts[spoken]]]
    return Turns(edges[starts[spoken]], edges[stops[spoken]], names, covers=((edges[0], edges[-1]),))
