"""The drafted config as TOML, with the choices that it leaves open as comments."""

import re
import textwrap
from collections import Counter, defaultdict
from typing import Any

from cuefuse._init.folder import MANIFEST
from cuefuse._init.lanes import Lane
from cuefuse._init.notes import Notes
from cuefuse._init.rows import FIRST, TURNS, Row, baseline_mark
from cuefuse._init.wishes import Wishes
from cuefuse._study.spelling import one_spelling

WIDTH = 110


def config_text(rows: list[Row], lanes: list[Lane], wishes: Wishes, notes: Notes) -> str:
    lines = prose("Drafted by cuefuse init. To use a setting or lane that is offered, remove the # before it.")
    for note in (*notes.guesses, *notes.doubts(1000)):
        lines += prose(note)
    lines += [setting("manifest", MANIFEST), *[setting("synthetic", True)] * wishes.synthetic]
    lines += [*_label_lines(rows, wishes), *_lane_lines(rows, lanes, wishes), *_evaluation_lines(rows, lanes)]
    return "\n".join(lines) + "\n"


def _label_lines(rows: list[Row], wishes: Wishes) -> list[str]:
    counts = Counter(one_spelling([row["label"] for row in rows if row["label"] and not row.holds(wishes.mark)]))
    if not counts:
        return []
    ranked = [label for label, _ in counts.most_common()]
    lines = ["", "[labels]", offer("positive", min(ranked[:2]), "The class of interest")]
    if len(ranked) > 2:
        lines.append(offer("ignore", ranked[-1:], "Leave out the rows with these labels"))
        lines.append(offer("map", {ranked[-1]: ranked[0]}, "Rename or merge labels"))
    return lines


def _lane_lines(rows: list[Row], lanes: list[Lane], wishes: Wishes) -> list[str]:
    baseline = []
    if wishes.baseline:
        baseline = [setting("baseline", dict([wishes.mark]) if wishes.mark else "subject")]
    elif mark := baseline_mark(rows):
        baseline = [offer("baseline", dict([mark]), "Take features against the person's rows with this value")]
    elif min(Counter(row["subject"] for row in rows).values()) > 2:
        baseline = [offer("baseline", "subject", "Take features against the person's own norm")]
    lines = []
    for lane in lanes:
        block = [f"[modalities.{_key(lane.name)}]", *(setting(*item) for item in lane.settings.items()), *baseline]
        block = [f"# {line}" for line in block if line[0] != "#"] if lane.against else block
        lines += ["", *prose(f"{lane.about} {lane.against}"), *block]
    return lines


def _evaluation_lines(rows: list[Row], lanes: list[Lane]) -> list[str]:
    lines = ["", "[evaluation]", offer("repeats", 5, "Steadier figures, from other folds")]
    values: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for name, cell in row.cells.items():
            values[name].add(cell)
    files = {*FIRST, TURNS, *(lane.settings["input"] for lane in lanes)}
    others = [
        name for name in values if name.removesuffix(".offset") not in files and 1 < len(values[name]) < len(rows)
    ]
    return lines + [offer("confounds", others, "Columns that might explain the result")] * bool(others)


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_key(key)} = {toml(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    escaped = (rf"\{c}" if c in '"\\' else c if c.isprintable() else rf"\U{ord(c):08X}" for c in value)
    return f'"{"".join(escaped)}"'


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def prose(text: str) -> list[str]:
    """A comment with two marks, so that it stays one when a block round it loses a mark."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"## {line}" for line in textwrap.wrap(printable.strip(), WIDTH, break_on_hyphens=False)]


def setting(key: str, value: Any) -> str:
    return f"{key} = {toml(value)}"


def offer(key: str, value: Any, purpose: str) -> str:
    return f"# {setting(key, value)}  # {purpose}"
