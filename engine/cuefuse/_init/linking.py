"""Which take each document, and each row of a sheet, tells about."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from cuefuse._init.annotations.document import Document, Link
from cuefuse._init.annotations.headings import heading, names_files
from cuefuse._init.marks import FoundFile, words
from cuefuse._init.notes import Notes
from cuefuse._init.takes import Take
from cuefuse._study.spelling import folded
from cuefuse.sheets.cells import number

# Of a path, only this many last parts are compared, so that the index stays small.
MAX_PARTS = 16


class TakeIndex:
    """Finds files by the paths, and takes by the names, that other files give them. `takes` has each file's take."""

    def __init__(self, takes: Sequence[Take]) -> None:
        self.takes = {file: take for take in takes for file in take.files}
        self._by_place: dict[str, FoundFile] = {}
        self._by_path: dict[tuple[str, ...], list[FoundFile]] = defaultdict(list)
        self._by_key: dict[tuple[str, ...], list[FoundFile]] = defaultdict(list)
        for file in (file for take in takes for file in take.inputs):
            self._by_place[folded(file.path.as_posix())] = file
            for tail in _tails(folded(file.relative).split("/")):
                self._by_path[tail].append(file)
            for tail in {*_tails(file.key), (" ".join(file.key),)}:
                self._by_key[tail].append(file)

    def linked(self, link: Link, source: Path, own: Take) -> FoundFile | None:
        """Follow a link from the document at `source`. If the file has moved, take the one whose path ends most alike.

        Where several do, only one of the document's `own` take counts.
        """
        for url in (*map(unquote, link.urls), *link.urls):
            path = re.sub("^file:", "", url, flags=re.I).replace("\\", "/")
            place = folded(posixpath.normpath(posixpath.join(source.parent.as_posix(), path)))
            if place in self._by_place:
                return self._by_place[place]
            alike = _by_longest_tail(self._by_path, folded(path).split("/"))
            if len(alike) > 1:
                alike = [file for file in own.inputs if folded(file.path.name) == folded(alike[0].path.name)]
            if len(alike) == 1:
                return alike[0]
        return None

    def named(self, text: str) -> list[Take]:
        """Find the one take with a file of this name or path, with or without its ending and marks; or none."""
        path = text.replace("\\", "/")
        candidates = [_by_longest_tail(self._by_path, folded(path).split("/"))]
        for ending in ("", posixpath.splitext(path)[1]):
            candidates.append(_by_longest_tail(self._by_key, FoundFile.of(Path(), path, "", ending).key))
        for files in candidates:
            if files and all(self.takes[file] is self.takes[files[0]] for file in files):
                return [self.takes[files[0]]]
        return []

    def match_rows(
        self, columns: Mapping[str, Sequence[str]], fields: Iterable[str]
    ) -> tuple[list[str], list[list[Take]]]:
        """Find the takes that a sheet's rows name, in one of its `columns` or by the pattern's `fields` together.

        Returns:
            The columns by which most rows name a take, and the takes of each row.
        """
        headings = {folded(heading(name)): name for name in columns}
        options = []
        keys = [name for name in columns if names_files(name)]
        keys.sort(key=lambda name: folded(name) in ("id", "name"))
        for name in keys + [name for name in columns if heading(name) == "subject"]:
            options.append(([name], self._named_by(columns[name])))
        fields = [field for field in fields if field in headings and field != "label"]
        if fields:
            by_fields = defaultdict(list)
            for take in dict.fromkeys(self.takes.values()):
                if take.inputs and take.fields:
                    by_fields[tuple(words(take.fields.get(field, "")) for field in fields)].append(take)
            names = [headings[field] for field in fields]
            rows = zip(*(map(words, columns[name]) for name in names), strict=True)
            options.append((names, [by_fields[row] for row in rows]))
        if not any(any(takes) for _, takes in options):
            # Under any other heading, a column must name files in most rows, and not by numbers, which may be chance.
            for name, cells in columns.items():
                takes = self._named_by([cell if number(cell) is None else "" for cell in cells])
                if heading(name) != "label" and 2 * sum(map(bool, takes)) > len(takes):
                    options.append(([name], takes))
        return max(options, key=lambda option: sum(map(bool, option[1])), default=([], []))

    def _named_by(self, cells: Sequence[str]) -> list[list[Take]]:
        named = {text: self.named(text) for text in set(cells)}
        return [named[text] for text in cells]


def _tails(parts: Sequence[str]) -> list[tuple[str, ...]]:
    """The ends of a path, the longest first."""
    return [tuple(parts[first:]) for first in range(max(len(parts) - MAX_PARTS, 0), len(parts))]


def _by_longest_tail(index: Mapping[tuple[str, ...], list[FoundFile]], parts: Sequence[str]) -> list[FoundFile]:
    return next((index[tail] for tail in _tails(parts) if tail in index), [])


def attach_documents(takes: list[Take], documents: list[Document], fields: list[str], notes: Notes) -> list[Take]:
    """Give each take its documents, and join the takes whose files one document links. Returns those with inputs."""
    index = TakeIndex(takes if documents else [])
    files = {file.path: file for file in index.takes}
    counts = Counter(document.source for document in documents)
    for document in documents:
        for remark in document.remarks:
            notes.doubt(remark, [document.source])
        own = index.takes[files[document.source]]
        linked = {file: link for link in document.links if (file := index.linked(link, document.source, own))}
        if not document.name and counts[document.source] == 1 and (own.inputs or linked):
            candidates = [own]
        else:
            candidates = index.named(document.name) or [index.takes[file] for file in linked]
        if candidates:
            _attach(document, candidates[0], linked, index, notes)
        elif document.tabular:
            _share_rows(document, index, fields, notes)
        else:
            notes.doubt("Annotations whose recordings were not found", [document.name or document.source])
    return [take for take in takes if take.inputs]


def _attach(document: Document, take: Take, linked: dict[FoundFile, Link], index: TakeIndex, notes: Notes) -> None:
    take.documents.append(document)
    unlinked_kinds = {file.kind for file in take.inputs if file not in linked}
    for file, link in linked.items():
        other = index.takes[file]
        if other is not take and file.kind in unlinked_kinds:
            # A document that began as a copy of another person's still links that person's files.
            notes.doubt("Links to another take's files were passed over for the files of its name", [document.source])
            continue
        if other is not take:
            index.takes |= dict.fromkeys(other.files, take)
            take.absorb(other)
        if document.source.suffix.lower() == ".eaf" or file.path not in take.offsets:
            take.offsets[file.path] = link.offset
    if any(link.offset and link not in linked.values() for link in document.links):
        notes.doubt("A linked file with an offset was not found, so no input has that offset", [document.source])


def _share_rows(document: Document, index: TakeIndex, fields: list[str], notes: Notes) -> None:
    """Deal the rows of one sheet for all interviews out to their takes."""
    columns = {name: [annotation.value for annotation in tier] for name, tier in document.tiers.items()}
    keys, rows = index.match_rows(columns, fields)
    if not keys:
        notes.doubt("Sheets of spans that are named after no recording, and have no column 'file'", [document.source])
    own_rows: dict[Take, list[int]] = defaultdict(list)
    for row, takes in enumerate(rows):
        if len(takes) == 1:
            own_rows[takes[0]].append(row)
            continue
        cause = "several recordings; add a column 'file'" if takes else "no recording"
        named = " ".join(columns[key][row] for key in keys) or "(empty)"
        notes.doubt(f"Rows of {notes.shown(document.source)} were left out whose '{keys[0]}' names {cause}", [named])
    kept = [name for name in columns if name not in keys or heading(name) == "subject"]
    for take, numbers in own_rows.items():
        tiers = {name: [document.tiers[name][row] for row in numbers] for name in kept}
        take.documents.append(Document(document.source, tiers, tabular=True))
