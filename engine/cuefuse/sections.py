"""What a plugin gets, and gives, to add a section of its own to the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Section:
    """Each item is a paragraph of plain text, a pandas DataFrame or a `matplotlib.figure.Figure`."""

    title: str
    items: Sequence[Any]


@dataclass(frozen=True)
class LaneView:
    """One lane of an evaluated study. The tables other than `cues` have a row per recording, by id.

    Attributes:
        recordings: `subject`, `label`, and `present`: whether the recording has this lane.
        summaries: The named features, averaged over windows.
        probabilities: A column per class, held out and averaged over repeats.
        cues: The lane's cue table.
    """

    name: str
    recordings: "pd.DataFrame"
    summaries: "pd.DataFrame"
    probabilities: "pd.DataFrame"
    cues: "pd.DataFrame"
