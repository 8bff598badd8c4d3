"""The forward-backward algorithm on many sequences at once."""

from typing import NamedTuple

import numpy as np

from cuefuse.compiling import compiled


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
    # One type and layout for each argument, so that the loop is compiled once.
    start, transitions, likelihoods = (np.array(each, float, order="C") for each in (start, transitions, likelihoods))
    clips, states = likelihoods.shape
    # The loop checks no index, and these may come from a damaged model file.
    if (start.shape, transitions.shape, np.shape(fresh)) != ((states,), (states, states), (clips,)):
        raise ValueError("The HMM's arrays have the wrong shapes.")
    filtered, before, backward = np.zeros((3, clips, states))
    scales = np.zeros(clips)
    _forward_backward(start, transitions, likelihoods, np.array(fresh, bool), filtered, before, backward, scales)
    return Posterior(filtered * backward, np.log(scales), before, likelihoods * backward / scales[:, None])


@compiled
def _forward_backward(
    start: np.ndarray,
    transitions: np.ndarray,
    likelihoods: np.ndarray,
    fresh: np.ndarray,
    filtered: np.ndarray,
    before: np.ndarray,
    backward: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Fill the last four arrays, which start as zeros. `filtered` and `backward` are Rabiner's alpha and beta."""
    clips, states = likelihoods.shape
    for clip in range(clips):
        for state in range(states):
            if clip == 0 or fresh[clip]:
                expected = start[state]
            else:
                before[clip, state] = filtered[clip - 1, state]
                expected = 0.0
                for previous in range(states):
                    expected += filtered[clip - 1, previous] * transitions[previous, state]
            filtered[clip, state] = expected * likelihoods[clip, state]
            scales[clip] += filtered[clip, state]
        for state in range(states):
            filtered[clip, state] /= scales[clip]

    for clip in range(clips - 1, -1, -1):
        for state in range(states):
            if clip == clips - 1 or fresh[clip + 1]:
                backward[clip, state] = 1.0
            else:
                for following in range(states):
                    step = transitions[state, following] * likelihoods[clip + 1, following] / scales[clip + 1]
                    backward[clip, state] += step * backward[clip + 1, following]
