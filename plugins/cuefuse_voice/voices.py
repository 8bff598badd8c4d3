"""Which pieces of speech are one person's, by agglomerative clustering in two stages.

The segmentation network says whether pieces within one of its windows have one speaker, and embeddings compare pieces
however far apart. The first stage joins pieces into voices, only where it is sure, and for good, which keeps memory
flat. The second groups voices into speakers, afresh whenever asked. No one cosine parts two like people and also
joins one person's shout to their murmur, so what it asks of two voices depends on how they speak and take turns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cuefuse_voice.listening import FRAME_SECONDS, Piece, Window
from cuefuse_voice.speaker_encoder import DIMENSIONS

Array = NDArray[np.float64]

# The figures below were chosen on half of the speakers of the Real-life Trial data, of emodb and of a Javanese corpus
# of acted emotions, and on the sample conversation of pyannote.audio.
# The least mean cosine between the pieces of one voice, and how far the network's dissent raises it.
MIN_VOICE_SIMILARITY, DISSENT_WEIGHT = 0.78, 0.12
# The least cosine between the mean embeddings of one speaker's voices.
MIN_SPEAKER_SIMILARITY = 0.78
# The network's assent lowers both only a little, since it often misses a change between people of one pitch.
ASSENT_WEIGHT = 0.05
# A voice that is this much higher and brighter than another may be the same one raised, and this much less is asked.
RAISED_OCTAVES, RAISED_DECIBELS, RAISED_ALLOWANCE = 1.0, 12.0, 0.15
# Two voices are in dialogue if they have this share of all speech, and the lesser has this share of theirs.
MIN_DIALOGUE_SHARE, MIN_PARTNER_SHARE = 0.9, 0.1
# The lesser must also take this many turns, of a mean length in this range. Shorter ones are single sentences, which
# may be one person's moods, and longer ones may be one person who has moved.
MIN_TURNS, MIN_TURN_SECONDS, MAX_TURN_SECONDS = 4, 3.6, 13.0
# A shorter piece is too unsure to count as a change of voice.
MIN_CHANGE_SECONDS = 0.8
# Within these dB of level and of brightness, neither distance nor effort explains why two voices differ. Of two such
# voices in dialogue, this cosine is asked.
MAX_LEVEL_DIFFERENCE, MAX_BRIGHTNESS_DIFFERENCE, MIN_DIALOGUE_SIMILARITY = 6.0, 8.0, 0.89
# With fewer seconds than this a mean embedding is noisy, so less is asked of it and the network counts in full.
# With more, the network's dissent is ignored, since it also takes a leap of mood for another speaker.
SHORT_SECONDS, SHORT_ALLOWANCE, SHORT_DISSENT_WEIGHT = 8.0, 0.1, 0.25
# Nobody talks over themselves: this many seconds of it raise the cosine that is asked by this much.
OVERLAP_SECONDS, OVERLAP_WEIGHT = 0.5, 0.2
# The network's opinion counts half once it rests on this many seconds × seconds of speech.
HALF_EVIDENCE = 3.0
# Beyond this many voices the shortest joins its closest regardless, which bounds the time and memory of each step.
MAX_VOICES = 40


@dataclass(frozen=True)
class Clusters:
    """Sums over the pieces in each cluster, so that joining two clusters is adding their rows and columns.

    Attributes:
        seconds: Shape (clusters,). The speech.
        delivery: Shape (clusters, 4). Level, pitch and brightness, each × seconds, and the seconds that have a pitch.
        embeddings: Shape (clusters, dimensions). Embedding × seconds.
        links: Shape (4, clusters, clusters). For each pair: seconds × seconds that the network gave to one speaker,
            the same that it gave to two, seconds in which the two spoke at once, and times that one followed the other.
    """

    seconds: Array
    delivery: Array
    embeddings: Array
    links: Array

    @property
    def level(self) -> Array:
        """The mean of each cluster, in dB of full scale."""
        return self.delivery[:, 0] / self.seconds

    @property
    def pitch(self) -> Array:
        """The mean of each cluster, in octaves. NaN where it has none."""
        return self.delivery[:, 1] / np.where(self.delivery[:, 3] > 0, self.delivery[:, 3], np.nan)

    @property
    def brightness(self) -> Array:
        """The mean of each cluster, in dB."""
        return self.delivery[:, 2] / self.seconds

    def grouped(self, groups: NDArray[np.intp]) -> "Clusters":
        """The sums for `groups`, which gives each cluster's group as a number from 0."""
        members = np.eye(groups.max(initial=-1) + 1)[groups].T
        links = members @ self.links @ members.T
        return Clusters(members @ self.seconds, members @ self.delivery, members @ self.embeddings, links)


class Voices:
    """The voices heard so far.

    Attributes:
        clusters: One for each voice.
        pieces: Those whose `voice` is kept up to date. Drop a piece once nothing needs it.
    """

    def __init__(self) -> None:
        self.clusters = Clusters(np.zeros(0), np.zeros((0, 4)), np.zeros((0, DIMENSIONS)), np.zeros((4, 0, 0)))
        self.pieces: list[Piece] = []
        self._last_voice: int | None = None

    def add(self, pieces: Sequence[Piece], embeddings: NDArray[np.float32], delivery: Array) -> None:
        """Take new pieces, each as a voice of its own, with the embedding and the `delivery` of each."""
        known = self.clusters
        for voice, piece in enumerate(pieces, len(known.seconds)):
            piece.voice = voice
        seconds = np.array([len(piece.frames) * FRAME_SECONDS for piece in pieces])
        measures = np.column_stack([np.nan_to_num(delivery), ~np.isnan(delivery[:, 1])])
        self.pieces += pieces
        self.clusters = Clusters(
            np.concatenate([known.seconds, seconds]),
            np.concatenate([known.delivery, measures * seconds[:, None]]),
            np.concatenate([known.embeddings, embeddings * seconds[:, None]]),
            np.pad(known.links, [(0, 0), (0, len(pieces)), (0, len(pieces))]),
        )
        for piece in sorted(pieces, key=lambda piece: piece.frames.mean()):
            if len(piece.frames) * FRAME_SECONDS > MIN_CHANGE_SECONDS:
                if self._last_voice is not None:
                    self.clusters.links[3, [self._last_voice, piece.voice], [piece.voice, self._last_voice]] += 1
                self._last_voice = piece.voice

    def link(self, window: Window, weight: float) -> None:
        """Count what `window` says of the pieces within it. Its `weight` allows for how much the windows overlap."""
        alone = window.alone
        # The seconds of each voice that the window gives to each of its three speakers.
        shares = np.zeros((len(self.clusters.seconds), alone.shape[1]))
        for piece in reversed(self.pieces):
            frames = piece.frames - window.first
            if frames[-1] < -len(alone):  # Pieces are in order but for those of one window.
                break
            shares[piece.voice] += alone[frames[(frames >= 0) & (frames < len(alone))]].sum(axis=0) * FRAME_SECONDS
        others = 1 - np.eye(alone.shape[1])
        together = window.speaking.T.astype(float) @ window.speaking * others * FRAME_SECONDS
        parts = shares / np.maximum(shares.sum(axis=0), FRAME_SECONDS)
        evidence = [shares @ shares.T, shares @ others @ shares.T, parts @ together @ parts.T / 4]
        self.clusters.links[:3] += weight * np.array(evidence)

    def join(self) -> NDArray[np.intp]:
        """Join the voices that are surely one. Returns each former voice's new number."""
        voices = _agglomerate(self.clusters, _voice_affinity)
        self.clusters = self.clusters.grouped(voices)
        for piece in self.pieces:
            piece.voice = voices[piece.voice]
        if self._last_voice is not None:
            self._last_voice = voices[self._last_voice]
        return voices

    def speakers(self) -> NDArray[np.intp]:
        """Each voice's speaker, numbered from 0 in the order in which they were first heard."""
        return _agglomerate(self.clusters, _speaker_affinity)


def _agglomerate(clusters: Clusters, affinity: Callable[[Clusters], Array]) -> NDArray[np.intp]:
    """Join the closest two until no affinity is positive and at most `MAX_VOICES` are left. Returns their groups."""
    groups = np.arange(len(clusters.seconds))
    while len(clusters.seconds) > 1:
        scores = affinity(clusters)
        np.fill_diagonal(scores, -np.inf)
        if scores.max() > 0:
            one = scores.max(axis=1).argmax()
        elif len(scores) > MAX_VOICES:
            one = clusters.seconds.argmin()
        else:
            break
        kept, joined = sorted([one, scores[one].argmax()])
        numbers = np.insert(np.arange(len(scores) - 1), joined, kept)
        clusters, groups = clusters.grouped(numbers), numbers[groups]
    return groups


def _voice_affinity(clusters: Clusters) -> Array:
    means = clusters.embeddings / clusters.seconds[:, None]
    opinion = _opinion(clusters)
    support = np.where(opinion > 0, ASSENT_WEIGHT, DISSENT_WEIGHT) * opinion - OVERLAP_WEIGHT * _overlap(clusters)
    affinity: Array = means @ means.T + support - MIN_VOICE_SIMILARITY
    return affinity


def _speaker_affinity(clusters: Clusters) -> Array:
    lengths = np.linalg.norm(clusters.embeddings, axis=1, keepdims=True)
    directions = clusters.embeddings / np.maximum(lengths, np.finfo(float).tiny)
    opinion = _opinion(clusters)
    shortness = np.maximum(1 - np.minimum.outer(clusters.seconds, clusters.seconds) / SHORT_SECONDS, 0)
    asked = MIN_SPEAKER_SIMILARITY - ASSENT_WEIGHT * np.maximum(opinion, 0)
    asked = np.where(_in_dialogue(clusters), MIN_DIALOGUE_SIMILARITY, asked)
    asked += OVERLAP_WEIGHT * _overlap(clusters)
    asked -= shortness * (SHORT_ALLOWANCE + SHORT_DISSENT_WEIGHT * np.minimum(opinion, 0))
    allowance = RAISED_ALLOWANCE * _raised(clusters) * (1 - shortness)
    margin = directions @ directions.T + allowance - asked
    # In the order of joining the allowance counts half, so that like voices go before a shout is joined to either.
    return np.where(margin > 0, margin + (RAISED_ALLOWANCE - allowance) / 2, margin)


def _raised(clusters: Clusters) -> Array:
    """From 0 to 1, where one voice is both higher and brighter than the other."""
    higher = np.subtract.outer(clusters.pitch, clusters.pitch) / RAISED_OCTAVES
    brighter = np.subtract.outer(clusters.brightness, clusters.brightness) / RAISED_DECIBELS
    raised: Array = np.nan_to_num(np.minimum(higher, brighter)).clip(0, 1)
    return raised + raised.T


def _in_dialogue(clusters: Clusters) -> NDArray[np.bool_]:
    """Whether two voices keep taking turns, with nobody else to talk to, at one distance and with one effort."""
    seconds, turns = clusters.seconds, clusters.links[3] / 2
    both, lesser = np.add.outer(seconds, seconds), np.minimum.outer(seconds, seconds)
    partners = (both > MIN_DIALOGUE_SHARE * seconds.sum()) & (lesser > MIN_PARTNER_SHARE * both)
    alternating = (turns >= MIN_TURNS) & (lesser > MIN_TURN_SECONDS * turns) & (lesser < MAX_TURN_SECONDS * turns)
    louder = np.subtract.outer(clusters.level, clusters.level)
    brighter = np.subtract.outer(clusters.brightness, clusters.brightness)
    alike = (abs(louder) < MAX_LEVEL_DIFFERENCE) & (abs(brighter) < MAX_BRIGHTNESS_DIFFERENCE)
    in_dialogue: NDArray[np.bool_] = partners & alternating & alike
    return in_dialogue


def _opinion(clusters: Clusters) -> Array:
    """From -1, where the network always hears two speakers, to 1, where it always hears one."""
    same, different = clusters.links[:2]
    opinion: Array = (same - different) / (same + different + HALF_EVIDENCE)
    return opinion


def _overlap(clusters: Clusters) -> Array:
    """From 0 to 1, where the network hears two speakers who talk over each other."""
    overlap: Array = np.minimum(clusters.links[2] / OVERLAP_SECONDS, 1) * np.maximum(-_opinion(clusters), 0)
    return overlap
