"""Copies of this process that carry out orders: threads would lose much of a second core to Python's lock.

The caller's thread waits on a fork and still watches its progress, so limits, turns and metrics stay in one process.
"""

import io
import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import BinaryIO

from app.orders import Done, Order, Progress, Watch, carry_out
from models.errors import PhonecastError
from models.recognizer import Recognizer

log = logging.getLogger("phonecast")

_MOST_COPIED = 2**20  # bytes; a larger recording is in a real file, which the fork shares


class _Stopped(Exception):
    """The caller's watch has raised."""


class Forks:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._free: list[tuple[int, Connection]] = []  # a stack, so that forks seldom needed stay small

    def start(self, count: int) -> None:
        """Call before any threads start. CUDA does not survive a fork, and nor do macOS's libraries."""
        for _ in range(count if sys.platform == "linux" and self._recognizer.network.device == "cpu" else 0):
            ours, theirs = Pipe()
            if process := os.fork():
                self._free.append((process, ours))
                theirs.close()
                continue
            try:
                for connection in (ours, *(other for _, other in self._free)):
                    connection.close()
                _take_orders(self._recognizer, theirs)
            finally:
                os._exit(0)

    def carry_out(self, order: Order, file: BinaryIO, watch: Watch) -> Done:
        """In a free fork, or else on this thread."""
        try:
            fork = self._free.pop() if file.seekable() else None
        except IndexError:
            fork = None
        if not fork:
            return carry_out(self._recognizer, order, file, watch)
        try:
            outcome = _delegate(*fork, order, file, watch)
        except (EOFError, ConnectionError):
            log.error("A worker process ended with the status %d", os.waitstatus_to_exitcode(os.waitpid(fork[0], 0)[1]))
            raise PhonecastError(
                "The process that had this recording ended, perhaps short of memory: try again."
            ) from None
        self._free.append(fork)
        if isinstance(outcome, Done):
            return outcome
        raise outcome


def _delegate(process: int, fork: Connection, order: Order, file: BinaryIO, watch: Watch) -> Done | BaseException:
    copied = file.seek(0, os.SEEK_END) <= _MOST_COPIED
    file.seek(0)
    fork.send((order, file.read() if copied else None))
    if not copied:
        send_handle(fork, file.fileno(), process)
    stop: BaseException | None = None
    while isinstance(message := fork.recv(), Progress):
        try:
            watch(message)
        except BaseException as reason:
            stop = reason
        fork.send(stop is None)
    return stop or message


def _take_orders(recognizer: Recognizer, parent: Connection) -> None:
    """Until the parent ends. Signals to the whole group are its to act on, as accepted work must finish."""

    def watch(progress: Progress) -> None:
        parent.send(progress)
        if not parent.recv():
            raise _Stopped

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        while True:
            order, data = parent.recv()
            with open(recv_handle(parent), "rb") if data is None else io.BytesIO(data) as file:
                try:
                    parent.send(carry_out(recognizer, order, file, watch))
                except (PhonecastError, OSError, _Stopped) as problem:
                    parent.send(problem)
                except Exception:  # not every library's errors can be pickled
                    parent.send(RuntimeError(traceback.format_exc()))
