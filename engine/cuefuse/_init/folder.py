"""What is in the folder: inputs, files that tell about them, and files of no use."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cuefuse._init.annotations import headings
from cuefuse._init.annotations.document import MAX_BYTES, Document
from cuefuse._init.annotations.eaf import read_eaf
from cuefuse._init.annotations.export import UNNAMED_TIER, read_export
from cuefuse._init.annotations.facts import Facts, read_facts
from cuefuse._init.annotations.sheets import read_answers
from cuefuse._init.kinds import FOLDER, FileKind, KindFinder
from cuefuse._init.notes import Notes
from cuefuse._init.options import DraftOptions
from cuefuse._study.spelling import folded
from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets import SUFFIXES
from cuefuse.signals import Text, Turns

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
    for path in _list_files(folder, finder):
        if path.is_file() and not _SURROGATES.search(str(path)):
            by_ending[finder.ending(path)].append(path)
        else:
            notes.doubt("No installed reader takes", [path])

    stems = {folded(path.stem) for paths in by_ending.values() for path in paths}
    sorter = _Sorter(Contents(), finder, fields, options, stems, notes)
    contents = sorter.contents
    unknown = [path for ending, paths in by_ending.items() for path in sorter.read_files(paths, ending)]

    # A folder of nothing but unknown files may be one recording, with a file for each frame.
    known = [*contents.inputs, *contents.sheets, *(document.source for document in contents.documents)]
    used = {parent for path in known for parent in path.parents}
    for parent, count in Counter(path.parent for path in unknown).items():
        if count > 1 and parent not in used and (kind := finder.kind(parent, FOLDER)):
            contents.inputs[parent] = kind
    unknown = [path for path in unknown if path.parent not in contents.inputs]
    notes.doubt("No installed reader takes", unknown)
    # One file's reason stands for all of its kind.
    reasons = {path.suffix: finder.refusals[path] for path in unknown if path in finder.refusals}
    reasons |= {kind.column: kind.obstacle for kind in contents.inputs.values() if kind.obstacle and not kind.lacks}
    notes.doubt("Not readable as they are", reasons.values())
    return contents


def _list_files(folder: Path, finder: KindFinder) -> list[Path]:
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
        unused = finder.side_files(names)
        if CONFIG in names:
            unused.add(MANIFEST)
        if has_results:
            unused |= {*_RESULTS, "cues.csv", "reliance.csv", "measured.csv", "report.html"}
            subfolders[:] = [name for name in subfolders if name != "publication"]
        subfolders[:] = sorted(name for name in subfolders if name != SEGMENTS and not _JUNK.fullmatch(name))
        found += [parent / name for name in sorted(names) if name not in unused and not _JUNK.fullmatch(name)]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name the folder of one study.")
    return found


@dataclass
class _Sorter:
    """Puts files into `contents`. `stems` are the folded names of all the folder's files, without their endings."""

    contents: Contents
    finder: KindFinder
    fields: list[str]
    options: DraftOptions
    stems: set[str]
    notes: Notes

    def read_files(self, paths: list[Path], ending: str) -> list[Path]:
        """Add the files of one ending, and return those of no known kind."""
        kinds: dict[Path, FileKind | None] = {}
        usual: dict[Path, FileKind] = {}
        for group in _groups(paths):
            samples = sorted({group[0], group[(len(group) - 1) // 2], group[-1]})
            for path in samples:
                kinds |= self._examine(path, ending)
            found = [kind for kind in map(kinds.get, samples) if kind]
            all_inputs = all(path in kinds for path in samples)
            if not all_inputs or len({kind.column for kind in found}) > 1 or any(kind.ids for kind in found):
                for path in group:
                    if path not in samples:
                        kinds |= self._examine(path, ending)
                kinds |= _words_or_turns({path: kind for path in group if (kind := kinds.get(path))})
            else:
                # One video without sound, or one damaged file, does not speak for the rest.
                best = min(found, key=_rank, default=None)
                kinds |= dict.fromkeys(group, best)
                usual |= {path.parent: best for path in group if best and path.parent not in usual}
        for path, kind in kinds.items():
            # Among files of a known kind, one that cannot be read is a damaged one.
            if kind := kind or usual.get(path.parent):
                self.contents.inputs[path] = kind
        return [path for path in kinds if path not in self.contents.inputs]

    def _examine(self, path: Path, ending: str) -> dict[Path, FileKind | None]:
        """Keep what a file tells about recordings. Returns it with its kind, unless that is all that it is for."""
        if ending == ".eaf":
            try:
                self.contents.documents.append(read_eaf(path))
            except UnreadableFile as error:
                self.notes.doubt("Damaged", [str(error)])
            return {}
        if ending not in SUFFIXES or path.stat().st_size > MAX_BYTES:
            return {path: self.finder.kind(path, ending)}
        documents = read_answers(path, self.options.tier)
        with suppress(UnreadableFile):
            documents = documents or read_export(path)
        if len(documents) == 1 and (kind := self._spoken_kind(documents[0])):
            return {path: kind}
        if documents:
            self.contents.documents += documents
            return {}
        sheet = read_facts(path, self.fields, self.options.tier, self.stems)
        if sheet is None:
            return {path: self.finder.kind(path, ending)}
        self.contents.sheets[path] = sheet
        # A table that serves many recordings may hold measurements beside its labels.
        kind = self.finder.kind(path, ending) if sheet.has_measurements else None
        return {path: kind} if kind and kind.ids else {}

    def _spoken_kind(self, document: Document) -> FileKind | None:
        """The kind of a document that tells no more than who speaks and what they say, so that a lane can read it."""
        options = self.options
        is_wanted = options.turns or options.speaker == "*" or folded(options.tier or "") in map(folded, document.tiers)
        if is_wanted or document.links or not (document.tabular or list(document.tiers) == [UNNAMED_TIER]):
            return None
        cells = {name: [each.value for each in tier] for name, tier in document.tiers.items()}
        words = [name for name in cells if headings.names_texts(name) or headings.are_sentences(cells[name])]
        others = [name for name in cells if name not in words]
        if all(headings.tells_turns(name, cells[name]) for name in others):
            return self.finder.spoken_kind(document.source, bool(words))
        return None


def _words_or_turns(kinds: dict[Path, FileKind]) -> dict[Path, FileKind]:
    """A transcript of very few words looks like a file of turns. Most files of its group decide which it is."""
    spoken = {path: kind for path, kind in kinds.items() if kind.signals[0] in (Text, Turns) and not kind.ids}
    counts = Counter(kind.signals for kind in spoken.values())
    return {path: replace(kind, signals=counts.most_common(1)[0][0]) for path, kind in spoken.items()}


def _rank(kind: FileKind) -> tuple[object, ...]:
    """The kind that tells most about a group of files is the least."""
    return kind.obstacle, -len(kind.signals), not kind.has_speakers, not kind.several_tracks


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
