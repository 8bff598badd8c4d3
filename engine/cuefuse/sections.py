"""What a plugin gets, and gives, to add a section of its own to the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

# RGB for the states of a timeline in their order, alike in reports and previews. After Okabe and Ito's colours,
# with a darker blue, so that the first three also differ in grey.
STATE_COLOURS = ((0, 80, 150), (190, 196, 204), (213, 94, 0), (0, 158, 115), (240, 228, 66), (204, 121, 167))


@dataclass(frozen=True)
class Section:
    """A plugin's part of the report, which the method `report_section(view)` of a component returns.

    That is called on a new, unfitted instance. An extractor or classifier gets a `LaneView`, once for each lane that
    uses it, and a fuser gets a dict of them by lane. If it fails, the evaluation carries a warning.

    Attributes:
        title: Its heading.
        items: Its content in order: paragraphs of plain text, pandas DataFrames and `matplotlib.figure.Figure` objects.
            A table shows at most 100 rows and 30 columns. In a figure, give `parse_math=False` with users' labels, or
            matplotlib takes `$x$` for a formula.
    """

    title: str
    items: Sequence[Any]


@dataclass(frozen=True, repr=False)
class LaneView:
    """One lane of an evaluated study. The tables other than `cues` have a row per recording, by id.

    Attributes:
        name: The lane's name.
        recordings: `subject`, `label`, `present` (whether it has this lane), `group` (a number for the value
            of the group column) and `seconds` (NaN without a clock).
        summaries: The named features, averaged over windows.
        probabilities: A column per class, held out and averaged over repeats.
        cues: The lane's cue table.
        manifest: The manifest's columns, as text.
        splits: For each fold of each repeat, the row numbers that were trained on and those that were tested.
        options: The lane's config, with its defaults written in.
        seed: The study's seed.
        series: Given an extractor's name, loads its series by id, indexed by seconds from the recording's start.
            They come from the cache, and are extracted again where that lacks them. Given ids too, it loads only those.
    """

    name: str
    recordings: "pd.DataFrame"
    summaries: "pd.DataFrame"
    probabilities: "pd.DataFrame"
    cues: "pd.DataFrame"
    manifest: "pd.DataFrame"
    splits: Sequence[tuple["np.ndarray", "np.ndarray"]]
    options: Mapping[str, Any]
    seed: int
    series: Callable[..., dict[str, "pd.DataFrame"]]
