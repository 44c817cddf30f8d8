"""Synthesised speech (piper's ljspeech voice) that no model was trained on, and ways to save it."""

import io
import itertools
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

from models.audio.file import AudioFile
from models.lexicon import pronounce
from models.scoring import closest_pronunciation

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "docs/sample.wav"
SAMPLE_TEXT = "Please bring the yellow umbrella to the station."
SPEECH = ROOT / "tests/speech"
SENTENCES = [
    (soundfile.read(SPEECH / name, dtype="float32")[0], text)
    for name, text in (line.split("\t") for line in (SPEECH / "manifest.tsv").read_text().splitlines()[1:])
]
SAMPLES = soundfile.read(SAMPLE, dtype="float32")[0]
JOINED = np.concatenate([samples for samples, _ in SENTENCES])
JOINED_TEXT = " ".join(text for _, text in SENTENCES)


def saved(samples, rate=16000, format="WAV", subtype=None):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


def opened(data, channel=None):
    return AudioFile(io.BytesIO(data if isinstance(data, bytes) else saved(data)), channel)


def s16le(samples):
    return (samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def error_rate(heard, text=SAMPLE_TEXT):
    heard = [p if isinstance(p, str) else p["phoneme"] if isinstance(p, dict) else p.label for p in heard]
    expected = closest_pronunciation([word for _, word in pronounce(text)], heard)
    return Levenshtein.distance(expected, heard) / len(expected)


def assert_in_order(entries, duration):
    assert all(entry["start"] < entry["end"] for entry in entries)
    times = [0, *(entry[edge] for entry in entries for edge in ("start", "end")), duration]
    assert all(earlier <= later for earlier, later in itertools.pairwise(times))
