"""Phoneme error rates on whole sets, by decoder and pace, and with each speed-up undone."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import typer

from app.machine import usable_cores
from benchmarks.speech import row, scorable_rows
from models.choices import Decoder
from models.corpora import Utterance
from models.evaluation import recognize_and_mark, report
from models.folder import BUNDLED, FLOAT_GRAPH, INT8_GRAPH
from models.recognizer import Recognizer
from models.windows import FILE, LIVE, Pace


def _rate(
    recognizer: Recognizer, rows: Sequence[Utterance], decoder: Decoder = "prefix_search", pace: Pace = FILE
) -> str:
    with ThreadPoolExecutor(usable_cores()) as pool:
        marked = list(pool.map(partial(recognize_and_mark, recognizer, decoder=decoder, pace=pace), rows))
    return f"{100 * report(marked).error_rate:.2f}"


def main(data: list[Path], model: Path = BUNDLED) -> None:
    int8, uncut = Recognizer(model, "cpu"), Recognizer(model, "cpu")
    uncut.model = uncut.model.model_copy(update={"cut_threshold": 0.9999})
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(model, folder, dirs_exist_ok=True)
        shutil.copy(model / FLOAT_GRAPH, Path(folder, INT8_GRAPH))
        float32 = Recognizer(Path(folder), "cpu")
    row("Set", "Default", "Best path", "Streamed", "float32", "One lane", "Cut at 0.9999")
    for path in data:
        rows = scorable_rows(path)
        row(
            path.name,
            _rate(int8, rows),
            _rate(int8, rows, "best_path"),
            _rate(int8, rows, pace=LIVE),
            _rate(float32, rows),
            _rate(int8, rows, pace=replace(FILE, most_lanes=1)),
            _rate(uncut, rows),
        )


if __name__ == "__main__":
    typer.run(main)
