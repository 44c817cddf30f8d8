"""`/v1/stream`: samples in, phonemes out, while the person is still speaking.

One task reads a message, recognises it and sends the results before it reads the next. A client that sends too fast,
or never reads, is therefore held back by TCP, and nothing piles up here.
"""

import asyncio
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from app.access import check_access
from app.errors import Busy, Timeout
from app.options import StreamOptions
from app.replies import Spelling, match_entry
from app.service import Service
from models.audio.converter import NOT_FINITE
from models.errors import InvalidOption, PhonecastError, UnsupportedAudio
from models.expected import expect_keywords
from models.live import LiveRecognition, Update
from models.transcriber import Phoneme

router = APIRouter(prefix="/v1")

_NORMAL, _REFUSED, _TRY_AGAIN = 1000, 1008, 1013
_LONGEST_CONTROL = 1000  # characters


class _Control(BaseModel, extra="forbid"):
    type: Literal["flush", "keepalive", "finish"]


@router.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    service = Service.of(socket)
    with suppress(WebSocketDisconnect):
        await socket.accept("bearer" if "bearer" in socket.scope.get("subprotocols", ()) else None)
        try:
            check_access(socket, service.settings)
            options = StreamOptions.parse(socket.query_params.multi_items())
            with service.admit_stream():
                conversation = await service.cores.run(lambda: _Conversation(socket, service, options), live=True)
                await conversation.hold()
        except PhonecastError as error:
            code = _TRY_AGAIN if isinstance(error, Busy) else _REFUSED
            await _send(socket, service, {"type": "error", "code": error.code, "detail": str(error)}, close=code)


async def _send(socket: WebSocket, service: Service, *messages: dict[str, object], close: int | None = None) -> None:
    try:
        async with asyncio.timeout(service.settings.idle_timeout):
            for message in messages:
                await socket.send_text(to_json(message).decode())
            if close:
                await socket.close(close)
    except (TimeoutError, RuntimeError):  # the client has stopped reading, or the connection has been closed under us
        raise WebSocketDisconnect from None


class _Conversation:
    def __init__(self, socket: WebSocket, service: Service, options: StreamOptions) -> None:
        self._socket, self._service = socket, service
        model = service.recognizer.model
        self._spelling = Spelling(model, options.alphabet)
        self._live = LiveRecognition(
            service.recognizer,
            options.sample_rate,
            options.encoding,
            options.channels,
            options.pace,
            options.decoder,
            expect_keywords(options.keyword, model),
            options.threshold,
        )
        self._urgent = options.pace == "live"
        self._partial: list[Phoneme] = []
        self._audio_seconds = service.metrics.audio.labels("/v1/stream")

    async def hold(self) -> None:
        try:
            while await self._take_message():
                pass
        except PhonecastError:
            await self._recognise(flush=True)
            raise
        await self._recognise(flush=True)
        await _send(
            self._socket, self._service, {"type": "done", "duration": round(self._live.seconds, 6)}, close=_NORMAL
        )

    async def _take_message(self) -> bool:
        """False once the client has finished."""
        self._service.refuse_if()
        try:
            async with self._service.listening():
                message = await self._socket.receive()
        except TimeoutError:
            self._service.refuse_if()
            raise Timeout(
                f"The stream sat idle for {self._service.settings.idle_timeout:g} s: send audio or a keepalive."
            ) from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("bytes") is not None:
            if not self._live.pcm.append(message["bytes"]):
                raise UnsupportedAudio(NOT_FINITE)
            await self._recognise(flush=False)
            return True
        control = _parse_control(message["text"])
        if control == "flush":
            await self._recognise(flush=True)
            await _send(self._socket, self._service, {"type": "flushed"})
        return control != "finish"

    async def _recognise(self, flush: bool) -> None:
        live, cores, before = self._live, self._service.cores, self._live.seconds
        while live.ready:
            await self._report(await cores.run(live.advance, self._urgent))
        if flush:
            await self._report(await cores.run(live.flush, self._urgent))
        if live.seconds > before:
            self._audio_seconds.inc(live.seconds - before)

    async def _report(self, update: Update) -> None:
        messages: list[dict[str, object]] = []
        if update.final:
            messages.append({"type": "final", "phonemes": self._spelling.phonemes(update.final)})
        messages += [{"type": "keyword", **match_entry(match)} for match in update.matches]
        if update.partial != self._partial and not self._live.ready:  # with more waiting, it is out of date already
            messages.append({"type": "partial", "phonemes": self._spelling.phonemes(update.partial)})
            self._partial = update.partial
        await _send(self._socket, self._service, *messages)


def _parse_control(text: str) -> str:
    try:
        return _Control.model_validate_json(text[:_LONGEST_CONTROL]).type
    except ValidationError:
        raise InvalidOption(
            f"{text[:40]!r} is not a control message: send only a JSON `type` of flush, keepalive or finish, "
            "and audio as binary."
        ) from None
