"""The baseline that comes with a single prediction."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cuefuse._study.recording import BASELINE, ManifestColumns, Recording
from cuefuse._study.rows import Rows
from cuefuse.errors import InputError


def with_baseline(values: Mapping[str, Any], columns: ManifestColumns) -> list[Recording]:
    """The recording that a caller gives, followed by those that they give as its `baseline`."""
    if not (columns.baselines and isinstance(values, Mapping)) or BASELINE in columns.files:
        return [Recording.given(values, columns)]
    own = Recording.given({key: value for key, value in values.items() if key != BASELINE}, columns)
    return [own, *given_baseline(values.get(BASELINE), columns)]


def given_baseline(given: Any, columns: ManifestColumns) -> list[Recording]:
    """Make a person's baseline recordings from one recording's inputs, a list of such, or a manifest."""
    if given is None:
        return []
    if not columns.baselines:
        raise InputError("The model was trained without a baseline, so it takes none.")
    try:
        if not isinstance(given, Mapping | list | tuple):
            return _listed(Path(given).absolute() if isinstance(given, str | os.PathLike) else Rows.of(given), columns)
        found = [Recording.given(row, columns) for row in ([given] if isinstance(given, Mapping) else given)]
    except InputError as error:
        raise InputError(f"{BASELINE}: {error}") from None
    return [recording.model_copy(update={"marks": frozenset(columns.baselines)}) for recording in found]


def _listed(source: Path | Rows, columns: ManifestColumns) -> list[Recording]:
    """A manifest's rows. Where it has the columns that mark a lane's baseline, only the marked ones serve that lane."""
    from cuefuse._study.manifest import SHEETS, Manifest, matching

    if isinstance(source, Path) and source.suffix.lower() not in SHEETS:
        example = f"{BASELINE}.{columns.inputs[0]}={source.name}"
        raise InputError(f"give a manifest (CSV, TSV or xlsx), or name a recording's input, as in {example}")
    layout = columns.layout.for_prediction()
    listed = Manifest.read(source, replace(columns, baselines=("subject",), layout=layout), partial=True)
    if listed.has("subject") and len(set(listed.column("subject"))) > 1:
        raise InputError(f"{listed.name} lists several subjects. Keep only this person's rows.")
    serving = {
        mark: matching([listed], {} if mark == "subject" else {k: v for k, v in mark if listed.has(k)}, None)
        for mark in columns.baselines
    }
    rows = (
        row.model_copy(update={"subject": None, "marks": frozenset(mark for mark in serving if serving[mark][index])})
        for index, row in enumerate(listed.recordings)
    )
    return [row for row in rows if row.marks]


def nested_inputs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Inputs from flat names, where the nth `baseline.NAME` belongs to the nth baseline recording.

    One that is given once, such as the file of several spans, belongs to all of them.
    """
    inputs: dict[str, Any] = {}
    lists: dict[str, list[Any]] = {}
    # An input may itself be called baseline, and a column of segments may be called speaker.
    own = [f"{BASELINE}.offset", f"{BASELINE}.person"]
    if BASELINE in dict(pairs):
        own.append(f"{BASELINE}.speaker")
    for name, value in pairs:
        if name.startswith(f"{BASELINE}.") and name not in own:
            lists.setdefault(name.partition(".")[2], []).append(value)
        elif name in inputs:
            raise InputError(f"'{name}' is given more than once. Give each input once.")
        else:
            inputs[name] = value
    if not lists:
        return inputs
    count = max(map(len, lists.values()))
    if BASELINE in inputs or any(len(values) not in (1, count) for values in lists.values()):
        raise InputError(f"Give {BASELINE} as a manifest, or each {BASELINE}.NAME either once or for every recording.")
    return inputs | {BASELINE: [{name: each[n % len(each)] for name, each in lists.items()} for n in range(count)]}
