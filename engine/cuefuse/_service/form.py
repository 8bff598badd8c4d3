"""A request's body as the inputs of a prediction. Files go to a folder, under names of the server's own."""

import asyncio
import math
import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from cuefuse._service import MAX_BATCH, batches
from cuefuse._service.fields import Fields
from cuefuse._service.refusal import Refusal
from cuefuse._service.settings import MEGABYTE
from cuefuse._study.baseline import nested_inputs
from cuefuse._study.file_kinds import SAMPLE, base_name, inferred_suffix, stated_suffix
from cuefuse._study.recording import WHOLE
from cuefuse.errors import InputError, choices

MULTIPART = "multipart/form-data"
URLENCODED = "application/x-www-form-urlencoded"
TIMELINE_OPTIONS = ("window", "hop")
# An upload may fall this many seconds behind a pace of this many bytes a second, which is a poor mobile link's.
PATIENCE = 10.0
SLOWEST = 32_000
# Bytes in a plain field, and in a URL-encoded form: some twenty hours of talk.
MAX_TEXT = MEGABYTE
# Characters of a client's name for a field that are repeated back to it.
MAX_NAME = 100
# Each may last as long as the recording itself, and holds a file open while the request is read.
MAX_BASELINES = 32
# The folders of an absolute path, on POSIX or Windows. A name with spaces counts where another folder follows it.
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?:[^\s'"/\\]+(?: [^\s'":/\\]+){0,2}[/\\]+)+""")


class RequestForm:
    """The fields of one request.

    Args:
        fields: Those that the model takes.
        folder: Where uploads are stored. The caller removes it.
        batch: Whether a field may be repeated, for several recordings.
        options: The names of any numbers that the route takes beside the fields, in the form or in the URL's query.

    Attributes:
        options: Those numbers that were given.
    """

    def __init__(self, fields: Fields, folder: Path, batch: bool = False, options: tuple[str, ...] = ()) -> None:
        self.options: dict[str, float] = {}
        self._fields = fields
        self._folder = folder
        self._batch = batch
        self._option_names = options
        self._values: list[tuple[str, str | Path | None]] = []
        self._given: Counter[str] = Counter()
        self._client_names: dict[str, str] = {}

    @property
    def recordings(self) -> list[dict[str, Any]]:
        """For each recording, what `Engine.predict` takes. Every path in them is a file that this form wrote."""
        try:
            return batches.recordings(self._values, self._fields) if self._batch else [nested_inputs(self._values)]
        except InputError as error:
            raise Refusal(422, str(error)) from None

    async def receive(self, request: Request, max_bytes: float) -> None:
        """Read the request's body, or raise `Refusal` if it is not a form that the model takes."""
        for name in TIMELINE_OPTIONS:
            if name in request.query_params:
                self._add_option(name, request.query_params[name])
        media_type = _media_type(request.headers.get("content-type"))
        if media_type == URLENCODED:
            await self._receive_urlencoded(request, min(max_bytes, MAX_TEXT))
        elif media_type == MULTIPART:
            await self._receive_multipart(request, max_bytes)
        else:
            raise Refusal(415, f"Send {MULTIPART}, as in: curl -F {self._fields.inputs[0]}=@FILE")

    def reworded(self, message: str) -> str:
        """Give the message with the client's names for its files, and none of the server's folders."""
        message = _FOLDERS.sub("", message.replace(f"{self._folder}{os.sep}", ""))
        for stored, given in self._client_names.items():
            message = message.replace(stored, given)
        return message

    def reword_answer(self, answer: Any) -> None:
        """Reword why lanes are absent, in a prediction, a list of them or an explanation."""
        if isinstance(answer, list):
            for prediction in answer:
                self.reword_answer(prediction)
        elif "prediction" in answer:
            self.reword_answer(answer["prediction"])
            for lane in answer["lanes"]:
                lane["note"] = lane["note"] and self.reworded(lane["note"])
        else:
            for lane in answer["modalities"].values():
                lane["absent"] = lane["absent"] and self.reworded(lane["absent"])

    async def _receive_urlencoded(self, request: Request, max_bytes: float) -> None:
        body = b"".join([chunk async for chunk in _chunks(request, max_bytes)])
        # Latin-1 keeps the bytes as they are.
        for raw_name, value in parse_qsl(body.decode("latin-1"), keep_blank_values=self._batch, encoding="latin-1"):
            name = raw_name.encode("latin-1").decode(errors="replace")
            self._admit(name)
            self._add_plain(name, value.encode("latin-1"))

    async def _receive_multipart(self, request: Request, max_bytes: float) -> None:
        malformed = f"The body is cut short, or is not {MULTIPART} with the stated boundary."
        parser = _CheckedParser(request, max_bytes, self._admit)
        try:
            form = await parser.parse()
        except MultiPartException:
            raise Refusal(400, malformed) from None
        try:
            if not parser.complete:
                raise Refusal(400, malformed)
            for name, value in form.multi_items():
                if isinstance(value, str):
                    self._add_plain(name, value.encode())
                # For a file that was not chosen, a browser sends an empty name and no content.
                elif value.filename or value.size:
                    await asyncio.to_thread(self._add_upload, name, value)
                else:
                    self._add_empty(name)
        finally:
            await form.close()

    def _admit(self, name: str) -> None:
        """Count a field, and refuse one that is unknown or given too often."""
        own_name = self._fields.own_name(name)
        if own_name not in self._fields.files + self._fields.plain and name not in TIMELINE_OPTIONS:
            name = name[:MAX_NAME]
            raise Refusal(422, f"The model has no input '{name}'. {choices(name, self._fields.files)}")
        if own_name != name and self._given[name] == MAX_BASELINES:
            raise Refusal(413, f"A request may have up to {MAX_BASELINES} baseline recordings.")
        if own_name == name and self._given[name] and not self._batch:
            raise Refusal(422, f"'{name}' is given more than once. Send several recordings to /batch.")
        if self._given[name] == MAX_BATCH:
            raise Refusal(413, f"A batch may have up to {MAX_BATCH} recordings. Send them in several requests.")
        self._given[name] += 1

    def _add_plain(self, name: str, value: bytes) -> None:
        own_name = self._fields.own_name(name)
        text = value.decode(errors="replace")
        takes_segments = own_name in self._fields.segments
        if own_name not in self._fields.files + self._fields.plain:
            self._add_option(name, text)
        elif value and own_name in self._fields.texts:
            self._new_file(name, "", ".txt").write_bytes(value)
        elif own_name in self._fields.plain or (takes_segments and text == WHOLE):
            self._values.append((name, text))
        elif text:
            other = f", or '{WHOLE}'" if takes_segments else ""
            raise Refusal(422, f"'{name}' takes an uploaded file (curl -F {name}=@FILE){other}, never a path or URL.")
        else:
            self._add_empty(name)

    def _add_empty(self, name: str) -> None:
        """In a batch, an empty field keeps the place of a recording that lacks it."""
        if self._batch and self._fields.own_name(name) == name:
            self._values.append((name, None))

    def _add_option(self, name: str, text: str) -> None:
        if name not in self._option_names:
            raise Refusal(422, f"'{name}' shapes a timeline. Send the request to /timeline.")
        try:
            if text:
                self.options[name] = float(text)
        except ValueError:
            raise Refusal(422, f"{name} must be a number of seconds, not '{text[:MAX_NAME]}'.") from None

    def _add_upload(self, name: str, upload: UploadFile) -> None:
        """Readers need a file with a name, which Starlette's temporary one lacks."""
        if self._fields.own_name(name) not in self._fields.files:
            raise Refusal(422, f"'{name}' takes a plain value, not a file.")
        filename = base_name(upload.filename or "")
        suffix = stated_suffix(filename, upload.content_type or "") or self._inferred_suffix(name, upload)
        with upload.file as source, self._new_file(name, filename, suffix).open("wb") as target:
            source.seek(0)
            shutil.copyfileobj(source, target)

    def _inferred_suffix(self, name: str, upload: UploadFile) -> str:
        head = upload.file.read(SAMPLE)
        upload.file.seek(max((upload.size or 0) - SAMPLE, 0))
        try:
            return inferred_suffix(self._fields.own_name(name), head, upload.file.read(), self._fields.extractors)
        except InputError as error:
            raise Refusal(422, str(error)) from None

    def _new_file(self, name: str, filename: str, suffix: str) -> Path:
        """Where to store a field's file. Of the client's name for it only the suffix is used, to choose the reader."""
        path = self._folder / f"{secrets.token_hex(8)}{suffix}"
        self._values.append((name, path))
        self._client_names[path.name] = filename or name
        return path


class _CheckedParser(MultiPartParser):
    """Starlette's parser, which shows each field's name to `admit` and notes whether the body was `complete`."""

    def __init__(self, request: Request, max_bytes: float, admit: Callable[[str], None]) -> None:
        body = _chunks(request, max_bytes)
        # `admit` limits the number of parts.
        super().__init__(request.headers, body, max_files=math.inf, max_fields=math.inf, max_part_size=MAX_TEXT)
        self.complete = False
        self._admit = admit

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        try:
            super().on_part_data(data, start, end)
        except MultiPartException:
            raise Refusal(413, f"A plain field has more than {MAX_TEXT / MEGABYTE:g} MB. Send it as a file.") from None

    def on_part_end(self) -> None:
        super().on_part_end()
        name, _ = self.items[-1]
        self._admit(name)

    def on_end(self) -> None:
        self.complete = True


def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


async def _chunks(request: Request, max_bytes: float) -> AsyncGenerator[bytes, None]:
    """The body, for as long as it is neither too large nor too slow."""
    too_large = f"The request has more than {max_bytes / MEGABYTE:g} MB, which is the limit."
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and float(stated) > max_bytes:
        raise Refusal(413, too_large)
    clock = asyncio.get_running_loop().time
    stream = request.stream()
    size = 0
    deadline = clock() + PATIENCE
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refusal(408, f"The upload stalled, or was slower than {SLOWEST // 1000} kB/s.") from None
        if chunk is None:
            return
        size += len(chunk)
        if size > max_bytes:
            raise Refusal(413, too_large)
        yield chunk
        deadline = min(deadline + len(chunk) / SLOWEST, clock() + PATIENCE)
