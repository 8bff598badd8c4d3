"""A lane's open set of counts, such as its words: which are used, and their weights. Both are learnt in the fold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from cuefuse._extraction.lane_data import LaneData

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A word is kept if this many training groups used it: one person's own words only identify that person.
MIN_GROUPS_PER_WORD = 2
# The most words that become dense columns, which take 16 kB a sample, and the most in a sparse matrix.
MAX_DENSE_WORDS = 2000
MAX_SPARSE_WORDS = 100_000
# Beside other dense columns, words are condensed to about as many as an extractor of named cues gives.
MAX_COMPONENTS = 32
# With as many components as samples, and each standardised, every sample would be equally far from every other.
MIN_SAMPLES_PER_COMPONENT = 4
# A component whose singular value is under this share of the largest is only rounding.
MIN_SINGULAR_VALUE = 1e-6


def vocabulary(
    data: LaneData,
    samples: np.ndarray,
    groups: np.ndarray,
    among: np.ndarray | None = None,
    limit: int = MAX_DENSE_WORDS,
) -> list[str]:
    """The words of these samples that the most groups used, without any that never vary.

    Args:
        groups: The group of each of the study's recordings.
        among: Which of `data.counts.words` may be chosen. By default all.
        limit: The most words.
    """
    counts, size = data.counts, len(data.counts.words)
    if not size or (among is not None and not among.any()):
        return []
    kept = np.isin(counts.samples, samples, kind="table") & (counts.values != 0)
    columns, values = counts.columns[kept], counts.values[kept]
    uses = np.sort(groups[data.owner[counts.samples[kept]]] * size + columns)
    users = np.bincount(uses[np.diff(uses, prepend=-1) > 0] % size, minlength=size)
    usual = np.zeros(size)
    usual[columns] = values
    users[np.bincount(columns, values == usual[columns], size) == len(samples)] = 0
    if among is not None:
        users[~among] = 0
    commonest = np.argsort(-users, kind="stable")[:limit]
    return [counts.words[i] for i in np.sort(commonest[users[commonest] >= MIN_GROUPS_PER_WORD]).tolist()]


@dataclass(frozen=True)
class SparseWords:
    """Makes one sparse matrix of a lane's dense columns, followed by its words as TF-IDF.

    The words are not standardised, which would make the rarest the loudest. The dense columns are, and each
    extractor's are then scaled to vary as much in all as the words do, so that no block drowns another.

    Attributes:
        words: The vocabulary.
        idf: Per word, its inverse document frequency, smoothed as by scikit-learn's `TfidfTransformer`.
        unit: The root mean square length of the training rows' counts, by which all are divided.
        centres, scales: Per dense column, what is subtracted and what it is then multiplied by.
        components: Words × components, where the words are `condensed`. The matrix is then dense.
    """

    words: list[str]
    idf: np.ndarray
    unit: float
    centres: np.ndarray
    scales: np.ndarray
    components: np.ndarray | None = None

    @classmethod
    def fit_transform(
        cls,
        data: LaneData,
        samples: np.ndarray,
        words: list[str],
        dense: np.ndarray,
        blocks: np.ndarray,
        weights: np.ndarray,
    ) -> tuple[Self, "csr_array"]:
        """Learn from the training samples, and give their matrix.

        Args:
            samples: Their numbers, ascending.
            words: The vocabulary.
            dense: Samples × the lane's other columns, each of which varies. NaN is a gap.
            blocks: For each of those columns, the number of its extractor.
            weights: The weight of each sample.
        """
        counts, lengths = data.counts.sparse(samples, words), _lengths(data, samples)
        documents = np.bincount(counts.indices, minlength=len(words))
        idf = np.log((1 + len(samples)) / (1 + documents)) + 1
        unit = float(np.sqrt(np.mean(np.square(lengths)))) or 1.0
        weighted = _tf_idf(counts, idf, lengths / unit)
        shares = weights / weights.sum()
        variance = np.sum(shares @ weighted.power(2) - np.square(shares @ weighted))

        measured = shares @ ~np.isnan(dense)
        centres = shares @ np.nan_to_num(dense) / measured
        variances = shares @ np.square(np.nan_to_num(dense - centres)) / measured
        wanted = max(variance, np.finfo(float).eps) / np.bincount(blocks)[blocks]
        scales = np.sqrt(np.divide(wanted, variances, out=np.zeros(len(blocks)), where=variances > 0))
        learnt = cls(words, idf, unit, centres, scales)
        return learnt, learnt._joined(dense, weighted)

    def condensed(self, matrix: "csr_array", seed: int) -> Self:
        """The same with the words as their main components, by latent semantic analysis of the training `matrix`.

        This is for a classifier that takes only dense columns. It will standardise them, so that no scale could keep
        thousands of words from outweighing the rest.
        """
        from sklearn.utils.extmath import randomized_svd

        count = min(MAX_COMPONENTS, max(matrix.shape[0] // MIN_SAMPLES_PER_COMPONENT, 1))
        _, values, vectors = randomized_svd(matrix[:, len(self.centres) :], count, random_state=seed)
        return replace(self, components=vectors[values > MIN_SINGULAR_VALUE * values[0]].T)

    @property
    def names(self) -> list[str]:
        """Those of the columns that follow the lane's dense ones."""
        if self.components is None:
            return self.words
        return [f"words_component_{number}" for number in range(self.components.shape[1])]

    def transform(self, data: LaneData, samples: np.ndarray, dense: np.ndarray) -> "csr_array | np.ndarray":
        """Samples × the columns of `dense` and the words. A gap in `dense` is put at its column's mean."""
        counts = data.counts.sparse(samples, self.words)
        return self._joined(dense, _tf_idf(counts, self.idf, _lengths(data, samples) / self.unit))

    def fits(self, columns: int) -> bool:
        """Whether it is of so many dense columns, as one from a damaged file may not be."""
        dense = self.centres.shape == self.scales.shape == (columns,)
        condensed = self.components is None or self.components.shape[:-1] == (len(self.words),)
        words = self.idf.shape == (len(self.words),) and isinstance(self.unit, float) and self.unit > 0
        return dense and condensed and words

    def _joined(self, dense: np.ndarray, words: "csr_array") -> "csr_array | np.ndarray":
        from scipy import sparse

        scaled = np.nan_to_num((dense - self.centres) * self.scales)
        if self.components is not None:
            return np.hstack([scaled, words @ self.components])
        if not dense.shape[1]:
            return words
        return sparse.hstack([sparse.csr_array(scaled), words], format="csr")


def _lengths(data: LaneData, samples: np.ndarray) -> np.ndarray:
    """The Euclidean length of each sample's words, known or not."""
    counts = data.counts
    squares = np.square(np.nan_to_num(counts.values)) * counts.is_word[counts.columns]
    return np.sqrt(np.bincount(counts.samples, squares, len(data.owner))[samples])


def _tf_idf(counts: "csr_array", idf: np.ndarray, lengths: np.ndarray) -> "csr_array":
    """Rows × words weighted by `idf`, with each row then brought to its length.

    Where an extractor gives rows of unit length, that is the usual normalisation. Another's totals are not lost.
    """
    rows = np.repeat(np.arange(len(lengths)), np.diff(counts.indptr))
    weighted = counts.copy()
    weighted.data *= idf[counts.indices]
    weighted.data *= lengths[rows] / np.sqrt(np.bincount(rows, np.square(weighted.data)))[rows]
    return weighted
