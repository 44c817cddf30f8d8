"""Speed on one core beside hama, through each interface. Client and server share that core."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import soxr
import typer
from scipy.special import log_softmax

import decoders
from benchmarks.peers import hama_phonemes
from benchmarks.serving import PHONECAST, Running, serving, stream_finals
from benchmarks.speech import RATE, encoded, fixed_minutes, opened, row, scorable_rows, seconds_for
from models.features import Floats, MelStream, cepstra
from models.recognizer import Recognizer
from models.transcriber import decode

Work = Callable[[], object]


def _ways(samples: Floats, recognizer: Recognizer, server: Running, keywords: list[str]) -> dict[str, Work]:
    def post(route: str, audio: bytes, **fields: object) -> Work:
        return lambda: server.client.post(route, files={"file": audio}, data=fields).raise_for_status()

    model, wav = recognizer.model, encoded(samples)
    pcm = encoded(samples, format="RAW", subtype="PCM_16")
    mfcc = cepstra(MelStream(model.features).push(samples), model.features)
    log_probs = recognizer.lattice(opened(wav)).log_probs
    said = " ".join(phoneme.label for phoneme in recognizer.recognize(opened(wav))) or "AH"
    return {
        "The int8 graph alone": partial(recognizer.network.run, mfcc, len(mfcc) // model.frames_per_step - 3, None),
        "Prefix search alone": partial(decode, log_probs, "prefix_search", model),
        "WAV bytes to phonemes, in process": lambda: recognizer.recognize(opened(wav)),
        "HTTP, WAV": post("/v1/phonemes", wav),
        "HTTP, FLAC": post("/v1/phonemes", encoded(samples, format="FLAC")),
        "HTTP, MP3 at 44.1 kHz": post("/v1/phonemes", encoded(soxr.resample(samples, RATE, 44100), 44100, "MP3")),
        "HTTP, TextGrid": post("/v1/phonemes", wav, format="textgrid"),
        "HTTP, align and score": post("/v1/align", wav, phonemes=said),
        f"HTTP, {len(keywords)} keywords": post("/v1/keywords", wav, keyword=keywords),
        "WebSocket, at full speed": partial(stream_finals, server.stream_url(), pcm, piece=2**16),
    }


def _speed(works: Sequence[Work], seconds: float, repeats: int) -> float:
    works[0]()
    return seconds * len(works) / seconds_for(lambda: [work() for work in works], repeats)


def main(data: Path, lengths: list[int] = [1, 3, 10, 60]) -> None:  # noqa: B006
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    speech = fixed_minutes(scorable_rows(data), 5)
    joined, recognizer = np.concatenate([samples for _, samples in speech]), Recognizer(device="cpu")
    long_words = (
        word.pronunciations[0] for said, _ in speech for word in said.words if len(word.pronunciations[0]) > 4
    )
    keywords = [f"/{' '.join(word)}/" for word in dict.fromkeys(long_words)][:100]
    table: dict[str, list[str]] = {}
    with serving(device="cpu") as server:
        for seconds in lengths:
            clips = list(joined[: max(120, seconds) // seconds * seconds * RATE].reshape(-1, seconds * RATE))
            peer = _speed([partial(hama_phonemes, clip) for clip in clips], seconds, 1)
            table.setdefault("hama, in process", []).append(f"{peer:.1f}")
            ways = [_ways(clip, recognizer, server, keywords) for clip in clips]
            for name in ways[0]:
                speed = _speed([way[name] for way in ways], seconds, 3)
                table.setdefault(name, []).append(f"{speed:,.0f} ({speed / peer:.0f})")
        row("Times real time (times hama)", *(f"{seconds} s" for seconds in lengths))
        for name, cells in table.items():
            row(name, *cells)
        resident = psutil.Process(server.process.pid).memory_info().rss / 1e6
        print(f"Ready after {server.start_seconds:.2f} s; {resident:.0f} MB resident after all of the above")

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(encoded(joined[: 3 * RATE]))
        for words in (["--help"], ["recognize", file.name]):
            took = seconds_for(partial(subprocess.run, [*PHONECAST, *words], capture_output=True, check=True), 5)
            print(f"phonecast {words[0]}: {took:.2f} s")
    flat = log_softmax(np.random.default_rng(0).normal(0, 0.01, (2000, 40)), axis=1)
    print(f"Prefix search on 2,000 flat frames of 40: {seconds_for(lambda: decoders.prefix_search(flat)):.2f} s")


if __name__ == "__main__":
    typer.run(main)
