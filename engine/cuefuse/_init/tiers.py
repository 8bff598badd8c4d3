"""From a take's tiers to its rows: one tier gives the spans and labels, another the turns, and the rest columns."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Self

from cuefuse._init.annotations import Annotation, Document
from cuefuse._init.answers import heading
from cuefuse._init.notes import Notes
from cuefuse._init.pairing import Take
from cuefuse._study.segments import SUBJECT
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, choices, listing

# A tier with more values than this holds words or codes, and is taken for the labels only when it is named.
MAX_CLASSES = 10
# The share of a row's span that another tier's annotation must cover to describe it.
COVER = 0.8
# Tiers whose names suggest labels, the surest first, and those that suggest turns.
_LABELS = (re.compile("label|class|truth|veracity|condition"), re.compile("answer|response"))
_TURNS = re.compile("speaker|turn")
_SUBJECTS = (SUBJECT, "participant", "interviewee", "respondent")
ROLES = (*_SUBJECTS, "speaker", "interviewer", "experimenter", "unknown", "unspecified")


def family(tier: str) -> str:
    """A tier's name without the `@participant` by which ELAN's users tell its copies apart."""
    return tier.partition("@")[0].strip() or tier


def _fits(tier: str, glob: str) -> bool:
    return any(name == folded(glob) or fnmatchcase(name, folded(glob)) for name in map(folded, (tier, family(tier))))


def _annotations(document: Document, glob: str) -> list[Annotation]:
    return sorted(each for name, tier in document.tiers.items() if _fits(name, glob) for each in tier)


def _labels(document: Document, glob: str) -> list[Annotation]:
    """Where each class has a tier of its own, with nothing written in it, the tier's name is the label."""
    rows = _annotations(document, glob)
    if document.tabular or any(row.value for row in rows):
        return rows
    tiers = {name: tier for name, tier in document.tiers.items() if _fits(name, glob)}
    named = {name: "" if folded(glob) in map(folded, (name, family(name))) else family(name) for name in tiers}
    return [each._replace(value=named[name]) for name, tier in tiers.items() for each in tier]


@dataclass(frozen=True)
class Tiers:
    """The tiers of labels and of turns, as globs; None where there is none."""

    label: str | None
    turns: str | None

    @classmethod
    def choose(cls, takes: list[Take], label: str | None, turns: str | None, notes: Notes) -> Self:
        values: dict[str, list[str]] = defaultdict(list)
        names: set[str] = set()
        spellings: dict[str, str] = {}
        for document in (document for take in takes for document in take.documents):
            for name, tier in document.tiers.items():
                values[spellings.setdefault(folded(family(name)), family(name))] += [
                    annotation.value for annotation in tier if annotation.value
                ]
                names.add(name)
        for option, glob in (("--tier", label), ("--turns", turns)):
            if glob is not None and not any(_fits(name, glob) for name in names):
                raise InputError(f"{option} {glob}: no recording has such a tier or column. {choices(glob, names)}")
        if turns is None:
            turns = next((n for n in values if _TURNS.search(folded(n)) and not (label and _fits(n, label))), None)
        if label is None:
            ranked = sorted(_ranked({n: v for n, v in values.items() if not (turns and _fits(n, turns))}))
            if ranked and not any("label" in (take.fields or {}) for take in takes):
                label, *others = (name for *_, name in ranked)
                rivals = f" Choose another with --tier: {listing(others)}." if others else ""
                notes.guesses.append(
                    f"Took each annotation of '{label}' for a row, and its value for the label.{rivals}"
                )
            elif unused := [name for name in values if name != turns]:
                notes.add("Unused tiers; to make a row of each span of one, name it with --tier", *unused)
        return cls(label, turns)

    def spans(self, take: Take, baseline: tuple[str, str] | None, notes: Notes) -> list[dict[str, str]]:
        """Cells for each annotation of the labels, and for each one that marks a baseline outside them."""
        label = self.label
        holders = [document for document in take.documents if label and _annotations(document, label)]
        for other in take.documents if label else ():
            if other not in holders and not (self.turns and _annotations(other, self.turns)):
                notes.add(f"Unused, as they have no annotations of '{label}'", other.source)
        if not label or not holders:
            return []
        document, *spare = sorted(holders, key=lambda each: (each.source.suffix.lower() != ".eaf", each.source))
        notes.add("Passed over, as another file labels the same take", *(other.source for other in spare))
        rows = _labels(document, label)
        for extra in _annotations(document, baseline[0]) if baseline else ():
            if baseline and folded(extra.value) == folded(baseline[1]):
                outside = not any(row.start < extra.stop and extra.start < row.stop for row in rows)
                rows += [extra._replace(value="")] * outside
        if any(row.start >= row.stop for row in rows):
            notes.add("Annotations without length were left out", document.source)
        rows = sorted(row for row in rows if row.start < row.stop)
        if any(later.start < (row.start + row.stop) / 2 for row, later in pairwise(rows)):
            notes.add("Spans overlap, as when two coders' tiers both count; name one with --tier", document.source)
        cells = [
            {"start": time_cell(row.start), "stop": time_cell(row.stop), "label": row.value, "subject": row.participant}
            for row in rows
        ]
        for name, tier in document.tiers.items():
            if not _fits(name, label) and not (self.turns and _fits(name, self.turns)):
                for row, value in zip(cells, _covering(tier, rows), strict=True):
                    if value:
                        row.setdefault(column := _column(name), value)
                        row[column] = row[column] or value
        return cells

    def segments(self, take: Take, subject: str, speaker: str | None) -> list[Annotation]:
        """The turns in which the subject speaks."""
        glob = self.turns
        turns = next(filter(None, (_annotations(document, glob) for document in take.documents)), []) if glob else []
        own = {folded(name) for name in ([speaker] if speaker else [*_SUBJECTS, subject]) if name}
        if speaker == "*":
            return turns
        found = [turn for turn in turns if folded(turn.value) in own]
        return found or [turn for turn in turns if speaker and folded(turn.participant) in own]


def _ranked(values: dict[str, list[str]]) -> Iterator[tuple[int, int, int, str]]:
    """The tiers that could hold labels, by their names, then the fewest values, then the most annotations."""
    for name, written in values.items():
        count = len({folded(value) for value in written})
        hint = next((rank for rank, form in enumerate(_LABELS) if form.search(folded(name))), len(_LABELS))
        if heading(name) == "label":
            yield -1 if count else len(_LABELS) + 1, count, -len(written), name
        elif heading(name) != "subject" and 2 <= count <= min(MAX_CLASSES, len(written) - 1):
            yield hint, count, -len(written), name


def _column(tier: str) -> str:
    name = heading(family(tier))
    return f"other {name}" if folded(name) in ("id", "label", "start", "stop", "end") else name


def _covering(tier: Sequence[Annotation], rows: Iterable[Annotation]) -> Iterator[str]:
    """For each row, the value of the annotation that covers it, if one does."""
    ordered, exact = sorted(tier), {annotation[:2]: annotation.value for annotation in tier}
    starts = [annotation.start for annotation in ordered]
    for row in rows:
        near = ordered[max(bisect_right(starts, (row.start + row.stop) / 2) - 1, 0)]
        shared = min(near.stop, row.stop) - max(near.start, row.start)
        yield exact.get(row[:2], near.value if shared >= COVER * (row.stop - row.start) else "")


def time_cell(seconds: float) -> str:
    """Never with just three decimals, which a spreadsheet in German reads as thousands."""
    text = f"{seconds + 0.0:.6f}".rstrip("0").removesuffix(".")
    return text + "0" * (len(text.partition(".")[2]) == 3)
