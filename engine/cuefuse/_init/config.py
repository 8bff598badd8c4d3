"""The drafted config as TOML, with the choices that it leaves open as comments."""

import textwrap
from collections import Counter, defaultdict
from math import isnan
from typing import Any

from cuefuse._init.folder import MANIFEST
from cuefuse._init.lanes import DraftLane
from cuefuse._init.notes import Notes
from cuefuse._init.options import DraftOptions
from cuefuse._init.rows import ManifestRow, likely_baseline
from cuefuse._storage.toml_text import assignment, table_header
from cuefuse._study.bins import as_numbers, bins_advice, is_quantity, suggested_bins
from cuefuse._study.spelling import one_spelling

# Characters on a line of comment, and files named under one heading.
MAX_WIDTH, MAX_NAMED = 110, 1000


def config_text(
    rows: list[ManifestRow], columns: dict[str, Any], lanes: list[DraftLane], options: DraftOptions, notes: Notes
) -> str:
    """Write the whole of `study.toml`, with `columns` as its `[columns]`."""
    lines = _prose("Drafted by cuefuse init. To use a setting or lane that is offered, remove the # before it.")
    for note in (*notes.guesses, *notes.doubts(MAX_NAMED)):
        lines += _prose(note)
    lines.append(assignment("manifest", MANIFEST))
    if options.synthetic:
        lines.append(assignment("synthetic", True))
    if columns:
        lines += ["", "[columns]", *(assignment(*item) for item in columns.items())]
    lines += _label_lines(rows, options.baseline_cell)
    baseline = _baseline_lines(rows, options)
    for lane in lanes:
        block = [table_header("modalities", lane.name), *(assignment(*item) for item in lane.settings.items())]
        block += [_offer(*item, "Where others speak too, use only the subject's turns") for item in lane.offers.items()]
        block += baseline
        if lane.objection:
            block = [f"# {line}" for line in block if not line.startswith("#")]
        lines += ["", *_prose(f"{lane.description} {lane.objection}"), *block]
    lines += _evaluation_lines(rows)
    return "\n".join(lines) + "\n"


def _label_lines(rows: list[ManifestRow], baseline: tuple[str, str] | None) -> list[str]:
    counts = Counter(one_spelling([row.label for row in rows if row.label and not row.has(baseline)]))
    if not counts:
        return []
    numbers = as_numbers(list(counts.elements()))
    if is_quantity(numbers):
        lines = ["", "[labels]", *_prose("The labels are numbers with many values, and so are taken for a rating.")]
        words = sorted({label for label, number in zip(counts.elements(), numbers, strict=True) if isnan(number)})
        return [*lines, assignment("bins", suggested_bins(numbers)), *([assignment("ignore", words)] if words else [])]
    ranked = [label for label, _ in counts.most_common()]
    lines = ["", "[labels]", _offer("positive", min(ranked[:2]), "The class of interest")]
    if bins_advice(ranked):
        # A rating has no positive class, so only one of the two is offered.
        lines[-1] = _offer("bins", suggested_bins(numbers), "If the labels are ratings rather than classes")
    if len(ranked) > 2:
        lines.append(_offer("ignore", ranked[-1:], "Leave out the rows with these labels"))
        lines.append(_offer("map", {ranked[-1]: ranked[0]}, "Rename or merge labels"))
    return lines


def _baseline_lines(rows: list[ManifestRow], options: DraftOptions) -> list[str]:
    if options.baseline:
        return [assignment("baseline", dict([options.baseline_cell]) if options.baseline_cell else "subject")]
    if likely := likely_baseline(rows):
        return [_offer("baseline", dict([likely]), "Take features against the person's rows with this value")]
    if min(Counter(row.subject for row in rows).values()) > 2:
        return [_offer("baseline", "subject", "Take features against the person's own norm")]
    return []


def _evaluation_lines(rows: list[ManifestRow]) -> list[str]:
    lines = ["", "[evaluation]", _offer("repeats", 5, "Steadier figures, from other folds")]
    values = defaultdict(set)
    for row in rows:
        for name, cell in row.details.items():
            values[name].add(cell)
    confounds = [
        name for name in values if 1 < len(values[name]) < len(rows) and not name.casefold().endswith(".person")
    ]
    if confounds:
        lines.append(_offer("confounds", confounds, "Columns that might explain the result"))
    return lines


def _prose(text: str) -> list[str]:
    """A comment with two #, so that it stays one when the block round it loses a #."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"## {line}" for line in textwrap.wrap(printable.strip(), MAX_WIDTH, break_on_hyphens=False)]


def _offer(key: str, value: Any, purpose: str) -> str:
    return f"# {assignment(key, value)}  # {purpose}"
