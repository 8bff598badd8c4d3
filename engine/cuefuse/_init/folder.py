"""What is in the folder: inputs, files that tell about them, and files of no use."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cuefuse._init.annotations.document import MAX_BYTES, Document
from cuefuse._init.annotations.eaf import read_eaf
from cuefuse._init.annotations.export import read_export
from cuefuse._init.annotations.facts import Facts, read_facts
from cuefuse._init.annotations.sheets import read_answers
from cuefuse._init.kinds import FOLDER, FileKind, KindFinder
from cuefuse._init.notes import Notes
from cuefuse._init.options import DraftOptions
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets import SUFFIXES

MANIFEST, CONFIG, SEGMENTS = "manifest.csv", "study.toml", "drafted-segments"
# A hundred times a large study: more likely a whole disk was named by mistake.
MAX_FILES = 1_000_000
# Three files of each group are read, so beyond this many groups of one ending they are made coarser.
MAX_GROUPS = 30
_JUNK = re.compile(
    r"""(\.|~\$).* | .*(~|\.(pfsx?|etf|eaf\.\d+|bak|tmp|lnk|cuefuse|toml))
    | thumbs\.db | desktop\.ini | icon\r | __macosx | __pycache__ | \$recycle\.bin | system[ ]volume[ ]information
    | (readme|licen[cs]e)(\.(md|txt))?""",
    re.I | re.X | re.S,
)
_RESULTS = {"metrics.json", "predictions.csv"}
_SHEET_WORDS = re.compile("answer|label|annot|export|subject|participant|speaker|list|meta|codebook", re.I)
# Python puts these in place of the bytes of a name that are no text. A manifest cannot hold them.
_SURROGATES = re.compile("[\ud800-\udfff]")


@dataclass
class Contents:
    """A folder's inputs, its documents of spans, and its sheets with a row for each recording or person."""

    inputs: dict[Path, FileKind] = field(default_factory=dict)
    documents: list[Document] = field(default_factory=list)
    sheets: dict[Path, Facts] = field(default_factory=dict)


def read_folder(folder: Path, finder: KindFinder, fields: list[str], options: DraftOptions, notes: Notes) -> Contents:
    """Find what each file is. `fields` are those of the patterns, by which a sheet may name recordings."""
    by_ending: dict[str, list[Path]] = defaultdict(list)
    for path in _list_files(folder):
        if path.is_file() and not _SURROGATES.search(str(path)):
            by_ending[finder.ending(path)].append(path)
        else:
            notes.doubt("No installed reader takes", [path])

    contents = Contents()
    stems = {folded(path.stem) for paths in by_ending.values() for path in paths}
    unknown: list[Path] = []
    for ending, paths in by_ending.items():
        tells = partial(_read_annotations, contents=contents, fields=fields, options=options, stems=stems, notes=notes)
        unknown += _read_files(paths, ending, contents, finder, tells)

    # A folder of nothing but unknown files may be one recording, with a file for each frame.
    known = [*contents.inputs, *contents.sheets, *(document.source for document in contents.documents)]
    used = {parent for path in known for parent in path.parents}
    for parent, count in Counter(path.parent for path in unknown).items():
        if count > 1 and parent not in used and (kind := finder.kind(parent, FOLDER)):
            contents.inputs[parent] = kind
    notes.doubt("No installed reader takes", [path for path in unknown if path.parent not in contents.inputs])
    return contents


def _list_files(folder: Path) -> list[Path]:
    """List files in order, without what systems, editors and cuefuse leave behind. Each folder is entered once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Allow it, or move it away.")

    found: list[Path] = []
    entered: set[Path] = set()
    for place, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        parent = Path(place)
        has_results = _RESULTS.issubset(names)
        if parent.resolve() in entered or (has_results and parent != folder):
            subfolders.clear()
            continue
        entered.add(parent.resolve())
        ours = {MANIFEST} if CONFIG in names else set()
        if has_results:
            ours |= {*_RESULTS, "cues.csv", "report.html"}
        subfolders[:] = sorted(name for name in subfolders if name != SEGMENTS and not _JUNK.fullmatch(name))
        found += [parent / name for name in sorted(names) if name not in ours and not _JUNK.fullmatch(name)]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name the folder of one study.")
    return found


def _read_files(
    paths: list[Path], ending: str, contents: Contents, finder: KindFinder, tells: Callable[[Path], bool]
) -> list[Path]:
    """Add the files of one ending to `contents`, and return those of no known kind. `tells` takes annotations."""
    kinds: dict[Path, FileKind | None] = {}

    def examine(path: Path) -> None:
        if tells(path):
            return
        kind = finder.kind(path, ending)
        # A wide sheet of labels is an input too, if it serves the recordings as a table.
        if path not in contents.sheets or (kind and kind.ids):
            kinds[path] = kind

    usual = None
    for group in _groups(paths):
        samples = sorted({group[0], group[(len(group) - 1) // 2], group[-1]})
        for path in samples:
            examine(path)
        found = [kind for kind in map(kinds.get, samples) if kind]
        all_inputs = all(path in kinds for path in samples)
        if not all_inputs or len({kind.column for kind in found}) > 1 or any(kind.ids for kind in found):
            for path in group:
                if path not in samples:
                    examine(path)
        else:
            # One video without sound, or one damaged file, does not speak for the rest.
            best = min(found, key=lambda kind: (kind.obstacle, -len(kind.signals)), default=None)
            kinds |= dict.fromkeys(group, best)
            usual = usual or best
    for path, kind in kinds.items():
        if kind := kind or usual:
            contents.inputs[path] = kind
    return [path for path in kinds if path not in contents.inputs]


def _groups(paths: list[Path]) -> Iterable[list[Path]]:
    """Group paths that differ only in their numbers; or, where names are all unlike, in their rare words too."""
    shapes = [tuple(re.findall(r"(?:[^\W_]|#)+|/", re.sub(r"\d+", "#", path.as_posix()))) for path in paths]
    if len(set(shapes)) > MAX_GROUPS:
        counts = Counter(word for shape in shapes for word in set(shape))
        kept = {word for word in counts if counts[word] * MAX_GROUPS > len(paths) or _SHEET_WORDS.search(word)}
        shapes = [tuple(word for word in shape if word in kept) for shape in shapes]
    groups = defaultdict(list)
    for shape, path in zip(shapes, paths, strict=True):
        groups[shape].append(path)
    return groups.values()


def _read_annotations(
    path: Path, contents: Contents, fields: list[str], options: DraftOptions, stems: set[str], notes: Notes
) -> bool:
    """Add to `contents` what a file tells about recordings, and return whether that is all that it is for."""
    ending = path.suffix.lower()
    if ending == ".eaf":
        try:
            contents.documents.append(read_eaf(path))
        except UnreadableFile as error:
            notes.doubt("Damaged", [str(error)])
        return True
    if ending not in SUFFIXES or path.stat().st_size > MAX_BYTES:
        return False
    documents = read_answers(path, options.tier)
    with suppress(UnreadableFile):
        documents = documents or read_export(path)
    contents.documents += documents
    sheet = None if documents else read_facts(path, fields, options.tier, stems)
    if sheet is None:
        return bool(documents)
    contents.sheets[path] = sheet
    return not sheet.is_wide
