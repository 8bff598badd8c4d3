"""The compiled loops of the forward-backward algorithm."""

import numpy as np

from cuefuse.compiling import compiled


@compiled
def forward_backward(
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
