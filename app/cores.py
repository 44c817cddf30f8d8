"""Shares the cores among uploads and streams, off the event loop.

Each job has a thread, but only as many run as there are cores. An upload gives up its core between blocks and joins
the back of the line, where live streams go first.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_MOST_LIVE_TURNS = 20  # in a row, or streams sent at full speed would starve the uploads


class Cores:
    def __init__(self, count: int, most_jobs: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._lines: dict[bool, deque[threading.Event]] = {True: deque(), False: deque()}  # by whether they are live
        self._live_turns = 0
        self._threads = ThreadPoolExecutor(most_jobs, "job")

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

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
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._lines[live].append(turn := threading.Event())
        turn.wait()

    def _give(self) -> None:
        with self._lock:
            live, uploads = self._lines[True], self._lines[False]
            if live and not (uploads and self._live_turns >= _MOST_LIVE_TURNS):
                self._live_turns += 1
                live.popleft().set()
            elif uploads:
                self._live_turns = 0
                uploads.popleft().set()
            else:
                self._free += 1
