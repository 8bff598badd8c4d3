"""The forward-backward algorithm on many sequences at once."""

from typing import NamedTuple

import numpy as np


class Posterior(NamedTuple):
    """What an HMM makes of sequences of clips.

    Attributes:
        states: Shape (clips, states). The probability of each state, given the clip's whole sequence.
        logs: Shape (clips,). Each clip's log-likelihood, given the clips before it.
        before: Shape (clips, states). The filtered probabilities at the previous clip; zero where there is none.
        after: Shape (clips, states). A clip's outer product of `before` and `after`, times the transition matrix,
            is the probability of each step into it.
    """

    states: np.ndarray
    logs: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def steps(self, transitions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Count the expected steps from state to state, shape (states, states), given a weight per clip."""
        return (self.before.T * weights) @ self.after * transitions


def posterior(start: np.ndarray, transitions: np.ndarray, likelihoods: np.ndarray, fresh: np.ndarray) -> Posterior:
    """Run the scaled forward-backward algorithm (Rabiner, 1989) on sequences that are laid end to end.

    Args:
        start: Shape (states,). The probability that a sequence begins in each state.
        transitions: Shape (states, states). The probability of a step from the row's state to the column's.
        likelihoods: Shape (clips, states). The likelihood of each clip in each state.
        fresh: Shape (clips,). True at the first clip of each sequence.
    """
    # It imports numba, which a process that only holds the classifier need not.
    from cuefuse_blob.patterns.recursions import forward_backward

    # One type and layout for each argument, so that the loop is compiled once.
    start, transitions, likelihoods = (np.array(each, float, order="C") for each in (start, transitions, likelihoods))
    clips, states = likelihoods.shape
    # The loop checks no index, and these may come from a damaged model file.
    if (start.shape, transitions.shape, np.shape(fresh)) != ((states,), (states, states), (clips,)):
        raise ValueError("The HMM's arrays have the wrong shapes.")
    filtered, before, backward = np.zeros((3, clips, states))
    scales = np.zeros(clips)
    forward_backward(start, transitions, likelihoods, np.array(fresh, bool), filtered, before, backward, scales)
    return Posterior(filtered * backward, np.log(scales), before, likelihoods * backward / scales[:, None])
