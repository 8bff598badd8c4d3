"""Opening a zip, such as a workbook or a model, without letting a small file unpack to a huge one."""

import copy
import zipfile
from pathlib import Path
from typing import BinaryIO

# Unpacked bytes that any file may have, and beyond those, for each of its own. Workbooks pack some tenfold, a
# very repetitive one fiftyfold, and a crafted zip a thousandfold.
ALWAYS_BYTES, MAX_RATIO = 2**24, 200
CHUNK_BYTES = 2**20


class Oversized(ValueError):
    """A zip unpacks to more than it may."""


def open_zip(file: Path | BinaryIO, most_bytes: int) -> zipfile.ZipFile:
    """Open a zip for reading, once it is known to be safe to unpack.

    Raises:
        Oversized: Its members come to more than `most_bytes`, or to more than `MAX_RATIO` times its own size.
        zipfile.BadZipFile: It is no zip, or a member is larger than it says.
    """
    archive = zipfile.ZipFile(file)
    try:
        stated = sum(member.file_size for member in archive.infolist())
        if stated > most_bytes:
            raise Oversized(f"it unpacks to more than {most_bytes / 2**30:g} GiB, which is the limit")
        if stated > max(ALWAYS_BYTES, MAX_RATIO * archive.start_dir):
            raise Oversized(f"it unpacks to more than {MAX_RATIO} times its size, which is the limit")
        for member in archive.infolist():
            if member.compress_type != zipfile.ZIP_STORED:
                _check_size(archive, member)
    except BaseException:
        archive.close()
        raise
    return archive


def _check_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """`zipfile` unpacks a member before it cuts it to the stated size, and only deflate can go by pieces."""
    if member.compress_type != zipfile.ZIP_DEFLATED:
        raise zipfile.BadZipFile("it is packed by another method than deflate")
    longer = copy.copy(member)
    longer.file_size += 1
    with archive.open(longer) as stream:
        if sum(map(len, iter(lambda: stream.read(CHUNK_BYTES), b""))) > member.file_size:
            raise zipfile.BadZipFile("a part is larger than it says")
