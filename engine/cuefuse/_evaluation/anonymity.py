"""Which of a manifest's columns a model file may quote."""

import re
from collections.abc import Sequence

import numpy as np

from cuefuse._evaluation.audit import quantity
from cuefuse._model.recording_list import RecordingList
from cuefuse._study.spelling import one_spelling

# A drive, a root, a folder with a file or folder in it, or a file's ending. "n/a" and "1/2" are none of these.
_PATH = re.compile(r"^([a-z]:|~|\.*)[/\\]|\w\w[/\\]\w\w|\w\.[a-z][a-z0-9]{1,4}$")


def identifies(cells: Sequence[str], recording_list: RecordingList) -> bool:
    """Whether a confound's values could name a person, a recording or a file.

    They could where one belongs to a single subject, holds a subject's name or an id, or looks like a path. A column
    of numbers cannot, as only its median is ever quoted.

    Args:
        cells: The column's text for each recording.
        recording_list: The study's recordings, in the same order.
    """
    if quantity(cells) is not None:
        return False
    values, codes = np.unique(one_spelling(cells), return_inverse=True)
    pairs = np.unique(np.column_stack([codes, recording_list.labels.people]), axis=0)
    people_per_value = np.bincount(pairs[:, 0])
    if (people_per_value[values != ""] == 1).any():
        return True
    ids = [recording.id for recording in recording_list.recordings]
    names = {str(name).casefold() for name in (*recording_list.labels.subjects, *ids)}
    for value in map(str.casefold, values.tolist()):
        parts = {value, *re.split(r"[\W_]+", value), *re.split(r"\s*[+&,;/|]\s*|\s+", value)}
        if _PATH.search(value) or not names.isdisjoint(parts):
            return True
    return False
