"""A bounded load on loopback: mixed uploads from many clients beside live streams, then corrupted files."""

import random
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import soxr
import typer

from benchmarks.corruption import corrupted, every_format
from benchmarks.serving import Running, serving, stream_finals
from benchmarks.speech import RATE, encoded, fixed_minutes, scorable_rows, seconds_for

_MEMORY_CAP = 4 * 2**30  # of address space
_TIME_CAP = 20

Request = tuple[str, bytes, dict[str, str]]


def _requests(data: Path) -> list[Request]:
    speech = fixed_minutes(scorable_rows(data), 3)
    requests: list[Request] = [("/v1/phonemes", encoded(np.concatenate([x for _, x in speech]), format="FLAC"), {})]
    for utterance, samples in speech[:12]:
        requests += [
            ("/v1/phonemes", encoded(samples), {}),
            ("/v1/phonemes", encoded(soxr.resample(samples, RATE, 44100), 44100, "MP3"), {"format": "textgrid"}),
            ("/v1/align", encoded(samples, format="FLAC"), {"text": utterance.text}),
            ("/v1/keywords", encoded(samples, format="OGG"), {"keyword": max(utterance.text.split(), key=len)}),
        ]
    return requests


def _mixed_load(server: Running, data: Path, clients: int, uploads: int, streams: int) -> None:
    client = httpx.Client(base_url=server.client.base_url, timeout=120, limits=httpx.Limits(), trust_env=False)

    def post(request: Request) -> httpx.Response:
        return client.post(request[0], files={"file": request[1]}, data=request[2])

    def outcome(number: int) -> str:
        reply = post(requests[number])
        return "same" if reply.content == lone[number] else "different" if reply.is_success else str(reply.status_code)

    requests = _requests(data)
    lone = [post(request).raise_for_status().content for request in requests]
    pcm = encoded(
        np.concatenate([x for _, x in fixed_minutes(scorable_rows(data), 1)])[: 20 * RATE], RATE, "RAW", "PCM_16"
    )
    lone_finals, waits, memory = stream_finals(server.stream_url(), pcm), [], []
    with ThreadPoolExecutor(clients) as uploaders, ThreadPoolExecutor(streams) as speakers:
        live = [speakers.submit(stream_finals, server.stream_url(), pcm, 0.1) for _ in range(streams)]
        replies = [uploaders.submit(outcome, n) for n in random.Random(0).choices(range(len(requests)), k=uploads)]
        while not replies[-1].done():
            waits.append(seconds_for(lambda: server.client.get("/healthz")))
            memory.append(server.megabytes())
            time.sleep(0.1)
    print("Replies:", dict(Counter(reply.result() for reply in replies)))
    print(f"Streams equal to the lone one: {sum(stream.result() == lone_finals for stream in live)} of {streams}")
    print(f"/healthz: median {1000 * np.median(waits):.0f} ms, slowest {1000 * max(waits):.0f} ms")
    print("Most MB resident in each fifth:", [round(part.max()) for part in np.array_split(np.array(memory), 5)])


def _corruptions(server: Running, count: int) -> None:
    for process in server.processes():
        resource.prlimit(process.pid, resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))
    seeded, statuses = random.Random(1), Counter[int]()
    for kind, data in (formats := every_format()).items():
        for _ in range(count):
            status = server.client.post("/v1/phonemes", content=corrupted(data, seeded), timeout=_TIME_CAP).status_code
            statuses[status] += 1
            if status >= 500:
                print(kind, server.log.read_text()[-1500:])
    print(f"Statuses of corrupted files in {len(formats)} formats:", dict(statuses))


def main(data: Path, clients: int = 100, uploads: int = 3000, streams: int = 20, corruptions: int = 100) -> None:
    if uploads:
        with serving(device="cpu") as server:
            _mixed_load(server, data, clients, uploads, streams)
    with serving(device="cpu") as server:
        _corruptions(server, corruptions)


if __name__ == "__main__":
    typer.run(main)
