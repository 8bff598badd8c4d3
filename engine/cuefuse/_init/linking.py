"""Which take each document, and each row of a sheet, tells about."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from cuefuse._init.annotations import Document, Link
from cuefuse._init.answers import KEYS, heading
from cuefuse._init.notes import Notes
from cuefuse._init.pairing import File, Take, words
from cuefuse._study.spelling import folded

# Of a path, only this many last parts are compared.
MAX_FOLDERS = 16


class Index:
    """Finds files by the paths, and takes by the names, that other files give them."""

    def __init__(self, takes: Sequence[Take]) -> None:
        self.takes = {file: take for take in takes for file in take.files}
        self._places = {folded(file.path.as_posix()): file for take in takes for file in take.inputs}
        # By each ending of a file's path, and of its key.
        self._paths: dict[tuple[str, ...], list[File]] = defaultdict(list)
        self._keys: dict[tuple[str, ...], list[File]] = defaultdict(list)
        self._fields: dict[tuple[str, ...], dict[tuple[str, ...], list[Take]]] = {}
        for file in (file for take in takes for file in take.inputs):
            for ending in _endings(folded(file.relative).split("/")):
                self._paths[ending].append(file)
            for ending in {*_endings(file.key()), (" ".join(file.key()),)}:
                self._keys[ending].append(file)

    def linked(self, link: Link, source: Path, own: Take) -> File | None:
        """Where the link leads from the document; or else the file whose path ends most like it, or its own."""
        for text in (text for url in link.urls for text in (unquote(url), url)):
            path = re.sub("^file:", "", text, flags=re.I).replace("\\", "/")
            if file := self._places.get(folded(posixpath.normpath(posixpath.join(source.parent.as_posix(), path)))):
                return file
            alike = _longest(self._paths, folded(path).split("/"))
            if len(alike) > 1:
                alike = [file for file in own.inputs if folded(file.path.name) == folded(alike[0].path.name)]
            if len(alike) == 1:
                return alike[0]
        return None

    def named(self, text: str) -> Take | None:
        """The one take with a file of this name or path, with or without its ending and marks."""
        path = text.replace("\\", "/")
        keys = (File.of(Path(), path, "", ending).key() for ending in ("", posixpath.splitext(path)[1]))
        for alike in (_longest(self._paths, folded(path).split("/")), *(_longest(self._keys, key) for key in keys)):
            if alike and all(self.takes[file] is self.takes[alike[0]] for file in alike):
                return self.takes[alike[0]]
        return None

    def having(self, fields: Mapping[str, str]) -> list[Take]:
        """The takes with these values of the pattern's fields."""
        if (names := tuple(fields)) not in self._fields:
            self._fields[names] = defaultdict(list)
            for take in dict.fromkeys(self.takes.values()):
                if take.inputs and take.fields:
                    self._fields[names][tuple(words(take.fields.get(name, "")) for name in names)].append(take)
        return self._fields[names].get(tuple(map(words, fields.values())), [])

    def rows(self, columns: Mapping[str, Sequence[str]], fields: Iterable[str]) -> tuple[list[str], list[list[Take]]]:
        """The columns of a sheet by which most rows name takes, and the takes of each row."""
        headings = {folded(heading(name)): name for name in columns}
        options = []
        for key in (headings[key] for key in KEYS if key in headings):
            found = {text: self.named(text) for text in set(columns[key]) if text}
            options.append(([key], [[take] if (take := found.get(text)) else [] for text in columns[key]]))
        if shared := {field: headings[field] for field in fields if field in headings and field != "label"}:
            rows = zip(*(columns[name] for name in shared.values()), strict=True)
            options.append((list(shared.values()), [self.having(dict(zip(shared, r, strict=True))) for r in rows]))
        return max(options, key=lambda option: sum(map(bool, option[1])), default=([], []))


def _endings(parts: Sequence[str]) -> list[tuple[str, ...]]:
    """The longest first."""
    return [tuple(parts[first:]) for first in range(max(len(parts) - MAX_FOLDERS, 0), len(parts))]


def _longest(index: Mapping[tuple[str, ...], list[File]], parts: Sequence[str]) -> list[File]:
    return next((index[ending] for ending in _endings(parts) if ending in index), [])


def attach(documents: list[Document], takes: list[Take], fields: Sequence[str], notes: Notes) -> list[Take]:
    """Give each take its documents, joining the takes whose files one document links. Returns those with inputs."""
    index = Index(takes)
    homes = {file.path: file for file in index.takes}
    counts = Counter(document.source for document in documents)
    for document in documents:
        for remark in document.remarks:
            notes.add(remark, document.source)
        own = index.takes[homes[document.source]]
        linked = {file: link for link in document.links if (file := index.linked(link, document.source, own))}
        alone = not document.name and counts[document.source] == 1
        take = own if alone and (own.inputs or linked) else index.named(document.name)
        take = take or next((index.takes[file] for file in linked), None)
        if take:
            take.documents.append(document)
            _link(take, document, linked, index, notes)
        elif document.tabular:
            _share(document, index, fields, notes)
        else:
            notes.add("Annotations whose recordings were not found", document.name or document.source)
    return [take for take in takes if take.inputs]


def _link(take: Take, document: Document, linked: dict[File, Link], index: Index, notes: Notes) -> None:
    # A document that began as a copy of another person's still links that person's files.
    rivals = {file.kind for file in take.inputs if file not in linked}
    for file, link in linked.items():
        if (other := index.takes[file]) is not take:
            if file.kind in rivals:
                notes.add("Links to another take's files were passed over for the files of its name", document.source)
                continue
            take.offsets |= other.offsets
            index.takes |= dict.fromkeys(other.files, take)
            take.absorb(other)
        if document.source.suffix.lower() == ".eaf" or file.path not in take.offsets:
            take.offsets[file.path] = link.offset
    if sum(bool(link.offset) for link in document.links) > sum(bool(link.offset) for link in linked.values()):
        notes.add("A linked file with an offset was not found, so no input has that offset", document.source)


def _share(document: Document, index: Index, fields: Sequence[str], notes: Notes) -> None:
    """Deal the rows of one sheet for all interviews out to their takes."""
    columns = {name: [annotation.value for annotation in tier] for name, tier in document.tiers.items()}
    keys, rows = index.rows(columns, fields)
    if not keys:
        notes.add("Sheets of spans that are named after no recording, and have no column 'file'", document.source)
    parts: dict[Take, Document] = {}
    for row, takes in enumerate(rows):
        if len(takes) != 1:
            cause = "several recordings; add a column 'file'" if takes else "no recording"
            named = " ".join(columns[key][row] for key in keys) or "(empty)"
            notes.add(f"Rows of {notes.shown(document.source)} were left out whose '{keys[0]}' names {cause}", named)
            continue
        part = parts.setdefault(takes[0], Document(document.source, tabular=True))
        for name, tier in document.tiers.items():
            if name not in keys or heading(name) == "subject":
                part.tiers.setdefault(name, []).append(tier[row])
    for take, part in parts.items():
        take.documents.append(part)
