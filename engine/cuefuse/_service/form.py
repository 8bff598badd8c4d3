"""A request's body as the inputs of a prediction. Files go straight to a folder, under names of the server's own."""

import asyncio
import mimetypes
import re
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from cuefuse._service.fields import Fields
from cuefuse._service.refusal import Refusal
from cuefuse._service.settings import MEGABYTE
from cuefuse._study.baseline import gathered
from cuefuse._study.recording import WHOLE
from cuefuse.errors import InputError, choices

MULTIPART, URLENCODED = "multipart/form-data", "application/x-www-form-urlencoded"
# An upload may fall this many seconds behind a pace of this many bytes a second, which is a poor mobile link's.
PATIENCE, SLOWEST = 10.0, 32_000
# Bytes in a plain field, in a form without files (some twenty hours of talk), and in the headers of one part.
MAX_TEXT, MAX_HEADERS = MEGABYTE, 4096
# Characters of a client's name for a file or field that are repeated back to it.
MAX_NAME = 100
# Each may last as long as the recording itself, and holds a file open while the request is read.
MAX_BASELINES = 32
# Readers claim endings such as `.wav` and `.csv.gz`.
_SUFFIX = re.compile(r"(\.[A-Za-z0-9_-]{1,16}){1,3}\Z")
# The folders of an absolute path, on POSIX or Windows. A name with spaces counts where another folder follows it.
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?:[^\s'"/\\]+(?: [^\s'":/\\]+){0,2}[/\\]+)+""")


class RequestForm:
    """`inputs` is what `Engine.predict` takes. Every path in it is a file that this form wrote into `folder`."""

    def __init__(self, fields: Fields, folder: Path) -> None:
        self._values: list[tuple[str, str | Path]] = []
        self._fields, self._folder = fields, folder
        self._given: Counter[str] = Counter()
        self._names: dict[str, str] = {}

    @property
    def inputs(self) -> dict[str, Any]:
        try:
            return gathered(self._values)
        except InputError as error:
            raise Refusal(422, str(error)) from None

    async def receive(self, request: Request, most_bytes: float) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind.lower() == URLENCODED.encode():
            body = b"".join([chunk async for chunk in _chunks(request, min(most_bytes, MAX_TEXT))])
            # Latin-1 keeps the bytes as they are.
            for name, value in parse_qsl(body.decode("latin-1"), encoding="latin-1"):
                self.add_plain(name.encode("latin-1").decode(errors="replace"), value.encode("latin-1"))
        elif kind.lower() == MULTIPART.encode():
            with ExitStack() as files:
                parts = _Parts(self, files)
                try:
                    parser = parts.parser(options.get(b"boundary", b""))
                    async for chunk in _chunks(request, most_bytes):
                        parser.write(chunk)
                except FormParserError:
                    parts.complete = False
            if not parts.complete:
                raise Refusal(400, f"The body is cut short, or is not {MULTIPART} with the stated boundary.")
        else:
            raise Refusal(415, f"Send {MULTIPART}, as in: curl -F {self._fields.inputs[0]}=@FILE")

    def add_file(self, name: str, filename: str, media_type: str) -> Path:
        """Where to store an upload. Of its name only the suffix is used, which chooses the reader."""
        if (own := self._claim(name)) not in self._fields.files:
            raise Refusal(422, f"'{name}' takes a plain value, not a file.")
        filename = re.split(r"[/\\]", filename)[-1][-MAX_NAME:]
        if found := _SUFFIX.search(filename):
            suffix = found[0]
        elif own in self._fields.texts:
            suffix = ".txt"
        else:
            suffix = (media_type != "application/octet-stream" and mimetypes.guess_extension(media_type)) or ""
        path = self._folder / f"{secrets.token_hex(8)}{suffix}"
        self._values.append((name, path))
        self._names[path.name] = filename or name
        return path

    def add_plain(self, name: str, value: bytes) -> None:
        if value and self._fields.own_name(name) in self._fields.texts:
            self.add_file(name, "", "").write_bytes(value)
            return
        own, text = self._claim(name), value.decode(errors="replace")
        if own in self._fields.plain or (own in self._fields.segments and text == WHOLE):
            self._values.append((name, text))
        elif text:
            other = f", or '{WHOLE}'" if own in self._fields.segments else ""
            raise Refusal(422, f"'{name}' takes an uploaded file (curl -F {name}=@FILE){other}, never a path or URL.")

    def _claim(self, name: str) -> str:
        if (own := self._fields.own_name(name)) not in self._fields.files + self._fields.plain:
            name = name[:MAX_NAME]
            raise Refusal(422, f"The model has no input '{name}'. {choices(name, self._fields.files)}")
        if own != name and self._given[name] == MAX_BASELINES:
            raise Refusal(413, f"A request may have up to {MAX_BASELINES} baseline recordings.")
        if own == name and self._given[name]:
            raise Refusal(422, f"'{name}' is given more than once. Send one recording in each request.")
        self._given[name] += 1
        return own

    def reworded(self, message: str) -> str:
        """The message with the client's names for its files, and none of the server's folders."""
        message = _FOLDERS.sub("", message.replace(str(self._folder / "_")[:-1], ""))
        for stored, given in self._names.items():
            message = message.replace(stored, given)
        return message


class _Parts:
    """Hands the parts of a multipart body to a form, as the parser finds them."""

    def __init__(self, form: RequestForm, files: ExitStack) -> None:
        self.complete = False
        self._form, self._files = form, files
        self._headers, self._value = bytearray(), bytearray()
        self._name = ""
        self._file: BinaryIO | None = None

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._header,
                "on_header_value": lambda data, start, end: self._header(b"\0" + data[start:end], 0, None),
                "on_header_end": lambda: self._header(b"\n", 0, None),
                "on_headers_finished": self._begin,
                "on_part_data": self._data,
                "on_part_end": self._end,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _header(self, data: bytes, start: int, end: int | None) -> None:
        """Headers are gathered as lines, with a NUL before each piece of a value."""
        self._headers += data[start:end]
        if len(self._headers) > MAX_HEADERS:
            raise Refusal(400, f"A part has more than {MAX_HEADERS} bytes of headers.")

    def _begin(self) -> None:
        lines = (line.partition(b"\0") for line in bytes(self._headers).split(b"\n"))
        headers = {name.lower(): value.replace(b"\0", b"") for name, _, value in lines}
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        self._name = options.get(b"name", b"").decode(errors="replace")
        # For a file that was not chosen, a browser sends an empty name and no content.
        if filename := options.get(b"filename", b"").decode(errors="replace"):
            media_type = parse_options_header(headers.get(b"content-type"))[0].decode("latin-1")
            self._file = self._files.enter_context(self._form.add_file(self._name, filename, media_type).open("wb"))

    def _data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(memoryview(data)[start:end])
            return
        self._value += data[start:end]
        if len(self._value) > MAX_TEXT:
            raise Refusal(413, f"A plain field has more than {MAX_TEXT / MEGABYTE:g} MB. Send it as a file.")

    def _end(self) -> None:
        if not self._file:
            self._form.add_plain(self._name, bytes(self._value))
        self._headers, self._value, self._file = bytearray(), bytearray(), None


async def _chunks(request: Request, most_bytes: float) -> AsyncIterator[bytes]:
    """The body, for as long as it is neither too large nor too slow."""
    too_large = f"The request has more than {most_bytes / MEGABYTE:g} MB, which is the limit."
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and float(stated) > most_bytes:
        raise Refusal(413, too_large)
    clock, stream, size = asyncio.get_running_loop().time, request.stream(), 0
    deadline = clock() + PATIENCE
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refusal(408, f"The upload stalled, or was slower than {SLOWEST // 1000} kB/s.") from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > most_bytes:
            raise Refusal(413, too_large)
        yield chunk
        deadline = min(deadline + len(chunk) / SLOWEST, clock() + PATIENCE)
