"""What a run keeps on disk: a work folder beside `--out` while it lasts, and the model folder once it ends."""

import os
import shutil
from pathlib import Path
from typing import Any

import torch

from models.errors import PhonecastError
from models.folder import DESCRIPTION, FLOAT_GRAPH, INT8_GRAPH, Description
from models.training.learner import Learner


class Workspace:
    def __init__(self, out: Path) -> None:
        self.out = out.resolve()
        self.folder = self.out.with_name(self.out.name + ".work")
        self.draft = self.folder / "draft"
        self._checkpoint = self.folder / "checkpoint.pt"
        self._replaced = self.folder / "replaced"
        self._mark = self.folder / "phonecast-work"
        if self._replaced.exists() and not self.out.exists():  # killed between the two renames of `publish`
            self._replaced.rename(self.out)
        for folder, sign in ((self.out, self.out / DESCRIPTION), (self.folder, self._mark)):
            if folder.exists() and not sign.exists() and (folder.is_file() or any(folder.iterdir())):
                raise PhonecastError(f"{folder} exists and is not the trainer's: choose another --out.")

    def open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._mark.touch()

    def load_checkpoint(self) -> dict[str, Any] | None:
        return torch.load(self._checkpoint, map_location="cpu") if self._checkpoint.exists() else None

    def save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        unfinished = self._checkpoint.with_suffix(".unfinished")
        with unfinished.open("wb") as file:
            torch.save(checkpoint, file)
            os.fsync(file.fileno())
        unfinished.replace(self._checkpoint)

    def write_graphs(self, learner: Learner) -> None:
        shutil.rmtree(self.draft, ignore_errors=True)
        self.draft.mkdir()
        for name in (FLOAT_GRAPH, INT8_GRAPH):
            (self.draft / name).write_bytes(learner.graph(int8=name == INT8_GRAPH).SerializeToString())

    def describe(self, model: Description) -> None:
        (self.draft / DESCRIPTION).write_text(model.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def publish(self) -> None:
        """Moves the draft to `--out` by renaming, so that the folder is never half written, and ends the run."""
        if self.out.exists():
            written = {self.out / file.name for file in self.draft.iterdir()}
            shutil.copytree(  # whatever else the user keeps there
                self.out,
                self.draft,
                symlinks=True,
                ignore=lambda folder, names: [name for name in names if Path(folder, name) in written],
                dirs_exist_ok=True,
            )
            shutil.rmtree(self._replaced, ignore_errors=True)
            self.out.rename(self._replaced)
        self.draft.rename(self.out)
        shutil.rmtree(self.folder)
