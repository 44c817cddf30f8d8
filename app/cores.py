"""Shares the cores among uploads and streams, off the event loop.

Each job has a thread, but only as many run as there are cores. A long upload gives up its core now and then, and
joins the back of the line, where live streams go first.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_TURN_SECONDS = 0.1  # an upload's, while others wait; and the most for which streams keep a waiting upload out


class Cores:
    def __init__(self, count: int, most_jobs: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._lines: dict[bool, deque[threading.Event]] = {True: deque(), False: deque()}  # by whether they are live
        self._upload_due = 0.0  # when the next upload goes ahead of streams
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(most_jobs, "job")

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

    @property
    def wanted(self) -> bool:
        """Asked by a running upload: whether it should stand aside."""
        return bool(self._lines[True] or (self._lines[False] and time.monotonic() > self._own.began + _TURN_SECONDS))

    def run(self, job: Callable[[], Result], live: bool = False) -> "asyncio.Future[Result]":
        def in_turn() -> Result:
            self._take(live)
            try:
                return job()
            finally:
                self._give()

        return asyncio.get_running_loop().run_in_executor(self._threads, in_turn)

    def stand_aside(self, wait: Callable[[], object] = lambda: None) -> None:
        """Called by a running upload: lets others go first, and holds no core during `wait`."""
        self._give()
        try:
            wait()
        finally:
            self._take(live=False)

    def _take(self, live: bool) -> None:
        turn = None
        with self._lock:
            if self._free:
                self._free -= 1
            else:
                if not live and not self._lines[False]:
                    self._upload_due = time.monotonic() + _TURN_SECONDS
                self._lines[live].append(turn := threading.Event())
        if turn:
            turn.wait()
        self._own.began = time.monotonic()

    def _give(self) -> None:
        with self._lock:
            live, uploads = self._lines[True], self._lines[False]
            if live and not (uploads and time.monotonic() > self._upload_due):
                live.popleft().set()
            elif uploads:
                self._upload_due = time.monotonic() + 2 * _TURN_SECONDS  # its own turn, and the streams'
                uploads.popleft().set()
            else:
                self._free += 1
