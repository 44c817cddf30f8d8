"""Serves the application with uvicorn, and stops it without losing accepted work."""

import asyncio
import logging
import socket
from contextlib import suppress

import uvicorn

from app.main import create_app
from app.service import Service
from app.settings import Settings
from models.allocator import ARENA_MAX, tune_malloc

log = logging.getLogger("phonecast")

_LARGEST_MESSAGE = 16 * 2**20  # bytes, on a stream


class Server(uvicorn.Server):
    def __init__(self, settings: Settings) -> None:
        tune_malloc({ARENA_MAX: settings.threads})  # or waiting threads spread freed memory over eight arenas a core
        app = create_app(settings)
        self._service: Service = app.state.service
        if settings.threads > 1:
            self._service.forks.start(2 * settings.threads)  # an upload keeps its fork while it stands aside
        super().__init__(
            uvicorn.Config(
                app,
                settings.host,
                settings.port,
                log_level="warning",  # uvicorn's own lines hold the query, and with it users' words
                access_log=False,
                ws_max_size=_LARGEST_MESSAGE,
                ws_per_message_deflate=False,  # audio hardly shrinks
                ws_ping_timeout=None,  # a pong waits behind unread audio; the idle timeout ends dead streams
                timeout_graceful_shutdown=2,
            )
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            log.info("Ready on http://%s:%d", self.config.host, self.servers[0].sockets[0].getsockname()[1])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would close the streams at once, so we drain first, while `/readyz` can still be asked."""
        log.info("Stopping")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._service.drain(), self._service.settings.grace_seconds)
        await super().shutdown(sockets)
