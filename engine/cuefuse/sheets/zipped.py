"""Documents that are zips, such as a .docx, for readers that hand them to a library."""

import io
from pathlib import Path

from cuefuse._files.zips import Oversized, open_zip
from cuefuse.errors import InputError
from cuefuse.sheets.decoding import contents


def checked_zip(path: Path, most_bytes: int) -> io.BytesIO:
    """Read the zip at `path`, once it is known to be safe to unpack.

    Raises:
        InputError: It has, or unpacks to, more than `most_bytes`, or it is packed as only a crafted file is.
        zipfile.BadZipFile: It is no zip, or a damaged one.
    """
    file = io.BytesIO(contents(path, most_bytes))
    try:
        open_zip(file, most_bytes).close()
    except Oversized as error:
        raise InputError(f"{path} is refused: {error}. Split it, or save it as plain text.") from None
    return file
