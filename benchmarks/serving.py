"""A real server on a free loopback port, for benchmarks and tests."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from websockets.sync.client import connect

PHONECAST = [sys.executable, "-m", "app"]


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    client: httpx.Client
    port: int
    log: Path
    start_seconds: float

    def stream_url(self, query: str = "") -> str:
        return f"ws://127.0.0.1:{self.port}/v1/stream?{query}"

    def processes(self) -> list[psutil.Process]:
        """The server, and its forks."""
        server = psutil.Process(self.process.pid)
        return [server, *server.children()]

    def megabytes(self) -> float:
        """Resident, with the pages that forks share counted once."""
        server, *forks = self.processes()
        return float(server.memory_info().rss + sum(fork.memory_full_info().uss for fork in forks)) / 1e6

    def metric(self, name: str) -> float:
        lines = self.client.get("/metrics").text.splitlines()
        return sum(float(line.rsplit(" ", 1)[1]) for line in lines if re.match(re.escape(name) + "[ {]", line))


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keeps this thread, and the threads and processes that it starts, to that many cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def serving(core: int | None = None, **settings: object) -> Iterator[Running]:
    """`core` pins the server to one core."""
    variables = os.environ | {f"PHONECAST_{name.upper()}": str(value) for name, value in settings.items()}
    command = [*([] if core is None else ["taskset", "-c", str(core)]), *PHONECAST, "serve", "--port", "0"]
    began = time.perf_counter()
    with tempfile.NamedTemporaryFile() as file, subprocess.Popen(command, stderr=file, env=variables) as process:
        try:
            log = Path(file.name)
            while not (ready := re.search(r"Ready on (http://127.0.0.1:(\d+))\n", log.read_text())):
                if process.poll() is not None or time.perf_counter() > began + 60:
                    raise RuntimeError(log.read_text())
                time.sleep(0.01)
            seconds = time.perf_counter() - began
            with httpx.Client(base_url=ready[1], timeout=600, trust_env=False) as client:
                yield Running(process, client, int(ready[2]), log, seconds)
        finally:
            process.kill()


def stream_finals(url: str, pcm: bytes, pause: float = 0, piece: int = 3200) -> list[object]:
    with connect(url, max_queue=None) as socket:
        for first in range(0, len(pcm), piece):
            socket.send(pcm[first : first + piece])
            time.sleep(pause)
        socket.send(json.dumps({"type": "finish"}))
        messages = list(map(json.loads, socket))
    if not messages or messages[-1]["type"] != "done":
        raise ConnectionError("The stream ended early.")
    return [phoneme for message in messages if message["type"] == "final" for phoneme in message["phonemes"]]
