"""The files that each row of a manifest names, by which a table that is keyed by file knows its recordings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuefuse._study.recording import ManifestColumns, Recording
from cuefuse.signals import Table
from cuefuse.signals._file_keys import ENDING, OwnFile, told_apart
from cuefuse.signals.table import stem

if TYPE_CHECKING:
    from cuefuse._study.manifest import Manifest


def with_own_files(manifest: "Manifest", columns: ManifestColumns) -> "Manifest":
    """Give each recording the files of its row, also in columns that no lane reads, if any lane reads tables."""
    if not any(issubclass(extractor.spec.cls.reads, Table) for extractor in columns.extractors):
        return manifest
    files: list[list[OwnFile]] = [[] for _ in manifest.recordings]
    for heading in manifest.cells:
        cells = manifest.cells[heading].tolist()
        is_id = heading.casefold() == "id"
        named = {cell for cell in set(cells) if is_id or (ENDING.search(cell) and "\n" not in cell)}
        # A file that all rows name, such as the table itself, tells none of them apart.
        depths = told_apart(named) if len(named) > 1 or len(cells) == 1 else {}
        for own, cell in zip(files, cells, strict=True):
            if cell in depths:
                own.append(OwnFile(cell, depths[cell], has_ending=not is_id or stem(cell) != cell))
    recordings = [
        recording.model_copy(update={"files": tuple(own)})
        for recording, own in zip(manifest.recordings, files, strict=True)
    ]
    return replace(manifest, recordings=recordings)


def own_files(recording: Recording) -> tuple[OwnFile, ...]:
    """The files that a recording's row names or, where it is no row of a manifest, those of its inputs."""
    given = (OwnFile(str(source)) for source in recording.inputs.values() if isinstance(source, Path))
    return recording.files or tuple(given)
