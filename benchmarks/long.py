"""An hour of joined speech through the server, and one and ten hours through the command line."""

import itertools
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile
import typer

from benchmarks.serving import PHONECAST, Running, serving
from benchmarks.speech import RATE, encoded, samples_of, seconds_for
from models.corpora import read_corpus
from models.evaluation import mark, report, scorable


def _watched(server: Running, route: str, audio: Path, **fields: str) -> Any:
    """Posts, and meanwhile watches the server's memory and `/healthz`."""
    idle = peak = server.megabytes()
    slowest, began = 0.0, time.perf_counter()
    with audio.open("rb") as file, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(server.client.post, route, files={"file": file}, data=fields)
        while not reply.done():
            slowest = max(slowest, seconds_for(lambda: server.client.get("/healthz")))
            peak = max(peak, server.megabytes())
            time.sleep(0.02)
    print(
        f"{route}: {time.perf_counter() - began:.1f} s, {peak:.0f} MB ({peak - idle:.0f} above idle), "
        f"slowest /healthz {1000 * slowest:.0f} ms"
    )
    return reply.result().raise_for_status().json()


def _command(audio: Path) -> str:
    began, peak = time.perf_counter(), 0
    with psutil.Popen([*PHONECAST, "recognize", str(audio)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return f"{time.perf_counter() - began:.1f} s, {peak / 1e6:.0f} MB at most"


def main(data: Path, hours: int = 10) -> None:
    speech, edges = [], [0.0]
    for utterance in itertools.cycle(read_corpus(data, "test")):
        speech.append((utterance, samples_of(utterance)))
        edges.append(edges[-1] + len(speech[-1][1]) / RATE)
        if edges[-1] >= 3600:
            break
    joined = np.concatenate([samples for _, samples in speech])
    with tempfile.TemporaryDirectory() as folder, serving(device="cpu") as server:
        soundfile.write(hour := Path(folder, "hour.wav"), joined, RATE)
        phonemes = _watched(server, "/v1/phonemes", hour)["phonemes"]
        text = " ".join(utterance.text for utterance, _ in speech)
        words = _watched(server, "/v1/align", hour, text=text)["words"]
        print(f"{len(words)} words aligned")

        cuts = np.searchsorted([(p["start"] + p["end"]) / 2 for p in phonemes], edges)
        together, apart, shifts = [], [], []
        for (utterance, samples), edge, first, end in zip(speech, edges, cuts, cuts[1:], strict=False):
            within, alone = (
                phonemes[first:end],
                server.client.post("/v1/phonemes", content=encoded(samples)).json()["phonemes"],
            )
            if scorable([utterance]):
                together.append(mark(utterance, [p["phoneme"] for p in within]))
                apart.append(mark(utterance, [p["phoneme"] for p in alone]))
            if len(within) == len(alone) > 0:
                shifts.append(np.median([a["start"] - edge - b["start"] for a, b in zip(within, alone, strict=True)]))
        print(f"Error rate: {report(together).error_rate:.2%} joined, {report(apart).error_rate:.2%} apart")
        print(
            "Shift of times by quarter of the hour, ms:",
            [round(1000 * float(part.mean()), 1) for part in np.array_split(np.array(shifts), 4)],
        )

        with soundfile.SoundFile(many := Path(folder, "hours.wav"), "w", RATE, 1) as file:
            for _ in range(hours):
                file.write(joined)
        print(f"phonecast recognize, 1 hour: {_command(hour)}; {hours} hours: {_command(many)}")


if __name__ == "__main__":
    typer.run(main)
