"""Receives a recording and its options, as a form or as the raw body, within the server's limits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.errors import Busy, Timeout
from app.service import Service
from models.errors import InvalidOption, NoAudio, TooLarge
from models.expected import LONGEST_TEXT, MOST_KEYWORDS
from models.textfiles import decoded

_MB = 1_000_000
_FORM_BYTES = 4 * LONGEST_TEXT  # of all text fields together, which are held in memory
_SLOWEST = 1000  # bytes a second: a trickle must not hold its place for ever
_NO_AUDIO = "The request has no audio: send it as the multipart field `file`, or as the body."


@dataclass(frozen=True)
class Upload:
    file: BinaryIO
    name: str
    options: list[tuple[str, str]]


class _Form(MultiPartParser):
    _field_bytes = 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._current_part.file is None:
            self._field_bytes += end - start
            if self._field_bytes > _FORM_BYTES:
                raise TooLarge(f"The form's text fields are over {_FORM_BYTES // _MB} MB: shorten them.")
        super().on_part_data(data, start, end)

    def on_part_end(self) -> None:
        part = self._current_part
        if part.file is None and part.field_name in ("text", "phonemes"):  # often a file's bytes, as it was saved
            part.data = bytearray(decoded(bytes(part.data)).encode())
        super().on_part_end()


@asynccontextmanager
async def receive_upload(request: Request, service: Service) -> AsyncIterator[Upload]:
    async with AsyncExitStack() as stack:
        body = _body(request, service, stack)
        options = request.query_params.multi_items()
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            try:
                form = await _Form(
                    request.headers, body, max_files=4, max_fields=2 * MOST_KEYWORDS, max_part_size=_FORM_BYTES
                ).parse()
            except MultiPartException as problem:
                raise NoAudio(
                    f"The form cannot be read ({problem.message.rstrip('.')}): send the audio as its field `file`."
                ) from None
            stack.push_async_callback(form.close)
            files = [(name, value) for name, value in form.multi_items() if isinstance(value, UploadFile)]
            options += [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
            if "file" not in dict(files):
                raise NoAudio(_NO_AUDIO)
            if len(files) > 1:
                raise InvalidOption("The form has several files: send one, as `file`, and any text as a plain field.")
            upload = files[0][1]
        else:
            spool = stack.enter_context(SpooledTemporaryFile(_Form.spool_max_size))  # noqa: SIM115
            upload = UploadFile(cast(BinaryIO, spool), size=0)
            async for chunk in body:
                await upload.write(chunk)
            if not upload.size:
                raise NoAudio(_NO_AUDIO)
        yield Upload(upload.file, PurePosixPath((upload.filename or "audio").replace("\\", "/")).stem, options)


async def _body(request: Request, service: Service, stack: AsyncExitStack) -> AsyncGenerator[bytes, None]:
    """The body's bytes count as queued until `stack` closes."""
    settings, counted = service.settings, 0

    def check(size: int) -> None:
        if size > settings.max_upload_mb * _MB:
            raise TooLarge(f"The upload is over the limit of {settings.max_upload_mb:g} MB: compress or split it.")
        others = service.queued_bytes - counted
        if others and others + size > settings.max_queue_mb * _MB:
            raise Busy(f"The server is full, with {others / _MB:.0f} MB of uploads: try again shortly.")

    def hold(size: int) -> None:
        nonlocal counted
        service.queued_bytes += size - counted
        counted = size

    stack.callback(hold, 0)
    check(int(request.headers.get("content-length", 0)))
    chunks, clock = request.stream(), asyncio.get_running_loop().time
    deadline = clock() + settings.upload_timeout
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Timeout(f"The upload stalled for {settings.upload_timeout:g} s: send it again.") from None
        if chunk is None:
            return
        check(counted + len(chunk))
        hold(counted + len(chunk))
        yield chunk
        deadline = min(deadline + len(chunk) / _SLOWEST, clock() + settings.upload_timeout)
