"""Takes: the files that were recorded together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cuefuse._init.annotations.document import Document
from cuefuse._init.folder import Contents
from cuefuse._init.marks import ANNOTATIONS, FoundFile, without_own_marks, words
from cuefuse._init.notes import Notes
from cuefuse._init.patterns import Pattern
from cuefuse.errors import InputError, listing


@dataclass(eq=False)
class Take:
    """The files that were recorded together.

    Attributes:
        fields: What a pattern found in their paths.
        offsets: The second, on the documents' clock, at which each linked file begins.
    """

    files: list[FoundFile] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    documents: list[Document] = field(default_factory=list)
    offsets: dict[Path, float] = field(default_factory=dict)
    id: str = ""

    @property
    def inputs(self) -> list[FoundFile]:
        """The files that a lane could read."""
        return [file for file in self.files if file.kind != ANNOTATIONS]

    def absorb(self, other: "Take") -> None:
        """Move all that another take has into this one."""
        self.files += other.files
        self.documents += other.documents
        self.offsets |= other.offsets
        self.fields = other.fields | self.fields
        other.files, other.documents = [], []


def pair_files(contents: Contents, folder: Path, patterns: Sequence[Pattern], name_tails: str) -> list[Take]:
    """Make takes of the files with the same path, apart from marks; then of those with the same fields or name."""
    # A table with several ids belongs to no one take.
    kinds = {path: contents.inputs[path].column for path in sorted(contents.inputs, key=str)}
    kinds = {path: kind for path, kind in kinds.items() if not contents.inputs[path].ids}
    kinds |= {document.source: ANNOTATIONS for document in contents.documents}
    files = []
    for path, kind in kinds.items():
        ending = "" if path.is_dir() else path.suffix
        files.append(FoundFile.of(path, path.relative_to(folder).as_posix(), kind, ending, name_tails))

    by_path: dict[Hashable, Take] = defaultdict(Take)
    for file in without_own_marks(files, patterns):
        take = by_path[file.key]
        take.files.append(file)
        take.fields = take.fields or file.fields(patterns)
    takes = _merge(list(by_path.values()), _field_values)
    return _merge(takes, lambda take: words(take.files[0].stem))


def _field_values(take: Take) -> tuple[str, ...]:
    return tuple(map(words, take.fields.values()))


def _merge(takes: list[Take], key: Callable[[Take], Hashable]) -> list[Take]:
    """Make one of the takes that share a key, unless two have a file of the same kind or disagree on a field."""
    groups = defaultdict(list)
    for take in takes:
        groups[key(take)].append(take)
    for shared, group in groups.items():
        kinds = [kind for take in group for kind in {file.kind for file in take.files}]
        fields = {_field_values(take) for take in group if take.fields}
        if shared and len(kinds) == len(set(kinds)) and len(fields) < 2:
            for other in group[1:]:
                group[0].absorb(other)
    return [take for take in takes if take.files]


def without_strays(takes: list[Take], patterns: Sequence[Pattern], notes: Notes) -> list[Take]:
    """Leave out the takes that no pattern fits, and the study's paperwork: rare kinds of file that never pair up."""
    if patterns and takes:
        if not any(take.fields for take in takes):
            paths = listing((take.inputs[0].relative for take in takes), 3)
            raise InputError(f"No file fits --pattern {listing(p.text for p in patterns)}. The paths are: {paths}.")
        notes.doubt("Left out, as no pattern fits", [f.path for take in takes if not take.fields for f in take.files])
        takes = [take for take in takes if take.fields]
    inputs = [file for take in takes for file in take.inputs]
    sizes = Counter(file.kind for file in inputs)
    paired = {file.kind for take in takes if len(take.files) > 1 or take.documents for file in take.inputs}
    strays = {kind for kind, size in sizes.items() if kind not in paired and 2 * size < max(sizes.values())}
    notes.doubt("Left out, as they pair with nothing", [file.path for file in inputs if file.kind in strays])
    return [take for take in takes if take.inputs[0].kind not in strays]


def name_takes(takes: Iterable[Take]) -> None:
    """Give each take an id: its files' name, after their folders if any name would repeat."""
    chiefs, names = {}, {}
    for take in takes:
        chiefs[take] = next((f for f in take.files if f.kind == ANNOTATIONS and f.stem), take.files[0])
        # Marks that all its files have are kept, since tables call the recording so.
        stems = {file.relative.rpartition("/")[2].removesuffix(file.ending) for file in take.inputs}
        names[take] = stems.pop() if len(stems) == 1 and chiefs[take].stem else chiefs[take].stem
    with_folders = len(set(map(words, names.values())) - {""}) < len(names)
    used = Counter[str]()
    for take, chief in chiefs.items():
        parts = [*chief.folders, names[take]] if with_folders else [names[take]]
        name = "_".join(filter(None, parts)).strip() or chief.path.name.strip()
        used[name] += 1
        take.id = name if used[name] == 1 else f"{name}~{used[name]}"
