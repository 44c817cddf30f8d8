"""Mel frames of a corpus, computed once and kept on disk, so that memory holds only an index."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from models.corpora import Utterance, refuse
from models.errors import PhonecastError
from models.features import FeatureSettings, Floats, MelStream

_FILES_AT_ONCE = 64
_BLOCK_SAMPLES = 2**18


@dataclass(frozen=True, slots=True)
class Clip:
    utterance: Utterance
    store: Path  # float16 log energies, (frames, bands), one clip after another
    first_frame: int
    frames: int
    bands: int

    def energies(self) -> Floats:
        offset = self.first_frame * self.bands * np.dtype(np.float16).itemsize
        stored = np.fromfile(self.store, np.float16, self.frames * self.bands, offset=offset)
        return np.exp(stored.astype(np.float32)).reshape(self.frames, self.bands)


def store_clips(
    utterances: Sequence[Utterance], settings: FeatureSettings, folder: Path, threads: int, progress: Progress
) -> list[Clip]:
    """Reuses what an interrupted run stored, unless a file or a setting has changed."""
    key = hashlib.sha256(settings.model_dump_json().encode())
    for utterance in utterances:
        status = utterance.audio.stat()
        key.update(f"{utterance.audio.resolve()} {status.st_size} {status.st_mtime_ns}".encode())
    store, index = (folder / f"{key.hexdigest()[:16]}.{kind}" for kind in ("mel", "npy"))
    if not index.exists():
        np.save(unfinished := folder / "unfinished.npy", _write(utterances, settings, store, threads, progress))
        unfinished.replace(index)
    lengths = np.load(index)
    return [
        Clip(utterance, store, int(end - frames), int(frames), settings.bands)
        for utterance, frames, end in zip(utterances, lengths, lengths.cumsum(), strict=True)
    ]


def _write(
    utterances: Sequence[Utterance], settings: FeatureSettings, store: Path, threads: int, progress: Progress
) -> list[int]:
    problems: list[str] = []

    def log_energies(utterance: Utterance) -> Floats:
        stream = MelStream(settings)
        try:
            with utterance.open() as audio:
                blocks = [stream.push(*block) for block in audio.blocks(settings.sample_rate, _BLOCK_SAMPLES)]
        except PhonecastError as problem:
            problems.append(str(problem))
            return np.empty((0, settings.bands), np.float32)
        return np.log(np.maximum(np.concatenate(blocks), np.float32(settings.floor)))

    lengths = []
    task = progress.add_task("Reading audio", total=len(utterances))
    with store.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(utterances), _FILES_AT_ONCE):
            for frames in pool.map(log_energies, utterances[start : start + _FILES_AT_ONCE]):
                file.write(frames.astype(np.float16).tobytes())
                lengths.append(len(frames))
                progress.advance(task)
    progress.remove_task(task)
    refuse(problems)
    return lengths
