"""Which pieces of speech are one person's, by agglomerative clustering in two stages.

There are two kinds of evidence. The segmentation network says whether pieces within one of its windows have one
speaker, and embeddings compare pieces however far apart. The first stage joins pieces into voices, only where it
is sure, and for good, which keeps memory flat. The second groups voices into speakers, afresh whenever asked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cuefuse_voice.listening import FRAME_SECONDS, Piece, Window
from cuefuse_voice.speaker_encoder import DIMENSIONS

Array = NDArray[np.float64]

# The figures below were chosen on half of the speakers of the Real-life Trial data and of emodb, and on the sample
# conversation of pyannote.audio.
# The least mean cosine between the pieces of one voice, and how far the network's opinion moves it either way.
MIN_VOICE_SIMILARITY, OPINION_WEIGHT = 0.72, 0.12
# The least cosine between the mean embeddings of one speaker's voices, and how far the network's assent lowers it.
MIN_SPEAKER_SIMILARITY, ASSENT_WEIGHT = 0.77, 0.05
# With fewer seconds than this a mean embedding is noisy, so less is asked of it and the network counts in full.
# With more, the network's dissent is ignored, since it also takes a leap of mood for another speaker.
SHORT_SECONDS, SHORT_ALLOWANCE, SHORT_DISSENT_WEIGHT = 8.0, 0.1, 0.25
# Nobody talks over themselves: this many seconds of it raise the cosine that is asked by this much.
OVERLAP_SECONDS, OVERLAP_WEIGHT = 0.5, 0.2
# The network's opinion counts half once it rests on this many seconds × seconds of speech.
HALF_EVIDENCE = 3.0
# Beyond this many voices the closest are joined regardless, which bounds the time and memory of each step.
MAX_VOICES = 100


@dataclass(frozen=True)
class Clusters:
    """Sums over the pieces in each cluster, so that joining two clusters is adding their rows and columns.

    Attributes:
        seconds: Shape (clusters,). The speech.
        decibels: Shape (clusters,). Level × seconds.
        embeddings: Shape (clusters, dimensions). Embedding × seconds.
        links: Shape (3, clusters, clusters). The network's evidence on each pair: seconds × seconds that it gave
            to one speaker, the same that it gave to two, and seconds in which the two spoke at once.
    """

    seconds: Array
    decibels: Array
    embeddings: Array
    links: Array

    def grouped(self, groups: NDArray[np.intp]) -> "Clusters":
        """The sums for `groups`, which gives each cluster's group as a number from 0."""
        members = np.eye(groups.max(initial=-1) + 1)[groups].T
        links = members @ self.links @ members.T
        return Clusters(members @ self.seconds, members @ self.decibels, members @ self.embeddings, links)


class Voices:
    """The voices heard so far.

    Attributes:
        clusters: One for each voice.
        pieces: Those whose `voice` is kept up to date. Drop a piece once nothing needs it.
    """

    def __init__(self) -> None:
        self.clusters = Clusters(np.zeros(0), np.zeros(0), np.zeros((0, DIMENSIONS)), np.zeros((3, 0, 0)))
        self.pieces: list[Piece] = []

    def add(self, pieces: Sequence[Piece], embeddings: NDArray[np.float32], decibels: Array) -> None:
        """Take new pieces, each as a voice of its own, with the embedding and the level of each."""
        known = self.clusters
        for voice, piece in enumerate(pieces, len(known.seconds)):
            piece.voice = voice
        seconds = np.array([len(piece.frames) * FRAME_SECONDS for piece in pieces])
        self.pieces += pieces
        self.clusters = Clusters(
            np.concatenate([known.seconds, seconds]),
            np.concatenate([known.decibels, decibels * seconds]),
            np.concatenate([known.embeddings, embeddings * seconds[:, None]]),
            np.pad(known.links, [(0, 0), (0, len(pieces)), (0, len(pieces))]),
        )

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
        self.clusters.links[:] += weight * np.array(evidence)

    def join(self) -> NDArray[np.intp]:
        """Join the voices that are surely one. Returns each former voice's new number."""
        voices = _agglomerate(self.clusters, _voice_affinity, MAX_VOICES)
        self.clusters = self.clusters.grouped(voices)
        for piece in self.pieces:
            piece.voice = voices[piece.voice]
        return voices

    def speakers(self) -> NDArray[np.intp]:
        """Each voice's speaker, numbered from 0 in the order in which they were first heard."""
        return _agglomerate(self.clusters, _speaker_affinity, MAX_VOICES)


def _agglomerate(clusters: Clusters, affinity: Callable[[Clusters], Array], most: int) -> NDArray[np.intp]:
    """Join the closest two until no affinity is positive and at `most` are left. Returns each cluster's group."""
    groups = np.arange(len(clusters.seconds))
    while len(clusters.seconds) > 1:
        scores = affinity(clusters)
        scores[np.tril_indices_from(scores)] = -np.inf
        kept, joined = np.unravel_index(scores.argmax(), scores.shape)
        if scores[kept, joined] <= 0 and len(scores) <= most:
            break
        numbers = np.insert(np.arange(len(scores) - 1), joined, kept)
        clusters, groups = clusters.grouped(numbers), numbers[groups]
    return groups


def _voice_affinity(clusters: Clusters) -> Array:
    means = clusters.embeddings / clusters.seconds[:, None]
    support = OPINION_WEIGHT * _opinion(clusters) - OVERLAP_WEIGHT * _overlap(clusters)
    affinity: Array = means @ means.T + support - MIN_VOICE_SIMILARITY
    return affinity


def _speaker_affinity(clusters: Clusters) -> Array:
    lengths = np.linalg.norm(clusters.embeddings, axis=1, keepdims=True)
    directions = clusters.embeddings / np.maximum(lengths, np.finfo(float).tiny)
    opinion = _opinion(clusters)
    shortness = np.maximum(1 - np.minimum.outer(clusters.seconds, clusters.seconds) / SHORT_SECONDS, 0)
    support = ASSENT_WEIGHT * np.maximum(opinion, 0) - OVERLAP_WEIGHT * _overlap(clusters)
    support += shortness * (SHORT_ALLOWANCE + SHORT_DISSENT_WEIGHT * np.minimum(opinion, 0))
    affinity: Array = directions @ directions.T + support - MIN_SPEAKER_SIMILARITY
    return affinity


def _opinion(clusters: Clusters) -> Array:
    """From -1, where the network always hears two speakers, to 1, where it always hears one."""
    same, different, _ = clusters.links
    opinion: Array = (same - different) / (same + different + HALF_EVIDENCE)
    return opinion


def _overlap(clusters: Clusters) -> Array:
    """From 0 to 1, where the network hears two speakers who talk over each other."""
    overlap: Array = np.minimum(clusters.links[2] / OVERLAP_SECONDS, 1) * np.maximum(-_opinion(clusters), 0)
    return overlap
