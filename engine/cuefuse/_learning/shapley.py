"""Shapley values within a given number of calls: exact for a few players, and otherwise from sampled orders.

The sampling is that of Štrumbelj and Kononenko, "Explaining prediction models and individual predictions with feature
contributions". Where calls allow, each order is also walked backwards, which makes it exact for interactions of two
players.
"""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np

# Beyond this many orders, the sampling error is far below the differences between two fits of a classifier.
MAX_WALKS = 64
# More players than this have more coalitions than any budget of calls.
MAX_EXACT_PLAYERS = 16


@dataclass(frozen=True)
class Coalitions:
    """The inputs to ask a classifier about, and how its answers give each player's share.

    Attributes:
        kept: Shape (calls, players). Which players keep their own values. In the last call all do.
        reference: Shape (calls,). The reference from which the others take theirs.
        block: Shape (players,). Where calls are too few, players join and leave in blocks, and split a block's share.
        joiner, before, after, weight: For each marginal contribution, its block, its two calls and its weight.
        exact: Whether every coalition is there.
    """

    kept: np.ndarray
    reference: np.ndarray
    block: np.ndarray
    joiner: np.ndarray
    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray
    exact: bool

    @classmethod
    def within(cls, calls: int, priority: np.ndarray, references: int, random: np.random.Generator) -> Self:
        """Choose at most `calls` coalitions, or a pair of orders for each reference if that takes more.

        Args:
            priority: Shape (players,). Where not all can be told apart, the highest are.
            references: How many there are. All are used equally often.
        """
        players = len(priority)
        if players <= MAX_EXACT_PLAYERS and references * 2**players <= max(calls, references):
            return cls._all(players, references)
        pair = 2 * references
        walks = max(min(calls // (players + 1), MAX_WALKS) // pair, 1) * pair
        if references == 1 and players < calls < walks * (players + 1):
            walks = 1  # One order that tells the players apart says more than two that cannot.
        steps = min(players, max(calls // walks - 1, 1))
        return cls._walks(_blocks(priority, steps, random), walks, references, random)

    @classmethod
    def _all(cls, players: int, references: int) -> Self:
        codes = np.tile(np.arange(2**players), references)
        kept = (codes[:, None] >> np.arange(players)) % 2 == 1
        before, joiner = np.nonzero(~kept)
        by_size = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
        weight = by_size[kept.sum(axis=1)[before]] / references
        reference = np.repeat(np.arange(references), 2**players)
        return cls(kept, reference, np.arange(players), joiner, before, before + 2**joiner, weight, exact=True)

    @classmethod
    def _walks(cls, block: np.ndarray, walks: int, references: int, random: np.random.Generator) -> Self:
        steps = block.max() + 1
        forwards = random.permuted(np.tile(np.arange(steps), ((walks + 1) // 2, 1)), axis=1)
        turns = np.vstack([forwards, steps - 1 - forwards])[:walks]
        kept = turns[:, None, block] < np.arange(steps + 1)[:, None]
        before = (turns + (steps + 1) * np.arange(walks)[:, None]).ravel()
        reference = np.repeat(np.arange(walks) % references, steps + 1)
        joiner, weight = np.tile(np.arange(steps), walks), np.full(len(before), 1 / walks)
        return cls(kept.reshape(-1, len(block)), reference, block, joiner, before, before + 1, weight, exact=False)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Players × classes from calls × classes. They sum to the last call's value less the references' mean."""
        sizes = np.bincount(self.block)
        totals = np.zeros((len(sizes), values.shape[1]))
        np.add.at(totals, self.joiner, (values[self.after] - values[self.before]) * self.weight[:, None])
        return (totals / sizes[:, None])[self.block]


def _blocks(priority: np.ndarray, steps: int, random: np.random.Generator) -> np.ndarray:
    """Each player's step. Three quarters of the steps go to one player each, and the other players share the rest."""
    if len(priority) == steps:
        return np.arange(steps)
    alone = 3 * steps // 4
    order = np.argsort(-priority, kind="stable")
    block = np.empty(len(priority), dtype=int)
    block[order[:alone]] = np.arange(alone)
    block[order[alone:]] = alone + random.permutation(len(priority) - alone) % (steps - alone)
    return block
