"""Throughput on two cores against one, for the server and for a folder on the command line."""

import os
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPResponse
from pathlib import Path

import httpx
import typer

from benchmarks.serving import PHONECAST, pinned, serving
from benchmarks.speech import clips_of, encoded, row, seconds_for
from models.choices import Device
from models.folder import BUNDLED

_MINUTES_SERVED, _MINUTES_IN_FOLDER = 20, 120


def _request(wav: bytes) -> bytes:
    """Made beforehand, as the clients share the server's cores."""
    request = httpx.Request("POST", "http://127.0.0.1/v1/phonemes", files={"file": wav})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"POST /v1/phonemes HTTP/1.1\r\n{head}\r\n".encode() + request.read()


def _send(port: int, requests: list[bytes]) -> None:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for request in requests:
            connection.sendall(request)
            (reply := HTTPResponse(connection)).begin()
            if (body := reply.read()) and reply.status != 200:
                raise RuntimeError(body)


def _served(wavs: list[bytes], seconds: int, model: Path, device: Device) -> float:
    clients = len(os.sched_getaffinity(0)) * (4 if device == "cpu" else 12)  # a GPU's batches need more
    count, made = _MINUTES_SERVED * 60 // seconds, list(map(_request, wavs))
    shares = [[made[number % len(made)] for number in range(first, count, clients)] for first in range(clients)]
    with serving(model=model, device=device) as server, ThreadPoolExecutor(clients) as pool:
        return count * seconds / seconds_for(lambda: list(pool.map(partial(_send, server.port), shares)), 3)


def _folder(wavs: list[bytes], seconds: int, model: Path, device: Device) -> float:
    count = _MINUTES_IN_FOLDER * 60 // seconds
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, f"{number}.wav").write_bytes(wavs[number % len(wavs)])
        command = [*PHONECAST, "recognize", folder, "--model", str(model), "--device", device]
        return count * seconds / seconds_for(partial(subprocess.run, command, capture_output=True, check=True))


def main(data: Path, model: Path = BUNDLED, device: Device = "cpu") -> None:
    counts = sorted({1, 2, len(os.sched_getaffinity(0))})
    row("Times real time", *(f"{count} core{'s' * (count > 1)}" for count in counts), "Two against one")
    for seconds in (3, 10, 60):
        wavs = [encoded(clip) for clip in clips_of(data, seconds)]
        for name, measure in (("Server", _served), ("Folder", _folder)):
            speeds = []
            for count in counts:
                with pinned(count):
                    speeds.append(measure(wavs, seconds, model, device))
            row(f"{name}, {seconds} s", *(f"{speed:,.0f}" for speed in speeds), f"{speeds[1] / speeds[0]:.2f}")


if __name__ == "__main__":
    typer.run(main)
