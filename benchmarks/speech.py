"""The speech that benchmarks run on, and how they time and print."""

import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from models.audio.file import AudioFile
from models.corpora import Utterance, read_corpus
from models.evaluation import scorable
from models.features import Floats

RATE = 16000


def scorable_rows(data: Path) -> list[Utterance]:
    return scorable(read_corpus(data, "test"))


def samples_of(utterance: Utterance) -> Floats:
    with utterance.open() as audio:
        return np.concatenate([block for block, _ in audio.blocks(RATE, 2**20)])


def fixed_minutes(utterances: Sequence[Utterance], minutes: float) -> list[tuple[Utterance, Floats]]:
    """A seeded sample of about that length, or all there is, in the set's own order."""
    chosen, length = {}, 0
    for number in np.random.default_rng(0).permutation(len(utterances)).tolist():
        if length < minutes * 60 * RATE:
            chosen[number] = samples_of(utterances[number])
            length += len(chosen[number])
    return [(utterances[number], chosen[number]) for number in sorted(chosen)]


def clips_of(data: Path, seconds: int) -> list[Floats]:
    """Two minutes of joined speech, repeated if there is less, in clips of that length; or one longer clip."""
    joined = np.concatenate([samples for _, samples in fixed_minutes(scorable_rows(data), 2)])
    return list(np.resize(joined, (max(1, 120 // seconds), seconds * RATE)))


def encoded(samples: Floats, rate: int = RATE, format: str = "WAV", subtype: str | None = None) -> bytes:
    soundfile.write(file := io.BytesIO(), samples.clip(-1, 1), rate, subtype, format=format)
    return file.getvalue()


def opened(data: bytes) -> AudioFile:
    return AudioFile(io.BytesIO(data))


def seconds_for(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of several runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
