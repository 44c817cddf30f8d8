"""Delays of live streams at the pace of speech, over loopback: the server on one core, the clients on another."""

import asyncio
import json
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soxr
import typer
from websockets.asyncio.client import connect

from benchmarks.serving import pinned, serving
from benchmarks.speech import RATE, clips_of, encoded, row
from models.choices import Device
from models.folder import BUNDLED

_MESSAGES_A_SECOND = 50

Received = list[tuple[float, str | bytes]]  # with the stream's clock when each came


async def _speak(url: str, pcm: bytes, rate: int, wait: float) -> Received:
    await asyncio.sleep(wait)
    async with connect(url, max_queue=None) as socket:
        began, size = time.perf_counter(), 2 * (rate // _MESSAGES_A_SECOND)

        async def listen() -> Received:
            return [(time.perf_counter() - began, message) async for message in socket]

        listening = asyncio.create_task(listen())
        for first in range(0, len(pcm), size):  # a sample is sent only once it would have been spoken
            await asyncio.sleep(began + (first + size) / 2 / rate - time.perf_counter())
            await socket.send(pcm[first : first + size])
        await socket.send(json.dumps({"type": "finish"}))
        return await listening


def _delays(received: Received) -> list[tuple[float, float]]:
    """From each final phoneme's end: until that phoneme first showed at an overlapping time, and until it was final."""
    shown: list[tuple[float, dict[str, Any]]] = []
    delays = []
    for clock, text in received:
        message = json.loads(text)
        if message["type"] == "error":
            raise RuntimeError(message)
        shown += [(clock, phoneme) for phoneme in message.get("phonemes", ())]
        for final in message["phonemes"] if message["type"] == "final" else ():
            shown = [(when, other) for when, other in shown if other["end"] > final["start"]]
            first = min(
                when for when, other in shown if other["phoneme"] == final["phoneme"] and other["start"] < final["end"]
            )
            delays.append((first - final["end"], clock - final["end"]))
    return delays


def main(
    data: Path, counts: list[int], seconds: int = 20, rate: int = RATE, model: Path = BUNDLED, device: Device = "cpu"
) -> None:
    server_core = max(os.sched_getaffinity(0))
    joined = soxr.resample(np.concatenate(clips_of(data, 2 * seconds)), RATE, rate)
    row("Streams", "First shown, median ms", "95th", "Final, median ms", "95th", "Server's core, %")
    with serving(core=server_core, model=model, device=device, max_streams=max(counts)) as server, pinned(1):
        url, process = server.stream_url(f"sample_rate={rate}"), psutil.Process(server.process.pid)

        async def crowd(count: int) -> list[Received]:
            firsts = np.linspace(0, len(joined) - seconds * rate, count).astype(int)
            clips = [encoded(joined[first : first + seconds * rate], rate, "RAW", "PCM_16") for first in firsts]
            process.cpu_percent()
            return await asyncio.gather(*(_speak(url, pcm, rate, number / count) for number, pcm in enumerate(clips)))

        for count in counts:
            streams, busy = asyncio.run(crowd(count)), process.cpu_percent()
            delays = 1000 * np.array([delay for received in streams for delay in _delays(received)])
            row(count, *np.quantile(delays, [0.5, 0.95], axis=0).T.ravel().round().astype(int), round(busy))


if __name__ == "__main__":
    typer.run(main)
