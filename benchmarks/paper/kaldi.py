"""Kaldi's programs, and the files that they read and write. Utterances are keyed by their place in a list."""

import shutil
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

from models.errors import PhonecastError
from models.features import Floats


def require_kaldi() -> None:
    if not shutil.which("gmm-est"):
        raise PhonecastError("The HMMs need Kaldi's programs on the PATH: docs/paper.md says how to install them.")


class Kaldi:
    """Works within one folder, so that a command names its files plainly."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, command: str, given: str = "") -> str:
        """Returns what the program printed. Its messages go to `kaldi.log`."""
        with (self.folder / "kaldi.log").open("a") as log:
            done = subprocess.run(
                command.split(), cwd=self.folder, input=given, stdout=subprocess.PIPE, stderr=log, text=True
            )
        if done.returncode:
            raise PhonecastError(f"Kaldi's {command.split()[0]} failed: see the end of {log.name}.")
        return done.stdout

    def table(self, command: str) -> dict[int, list[int]]:
        """For a program that prints a row of integers for each utterance."""
        return {int(key): list(map(int, row)) for key, *row in map(str.split, self(command).splitlines())}

    def write_rows(self, name: str, rows: Iterable[Iterable[object]]) -> None:
        (self.folder / name).write_text(_text(rows))

    def write_fst(self, name: str, arcs: Iterable[tuple[int, int, float]]) -> None:
        """A transducer of one state, from its arcs' inputs, outputs and costs."""
        self(f"fstcompile - {name}", _text([*((0, 0, *arc) for arc in arcs), [0]]))

    def write_matrices(self, name: str, matrices: Iterable[tuple[int, Floats]]) -> None:
        with (self.folder / name).open("wb") as file:
            for key, matrix in matrices:
                file.write(b"%d \0BFM " % key + struct.pack("<bibi", 4, len(matrix), 4, matrix.shape[1]))
                file.write(matrix.astype("<f4").tobytes())


def _text(rows: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)
