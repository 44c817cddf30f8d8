"""A model folder: two ONNX graphs, and the JSON file that says everything else about them."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from models.errors import InvalidText, PhonecastError
from models.features import FeatureSettings
from models.phonemes import ARPABET

BUNDLED = Path(__file__).parent / "bundled"
DESCRIPTION = "model.json"
FLOAT_GRAPH = "float32.onnx"  # for CUDA, and for the trainer to read its weights back
INT8_GRAPH = "int8.onnx"  # for the CPU
UNCALIBRATED = ((0.0, 0.0), (1.0, 1.0))


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Shape(Strict):
    """The sizes that the trainer needs to rebuild the network."""

    channels: tuple[PositiveInt, PositiveInt]
    width: PositiveInt
    hidden: PositiveInt
    blocks: PositiveInt


class PaperShape(Strict):
    """The network of Graves et al. (2006): one bidirectional layer, with peepholes."""

    hidden: PositiveInt
    coefficients: PositiveInt  # of each frame's MFCC; the network reads them and their deltas


class Run(Strict):
    """How far training went, so that the same command can resume it."""

    fingerprint: str  # of the recipe, the data and the starting weights
    minutes: float = 0
    steps: int = 0
    hours_heard: float = 0
    stopped_early: bool = Field(default=False, exclude_if=lambda stopped: not stopped)  # version 1 has no such key

    def is_over(self, minutes: float) -> bool:
        return self.stopped_early or self.minutes >= minutes


class Description(Strict):
    format_version: Literal[1, 2] = 1  # the oldest that can hold the model: 2 for a `PaperShape`
    name: str
    labels: tuple[str, ...]  # class 0 is the blank, so labels[i] is class i + 1
    features: FeatureSettings
    frames_per_step: PositiveInt
    context_frames: int = Field(ge=0)  # the graph reads this many more frames on each side of its steps
    cut_threshold: float = Field(default=0.95, gt=0, le=1)  # prefix search cuts where a class is likelier than this
    calibration: tuple[tuple[float, float], ...] = UNCALIBRATED  # points (posterior, share that is right)
    score_weights: tuple[float, ...] = ()  # of `pronunciation.evidence`; without them a score is a plain posterior
    keyword_tolerance: float = Field(default=2.0, gt=0)  # nats a phoneme that a match may lose at a confidence of 0.5
    shape: Shape | PaperShape
    run: Run

    @property
    def peepholes(self) -> bool:
        """ONNX Runtime's CUDA LSTM has none, so such a model needs the CPU."""
        return isinstance(self.shape, PaperShape)

    @property
    def is_arpabet(self) -> bool:
        return set(self.labels) == set(ARPABET)

    def classes(self, labels: Iterable[str]) -> list[int]:
        try:
            return list(map(_numbered(self.labels).__getitem__, labels))
        except KeyError as missing:
            raise InvalidText(f"This model has no label {missing.args[0][:20]!r}: use those that it lists.") from None

    @property
    def step_seconds(self) -> float:
        return self.frames_per_step * self.features.frame_seconds


@cache
def _numbered(labels: tuple[str, ...]) -> dict[str, int]:
    return {label: number for number, label in enumerate(labels, start=1)}


def locate(folder: Path) -> Path:
    return BUNDLED if str(folder) == "bundled" else folder


def read_description(folder: Path) -> Description:
    for name in (DESCRIPTION, FLOAT_GRAPH, INT8_GRAPH):
        if not (folder / name).is_file():
            raise PhonecastError(f"{folder} is not a model folder: it has no {name}.")
    try:
        return Description.model_validate_json((folder / DESCRIPTION).read_bytes())
    except ValidationError as error:
        if any(problem["loc"] == ("format_version",) for problem in error.errors()):
            raise PhonecastError(f"{folder} was made by a newer phonecast: upgrade to open it.") from None
        raise PhonecastError(f"{folder / DESCRIPTION} is damaged: {first_problem(error)}.") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
