"""The ending by which a reader is chosen for a file that has no name on disk, such as an upload."""

import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path

from cuefuse._study.lanes import LaneExtractor
from cuefuse.errors import InputError, listing
from cuefuse.signals import Table, Text

# Characters kept of a name: what any file system takes, at up to four bytes each.
MAX_NAME = 60
# Bytes looked at, from each end. A zip file lists its members last.
SAMPLE = 65_536
# Readers claim endings such as `.wav` and `.csv.gz`.
_SUFFIX = re.compile(r"(\.[A-Za-z0-9_-]{1,16}){1,3}\Z")
_SAY_NOTHING = (".tmp", ".temp", ".upload", "application/octet-stream", "text/plain")
# How formats begin that a lane may take without having been trained on them. Sound and video need no ending.
_BEGINNINGS = {
    ".npy": rb"\x93NUMPY",
    ".mat": rb"MATLAB \d",
    ".xls": rb"\xd0\xcf\x11\xe0",
    ".c3d": rb"[\x02-\x08]\x50",
    ".bvh": rb"HIERARCHY\s",
    ".trc": rb"PathFileType\s",
    ".mvnx": rb"(<\?xml[^>]*>\s*)?<mvnx",
    ".arff": rb"(%[^\n]*\n\s*)*(?i:@relation)\s",
    ".vtt": rb"WEBVTT",
    ".srt": rb"\d+\s+\d\d:\d\d:\d\d[,.]\d+ +-->",
    ".textgrid": rb'(File type = )?"ooTextFile',
    ".rttm": rb"SPEAKER \S+ \d+ \d",
    ".cha": rb"@(UTF8|Begin)\s",
    ".json": rb'(\[\s*)?\{\s*"',
}
_ZIP_MEMBERS = {
    ".xlsx": b"xl/workbook.xml",
    ".xlsb": b"xl/workbook.bin",
    ".docx": b"word/document.xml",
    ".ods": b"opendocument.spreadsheet",
    ".npz": b".npy",
}
_DELIMITED = {".csv", ".tsv", ".tab", ".txt"}


def base_name(name: str) -> str:
    """The end of a file's name, without its folders."""
    return re.split(r"[/\\]", name)[-1][-MAX_NAME:]


def stated_suffix(name: str, media_type: str = "") -> str:
    """The ending that a file's name has or, failing that, its media type stands for. It is empty if neither tells."""
    found = _SUFFIX.search(base_name(name))
    if found and found[0].lower() not in _SAY_NOTHING:
        return found[0]
    media_type = media_type.partition(";")[0].strip().lower()
    return "" if media_type in _SAY_NOTHING else mimetypes.guess_extension(media_type) or ""


def inferred_suffix(column: str, head: bytes, tail: bytes, extractors: Sequence[LaneExtractor]) -> str:
    """The ending of a file without a name, from its content or from what the lanes were trained on.

    Args:
        column: The input or the column of segments that it was given as.
        head: Its first `SAMPLE` bytes.
        tail: Its last.
        extractors: Those of the model's lanes.

    Raises:
        InputError: It could be of several kinds.
    """
    own = [extractor for extractor in extractors if extractor.input == column]
    signed = _signed_suffix(head, tail)
    if not own:
        return signed or ".csv"
    if signed and all(_claims(extractor, signed) for extractor in own):
        return signed
    is_text = b"\0" not in head or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    trained = {kind for each in own if each.router.provenance for kind in each.router.provenance.routes}
    # A format that announces itself would have been recognised.
    possible = {kind for kind in trained - {*_BEGINNINGS, *_ZIP_MEMBERS} if kind.startswith(".")}
    possible = {kind for kind in possible if _claims(own[0], kind) and (is_text or kind not in _DELIMITED)}
    if len(possible) == 1:
        return possible.pop()
    reads = own[0].spec.cls.reads
    if is_text and issubclass(reads, Table) and possible <= _DELIMITED and _claims(own[0], ".csv"):
        return ".csv"
    if is_text and issubclass(reads, Text) and not possible & {".csv", ".tsv"}:
        return ".txt"
    could_be_table = is_text and _claims(own[0], ".csv")
    if not (possible or could_be_table) and all(extractor.has_route(Path("file")) for extractor in own):
        return ""
    example = min(possible or {kind for kind in trained if kind.startswith(".")} or {".csv"})
    rivals = f", and could be any of {listing(sorted(possible))}" if possible else ""
    raise InputError(
        f"{column}: the file has no name that tells its kind{rivals}. Give it one, such as {column}{example}: "
        "an upload's file name, or the attribute `name` of an io.BytesIO."
    )


def _signed_suffix(head: bytes, tail: bytes) -> str | None:
    if head.startswith(b"PK\x03\x04"):
        return next((suffix for suffix, member in _ZIP_MEMBERS.items() if member in head or member in tail), None)
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1000]
    return next((suffix for suffix, pattern in _BEGINNINGS.items() if re.match(pattern, start)), None)


def _claims(extractor: LaneExtractor, suffix: str) -> bool:
    """Whether the file's reader is chosen for this very ending, and is not one that tries any file."""
    path = Path(f"file{suffix}")
    return extractor.has_route(path) and suffix in extractor.route(path)[0].abilities.suffixes
