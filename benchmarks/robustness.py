"""Error rates on degraded speech, and phonemes invented where there is none."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import typer

from benchmarks.speech import RATE, encoded, fixed_minutes, opened, row, samples_of, scorable_rows
from models.corpora import read_corpus
from models.evaluation import mark, report
from models.features import Floats
from models.folder import BUNDLED
from models.recognizer import Recognizer


def main(data: Path, noise: Path, model: Path = BUNDLED, minutes: float = 30) -> None:
    recognizer, random = Recognizer(model, "cpu"), np.random.default_rng(0)
    speech = fixed_minutes(scorable_rows(data), minutes)
    conditions: dict[str, Callable[[Floats], bytes]] = {
        "Clean": encoded,
        "20 dB quieter": lambda x: encoded(x / np.float32(10)),
        "At full scale": lambda x: encoded(x / abs(x).max()),
        "8 kHz mu-law": lambda x: encoded(soxr.resample(x, RATE, 8000), 8000, subtype="ULAW"),
        "White noise at 15 dB SNR": lambda x: encoded(
            x + random.standard_normal(len(x), np.float32) * x.std() * 10**-0.75
        ),
    }
    for name, degrade in conditions.items():
        marked = [mark(said, [p.label for p in recognizer.recognize(opened(degrade(x)))]) for said, x in speech]
        row(name, f"{100 * report(marked).error_rate:.2f}")

    turns = 2 * np.pi * np.arange(20 * RATE) / RATE
    speechless: dict[str, list[Any]] = {
        "Silence": [0 * turns],
        "Hum": [sum(np.sin(mains * k * turns) / (10 * k) for k in range(1, 8)) for mains in (50, 60)],
        "Tones": [0.3 * np.sin(pitch * turns) for pitch in (220, 440, 1000, 3000)],
        "White noise": [random.normal(0, level, len(turns)) for level in (0.001, 0.03, 0.3)],
        "Recorded noise": [samples_of(clip) for clip in read_corpus(noise, "test", transcribed=False)],
    }
    for name, sounds in speechless.items():
        invented = sum(len(recognizer.recognize(opened(encoded(np.asarray(sound, np.float32))))) for sound in sounds)
        row(name, f"{invented * 20 * RATE / sum(np.size(sound) for sound in sounds):.2f} phonemes in 20 s")


if __name__ == "__main__":
    typer.run(main)
