"""What a take's tiers say: one gives the spans and their labels, another the turns, and the rest describe the spans."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from cuefuse._init.annotations.document import Annotation, Document
from cuefuse._init.annotations.headings import MAX_CLASSES, SUBJECT_ROLES, heading
from cuefuse._init.notes import Notes
from cuefuse._init.takes import Take
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, choices, listing

# The share of a span that another tier's annotation must cover to describe it.
MIN_COVER = 0.8
# Names of tiers that suggest labels, the surest first. The last fits any name.
_LABEL_HINTS = ("label|class|truth|veracity|decept|condition|emotion", "answer|response", "")


def has_tier(takes: list[Take], glob: str) -> bool:
    """Tell whether any take's documents have a tier or column that fits."""
    return any(_fits(name, glob) for take in takes for document in take.documents for name in document.tiers)


def choose_turns(takes: list[Take], turns: str | None, label: str | None) -> str | None:
    """Check the glob that the user gave for the tier of `turns`, or guess it. `label` is that for the labels."""
    if turns is not None:
        _check_tier("--turns", turns, takes, [])
        return turns
    return next(
        (name for name in _values(takes) if re.search("speaker|turn", folded(name)) and not _fits(name, label)), None
    )


def choose_labels(
    takes: list[Take], label: str | None, turns: str | None, columns: list[str], notes: Notes
) -> str | None:
    """Check the glob that the user gave for the tier of labels, or guess it. They may have meant one of `columns`."""
    if label is not None:
        _check_tier("--tier", label, takes, columns)
        return label
    values = _values(takes)
    ranked = _rank_as_labels({name: written for name, written in values.items() if not _fits(name, turns)})
    if not ranked or any("label" in take.fields for take in takes):
        unused = [name for name in values if name != turns]
        notes.doubt("Unused tiers; to make a row of each span of one, name it with --tier", unused)
        return None
    rivals = f" Choose another with --tier: {listing(ranked[1:])}." if ranked[1:] else ""
    notes.guesses.append(f"Took each annotation of '{ranked[0]}' for a row, and its value for the label.{rivals}")
    return ranked[0]


def _check_tier(option: str, glob: str, takes: list[Take], columns: list[str]) -> None:
    if not has_tier(takes, glob):
        names = {name for take in takes for document in take.documents for name in document.tiers}.union(columns)
        raise InputError(f"{option} {glob}: no recording has such a tier or column. {choices(glob, names)}")


def _values(takes: list[Take]) -> dict[str, list[str]]:
    """What is written in each family of tiers."""
    spellings: dict[str, str] = {}
    values: dict[str, list[str]] = defaultdict(list)
    for document in (document for take in takes for document in take.documents):
        for name, tier in document.tiers.items():
            family = spellings.setdefault(folded(_family(name)), _family(name))
            values[family] += [annotation.value for annotation in tier if annotation.value]
    return values


def _rank_as_labels(values: dict[str, list[str]]) -> list[str]:
    """The tiers that could hold labels: by their names, then the fewest values, then the most annotations."""
    ranks = []
    for name, written in values.items():
        count = len(set(map(folded, written)))
        has_classes = 2 <= count <= min(MAX_CLASSES, len(written) - 1)
        if heading(name) == "label":
            ranks.append((-1 if count else len(_LABEL_HINTS), count, -len(written), name))
        elif heading(name) != "subject" and not folded(name).endswith(".offset") and has_classes:
            hint = next(rank for rank, form in enumerate(_LABEL_HINTS) if re.search(form, folded(name)))
            ranks.append((hint, count, -len(written), name))
    return [name for *_, name in sorted(ranks)]


def labelled_spans(
    take: Take, label: str, turns: str | None, baseline: tuple[str, str] | None, notes: Notes
) -> list[tuple[Annotation, dict[str, str]]]:
    """List the annotations of the tier `label`, and without a value those that mark a `baseline` outside them.

    Returns:
        Each annotation, in order of time, with the values of the other tiers that cover it.
    """
    holders = [document for document in take.documents if _annotations(document, label)]
    unused = [each.source for each in take.documents if each not in holders and not _annotations(each, turns)]
    notes.doubt(f"Unused, as they have no annotations of '{label}'", unused)
    if not holders:
        return []
    document, *spare = sorted(holders, key=lambda each: (each.source.suffix.lower() != ".eaf", each.source))
    notes.doubt("Passed over, as another file labels the same take", [other.source for other in spare])

    spans = _labels(document, label)
    if baseline:
        for norm in _annotations(document, baseline[0]):
            is_baseline = folded(norm.value) == folded(baseline[1])
            if is_baseline and not any(span.start < norm.stop and norm.start < span.stop for span in spans):
                spans.append(norm._replace(value=""))
    notes.doubt("Annotations without length were left out", [document.source for s in spans if s.start >= s.stop])
    spans = sorted(span for span in spans if span.start < span.stop)
    if any(later.start < (span.start + span.stop) / 2 for span, later in pairwise(spans)):
        notes.doubt("Spans overlap, as when two coders' tiers both count; name one with --tier", [document.source])

    details: list[dict[str, str]] = [{} for _ in spans]
    for name, tier in document.tiers.items():
        if not _fits(name, label) and not _fits(name, turns):
            column = heading(_family(name))
            for cells, value in zip(details, _covering_values(tier, spans), strict=True):
                if value:
                    cells.setdefault(column, value)
    return list(zip(spans, details, strict=True))


def turns_of(take: Take, tier: str, subject: str, speaker: str | None) -> list[Annotation]:
    """List the turns in which the subject speaks. `speaker` is their value in the tier, or `*` for every value."""
    turns = next(filter(None, (_annotations(document, tier) for document in take.documents)), [])
    if speaker == "*":
        return turns
    own = set(map(folded, [speaker] if speaker else [*SUBJECT_ROLES, subject])) - {""}
    by_value = [turn for turn in turns if folded(turn.value) in own]
    return by_value or [turn for turn in turns if speaker and folded(turn.participant) in own]


def _family(tier: str) -> str:
    """A tier's name without the `@participant` by which ELAN's users tell its copies apart."""
    return tier.partition("@")[0].strip() or tier


def _is_called(tier: str, name: str) -> bool:
    return folded(name) in (folded(tier), folded(_family(tier)))


def _fits(tier: str, glob: str | None) -> bool:
    if glob is None:
        return False
    return _is_called(tier, glob) or any(fnmatchcase(folded(name), folded(glob)) for name in (tier, _family(tier)))


def _annotations(document: Document, glob: str | None) -> list[Annotation]:
    return sorted(each for name, tier in document.tiers.items() if _fits(name, glob) for each in tier)


def _labels(document: Document, glob: str) -> list[Annotation]:
    """Where each class has a tier of its own, with nothing written in it, the tier's name is the label."""
    spans = _annotations(document, glob)
    if document.tabular or any(span.value for span in spans):
        return spans
    spans = []
    for name, tier in document.tiers.items():
        if _fits(name, glob):
            spans += [span._replace(value="" if _is_called(name, glob) else _family(name)) for span in tier]
    return spans


def _covering_values(tier: Sequence[Annotation], spans: Sequence[Annotation]) -> Iterator[str]:
    """For each span, the value of the annotation that covers it, or nothing."""
    exact = {(annotation.start, annotation.stop): annotation.value for annotation in tier}
    ordered = sorted(tier)
    for span in spans:
        after = bisect_right(ordered, (span.start + span.stop) / 2, key=lambda annotation: annotation.start)
        near = ordered[max(after - 1, 0)]
        overlap = min(near.stop, span.stop) - max(near.start, span.start)
        yield exact.get((span.start, span.stop), near.value if overlap >= MIN_COVER * (span.stop - span.start) else "")
