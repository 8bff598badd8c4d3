"""What a component must leave alone: the terminal, and the state of the whole process."""

import io
import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np


def global_state() -> dict[str, Any]:
    """By description, the settings and random states of this process."""
    state = {
        "the state of `random`": repr(random.getstate()),
        "the state of `numpy.random`": np.random.get_state(),  # noqa: NPY002
        "NumPy's handling of errors": np.geterr(),
        "the warning filters": repr(warnings.filters),
        "the root logger": repr((logging.root.level, logging.root.handlers)),
        "the working folder": Path.cwd(),
        "the environment": dict(os.environ),
    }
    if torch := sys.modules.get("torch"):
        state["torch's random state"] = torch.get_rng_state()
        state["torch's threads or gradient mode"] = torch.get_num_threads(), torch.is_grad_enabled()
    return state


def stir() -> None:
    """Move the global generators on, so that setting a seed shows even if it was set before."""
    random.random()
    np.random.random()  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.rand(1)


@contextmanager
def contained() -> Iterator[io.StringIO]:
    """Gives what the block prints. Its warnings are dropped, and the caller's random sequences go on afterwards."""
    printed = io.StringIO()
    torch = sys.modules.get("torch")
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    torch_state = torch and torch.get_rng_state()
    try:
        with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings(record=True):
            warnings.simplefilter("always")
            yield printed
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)
