"""Error rate, speed and memory beside other recognisers: the same utterances, each system in a process on one core."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import typer

from benchmarks import peers
from benchmarks.serving import pinned
from benchmarks.speech import RATE, encoded, fixed_minutes, row, scorable_rows
from models.choices import Device
from models.evaluation import Report, mark, report
from models.features import Floats
from models.folder import BUNDLED

PEERS = {"hama": peers.hama, "PocketSphinx": peers.pocketsphinx, "wav2vec2-base": peers.wav2vec2}

_FRAME = RATE // 100
_SPEECH_RANGE_DB = 30


class Result(NamedTuple):
    errors: Report
    speed: float  # times real time


def main(
    data: Path,
    minutes: float = 30,
    peer: list[str] = list(PEERS),  # noqa: B006
    tight_8k: bool = False,
    model: Path = BUNDLED,
    device: Device = "cpu",
    plot: Path | None = None,
) -> None:
    """--tight-8k cuts the silence off both ends of each recording, and passes it through 8 kHz."""
    speech = [(said, _tight_8k(x) if tight_8k else x) for said, x in fixed_minutes(scorable_rows(data), minutes)]
    length = sum(len(samples) for _, samples in speech) / RATE
    systems: dict[str, Callable[[], peers.Listener]] = {"phonecast": partial(peers.phonecast, model, device)}
    results = {}
    row(f"{len(speech)} utterances", "Errors, %", "95% interval", "Times real time", "Most memory, MB")
    with tempfile.TemporaryDirectory() as folder, pinned(1):
        wavs = [Path(folder, f"{number}.wav") for number in range(len(speech))]
        for wav, (_, samples) in zip(wavs, speech, strict=True):
            wav.write_bytes(encoded(samples))
        for name, make in (systems | {name: PEERS[name] for name in peer}).items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                heard, seconds, megabytes = process.submit(peers.measure, make, wavs).result()
            errors = report([mark(said, labels) for (said, _), labels in zip(speech, heard, strict=True)])
            results[name] = Result(errors, length / seconds)
            interval = " to ".join(f"{100 * end:.1f}" for end in errors.interval)
            row(name, f"{100 * errors.error_rate:.2f}", interval, f"{length / seconds:,.1f}", round(megabytes))
    if plot:
        _draw(results, plot)


def _tight_8k(samples: Floats) -> Floats:
    power = np.square(samples[: len(samples) // _FRAME * _FRAME]).reshape(-1, _FRAME).mean(axis=1)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-_SPEECH_RANGE_DB / 10))
    narrow = soxr.resample(samples[loud[0] * _FRAME : (loud[-1] + 1) * _FRAME], RATE, 8000)
    return np.asarray(soxr.resample(narrow, 8000, RATE))


def _draw(results: dict[str, Result], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6.4, 3.4), layout="constrained")).subplots()
    for name, (errors, speed) in results.items():
        colour, rate = "#0b6bcb" if name == "phonecast" else "#666666", 100 * errors.error_rate
        axes.plot([speed, speed], 100 * np.array(errors.interval), color=colour)
        axes.plot(speed, rate, "o", color=colour)
        label = f"{name}\n{rate:.1f}%, {speed:,.0f}×"
        axes.annotate(label, (speed, rate), (8, 4), textcoords="offset points", color=colour)
    speeds, worst = [speed for _, speed in results.values()], max(errors.interval[1] for errors, _ in results.values())
    axes.set(xscale="log", xlim=(min(speeds) / 2, max(speeds) * 4), ylim=(0, 125 * worst))
    axes.set(xlabel="Times real time on one core", ylabel="Phoneme errors, %")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    typer.run(main)
