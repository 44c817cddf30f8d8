"""What the routes share: the model, the cores, and the count of work admitted."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from starlette.requests import HTTPConnection

from app.cores import Cores
from app.errors import Busy
from app.forks import Forks
from app.metrics import Metrics
from app.settings import Settings
from models.recognizer import Recognizer


class Service:
    """Its counts change on the event loop alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.recognizer = Recognizer(settings.model, settings.device)
        self.forks = Forks(self.recognizer)
        running = settings.threads * self.recognizer.network.jobs_a_core
        self.cores = Cores(running, settings.max_uploads + settings.max_streams)
        self.long_uploads = threading.Semaphore(2 * running)  # each holds its result in memory as it grows
        self.uploads = self.streams = self.queued_bytes = 0
        self.stopping = False
        self._listening: set[asyncio.Timeout] = set()
        self.metrics = Metrics(
            uploads=("Uploads being received, queued or worked on", lambda: self.uploads),
            streams=("Open streams", lambda: self.streams),
            queue_jobs=("Jobs waiting for a core", lambda: self.cores.waiting),
            queue_bytes=("Bytes of the uploads admitted", lambda: self.queued_bytes),
        )

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.app.state.service
        return service

    @contextmanager
    def admit_upload(self) -> Iterator[None]:
        self.refuse_if(self.uploads >= self.settings.max_uploads, f"{self.uploads} uploads")
        self.uploads += 1
        try:
            yield
        finally:
            self.uploads -= 1

    @contextmanager
    def admit_stream(self) -> Iterator[None]:
        self.refuse_if(self.streams >= self.settings.max_streams, f"{self.streams} streams")
        self.streams += 1
        try:
            yield
        finally:
            self.streams -= 1

    def refuse_if(self, full: bool = False, load: str = "") -> None:
        if self.stopping:
            raise Busy("The server is shutting down: try again.")
        if full:
            raise Busy(f"The server is full, with {load}: try again shortly.")

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """A stream's wait for its next message: raises TimeoutError when it sits idle, or when the server stops."""
        async with asyncio.timeout(self.settings.idle_timeout) as timeout:
            self._listening.add(timeout)
            try:
                yield
            finally:
                self._listening.discard(timeout)

    async def drain(self) -> None:
        """Refuses new work, and waits for uploads to finish and for streams to get their finals."""
        self.stopping = True
        for timeout in self._listening:
            if not timeout.expired():
                timeout.reschedule(0)
        while self.uploads or self.streams:
            await asyncio.sleep(0.02)
