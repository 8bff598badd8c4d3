"""The share of each recording that a lane measured, and the finding that a lane is mostly empty."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cuefuse._extraction.lane_data import LaneData
from cuefuse._study.recording import Recording
from cuefuse.errors import listing

if TYPE_CHECKING:
    import pandas as pd

# Below this share, a lane is mostly empty and a feature is seldom measured.
MOSTLY = 0.5
# A finding names each cause that loses at least this share.
MIN_NOTABLE_LOSS = 0.1
# The features that a finding names.
MAX_NAMED = 6


@dataclass(frozen=True)
class Shares:
    """How much one lane measured. Shares are from 0 to 1, and zero where the lane is absent.

    Attributes:
        values: Shape (recordings,). The share of its summaries that are not NaN, over all windows, times that of
            the filled cells in any series under them.
        time: Shape (recordings,). The share of its time that was measured; NaN where the lane has no series.
        present: Shape (recordings,). Whether it has the lane.
        seldom: The features that under half of those recordings have, each with that share, lowest first.
    """

    values: np.ndarray
    time: np.ndarray
    present: np.ndarray
    seldom: dict[str, float]

    @classmethod
    def of(cls, data: LaneData) -> Self:
        """Count them in a lane's summaries. No series is read."""
        present, filled = data.present, ~np.isnan(data.matrix)
        # Each recording counts once, however many windows it has.
        weights = 1 / np.bincount(data.owner)[data.owner]
        # A lane of words alone has no value that could be missing.
        of_samples = filled.mean(axis=1) if filled.size else np.ones(len(filled))
        values = np.bincount(data.owner, weights * of_samples, data.recordings).astype(float)
        values[list(data.coverage)] *= [each.cells for each in data.coverage.values()]
        time = np.full(data.recordings, np.nan)
        time[list(data.coverage)] = [each.share for each in data.coverage.values()]
        if data.coverage:
            time[~present] = 0
        names, seldom = data.names, {}
        for column in np.flatnonzero(~filled.all(axis=0)):
            share = round(float(np.average(filled[:, column], weights=weights)), 6)
            if share < MOSTLY:
                seldom[names[column]] = share
        return cls(values.round(6), time, present, dict(sorted(seldom.items(), key=lambda item: item[1])))

    @property
    def share(self) -> np.ndarray:
        """Shape (recordings,). The share of the values times the share of the time."""
        return np.asarray(self.values * np.nan_to_num(self.time, nan=1))

    @property
    def mostly_empty(self) -> bool:
        """Whether less than half was measured, on average over all recordings."""
        return bool(self.share.mean() < MOSTLY)


def table(data: Mapping[str, LaneData], recordings: Sequence[Recording], **columns: Any) -> "pd.DataFrame":
    """A row per recording and lane: `id`, any further `columns`, `lane`, `share`, `values`, `time` and `reason`."""
    import pandas as pd

    ids, tables = [recording.id for recording in recordings], []
    for name, lane in data.items():
        own = Shares.of(lane)
        reasons = [lane.absent[number].reason if number in lane.absent else "" for number in range(len(ids))]
        shares = {"share": own.share, "values": own.values, "time": own.time}
        tables.append(pd.DataFrame({"id": ids, **columns, "lane": name, **shares, "reason": reasons}).round(4))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def findings(data: Mapping[str, LaneData], anonymous: bool = False, advice: bool = True) -> list[str]:
    """A finding for each lane that is mostly empty.

    Args:
        anonymous: Whether to quote no reason for absence, which may name a file.
        advice: Whether to point to the contact sheet.
    """
    sentences = []
    for name, lane in data.items():
        own = Shares.of(lane)
        if own.mostly_empty:
            parts = [f"The lane {name} is mostly empty: {1 - own.share.mean():.0%} of it is unmeasured."]
            parts += _causes(lane, own, anonymous)
            if advice:
                parts.append("`cuefuse preview STUDY` shows the recordings, worst first.")
            sentences.append(" ".join(parts))
    return sentences


def _causes(data: LaneData, own: Shares, anonymous: bool) -> list[str]:
    causes = []
    if len(data.absent) >= MIN_NOTABLE_LOSS * data.recordings:
        reason, count = Counter(absent.reason for absent in data.absent.values()).most_common(1)[0]
        why = "" if anonymous or 2 * count <= len(data.absent) else f" ({reason.rstrip('.')})"
        causes.append(f"It is absent in {len(data.absent):,} of {data.recordings:,} recordings{why}.")
    if not own.present.any():
        return causes
    opening = "Where it is present, it" if causes else "It"
    lost_time = 1 - np.nan_to_num(own.time[own.present], nan=1).mean()
    if lost_time >= MIN_NOTABLE_LOSS:
        causes.append(f"{opening} has nothing to measure for {lost_time:.0%} of the time.")
    lost_values = 1 - own.values[own.present].mean()
    if lost_values >= MIN_NOTABLE_LOSS:
        causes.append(f"{opening} lacks {lost_values:.0%} of its values.")
    if lost_values >= MIN_NOTABLE_LOSS and own.seldom:
        sources = dict(zip(data.names, data.sources, strict=True))
        causes.append(f"Seldom or never measured: {listing(by_column(sources, own.seldom), MAX_NAMED)}.")
        usual = [name for name in data.names if name not in own.seldom]
        if 0 < len(usual) < len(own.seldom):
            causes.append(f"It rests on {listing(by_column(sources, usual), MAX_NAMED)}.")
    return causes


def by_column(sources: Mapping[str, str], names: Collection[str]) -> list[str]:
    """These features, with a series' column in place of its summaries where all of those are among them.

    Args:
        sources: For every feature of the lane, the column that it sums up, as in `LaneData.sources`.
    """
    if not len(names):
        return []
    chosen = set(names)
    partly = {source for name, source in sources.items() if name not in chosen}
    return list(dict.fromkeys(name if sources[name] in partly else sources[name] for name in names))
