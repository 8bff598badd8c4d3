"""Features as differences from the person's own norm, which is the mean of other recordings of theirs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cuefuse.extraction.measurement import Absent, Measurement
from cuefuse.extraction.norms import Norm
from cuefuse.extraction.plan import Use, Uses
from cuefuse.storage.shelf import Shelf
from cuefuse.study.lanes import Lane

_ASK = "give `baseline` in a prediction, or `subject` and such rows in a manifest"


class Baselines:
    """Each person's baseline recordings among `uses`, for the lanes that have a baseline."""

    def __init__(self, lanes: Sequence[Lane], uses: Uses) -> None:
        # Recordings are known by their identity, which holds for as long as they are kept.
        self._uses = uses
        self._lanes = [lane for lane in lanes if lane.baseline]
        self._people: defaultdict[tuple[str, str, str | None], _Person] = defaultdict(_Person)
        for lane in self._lanes:
            for row in uses.get(lane.name, ()):
                for use in row if row[0].recording.is_baseline_of(lane) else ():
                    self._person(lane.name, use).add(use)

    def _person(self, lane: str, use: Use) -> "_Person":
        return self._people[lane, use.extractor.key, use.recording.subject]

    def size(self, lane: str, row: Sequence[Use]) -> int:
        """How many recordings a lane has for the norm of this one."""
        return min(self._person(lane, use).size(use) for use in row)

    def seconds(self, lane: str, row: Sequence[Use]) -> float:
        """How long the person's baseline recordings are on average. It is zero without a clock."""
        person = self._person(lane, row[0])
        return person.seconds / max(len(person.members), 1)

    def subtract(self, uses: Uses, shelf: Shelf | None = None, most: Mapping[str, int] | None = None) -> Uses:
        """`uses` against each lane's baseline, and without the recordings that only serve as one.

        Args:
            most: By lane, the most recordings in a norm. Those that are listed first are taken.
        """
        if not self._lanes:
            return uses
        rebased = {name: [row for row in rows if not row[0].recording.marks] for name, rows in uses.items()}
        for lane in self._lanes:
            limit = (most or {}).get(lane.name)
            rebased[lane.name] = [
                [replace(use, result=self._difference(lane, use, limit, shelf)) for use in row]
                for row in rebased[lane.name]
            ]
        return rebased

    def _difference(self, lane: Lane, use: Use, most: int | None, shelf: Shelf | None) -> Measurement | Absent | None:
        if not isinstance(use.result, Measurement):
            return use.result
        person = self._person(lane.name, use)
        if person.spoilt:
            return person.spoilt
        if person.size(use):
            return person.difference(use, use.result, most).on(shelf)
        needs = f"it needs the person's baseline: {lane.baseline_text}, measured in this lane"
        if not person.gaps:
            return Absent(f"{needs}; {_ASK}")
        gap = max(person.gaps, key=lambda gap: gap.failed)
        return Absent(f"{needs} ({gap.reason})", gap.failed)


def rebased(lanes: Sequence[Lane], uses: Uses, shelf: Shelf | None = None) -> Uses:
    """`uses` against the whole of the baselines that are among them."""
    return Baselines(lanes, uses).subtract(uses, shelf)


class _Person:
    """One person's baseline under one extractor. `gaps` are the recordings in which nothing was measured.

    A damaged one that only serves as a baseline has no result of its own to show the fault, so all is `spoilt`.
    """

    def __init__(self) -> None:
        self.members: list[Measurement] = []
        self.seconds = 0.0
        self.gaps: list[Absent] = []
        self.spoilt: Absent | None = None
        self._by_content: dict[Any, int] = {}
        self._by_recording: dict[int, int] = {}
        self._norms: dict[int, Norm] = {}

    def add(self, use: Use) -> None:
        found = use.result
        if not isinstance(found, Measurement):
            assert found is not None
            gap = replace(found, reason=": ".join(filter(None, [use.recording.id, found.reason])))
            self.gaps.append(gap)
            if found.failed and use.recording.marks:
                self.spoilt = Absent(f"the person's baseline is damaged ({gap.reason})", failed=True)
            return
        # Rows that list one recording again add nothing to the norm. Equal rows of codes may well be two recordings.
        repeatable = found.distinctive and (found.summaries.size or any(found.counts))
        content = (found.summaries.tobytes(), repr(found.counts)) if repeatable else id(use.recording)
        place = self._by_content.setdefault(content, len(self.members))
        self._by_recording[id(use.recording)] = place
        if place == len(self.members):
            self.members.append(found)
            self.seconds += found.seen

    def size(self, use: Use) -> int:
        return len(self.members) - (id(use.recording) in self._by_recording)

    def difference(self, use: Use, found: Measurement, most: int | None) -> Measurement:
        size = min(self.size(use), most or len(self.members))
        place = self._by_recording.get(id(use.recording), size + 1)
        own = self.members[place] if place <= size else None
        size += own is not None
        if size not in self._norms:
            self._norms[size] = Norm(self.members[:size], getattr(use.extractor.spec.cls, "verbatim", False))
        return self._norms[size].difference(found, own)
