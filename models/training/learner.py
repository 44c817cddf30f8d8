"""What the training loop asks of a recipe, and how a network is scored as it stands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import onnx
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from decoders.paths import collapse
from models.folder import Description, Run
from models.scoring import closest_pronunciation, first_pronunciation
from models.training.store import Clip


class Step(NamedTuple):
    loss: float  # for each phoneme
    seconds: float  # of audio heard
    news: str = ""  # to print at once
    stop: bool = False  # whether more training would not help


class Learner(ABC):
    """A network with its optimiser and its training clips."""

    network: nn.Module

    def __init__(self, model: Description, pool: Executor) -> None:
        self._model, self._pool = model, pool

    @abstractmethod
    def step(self, run: Run) -> Step:
        """One update of the weights, from where `run` stands."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    @abstractmethod
    def finish(self, run: Run) -> None:
        """Readies a trained network for export."""

    @abstractmethod
    def graph(self, int8: bool) -> onnx.ModelProto: ...

    @abstractmethod
    def _listen(self, clip: Clip) -> Tensor:
        """(steps, classes) log probabilities, with no gradient."""

    def summary(self) -> str:
        weights = list(self.network.parameters())
        return f"{sum(map(Tensor.numel, weights)):,} weights, on the {weights[0].device}"

    def error_rate(self, clips: Sequence[Clip]) -> float:
        """By best path, scored as `phonecast evaluate` scores."""
        errors, phonemes = zip(*self._pool.map(lambda clip: self._errors(clip, self._listen(clip)), clips), strict=True)
        return float(sum(errors) / sum(phonemes))

    def _errors(self, clip: Clip, log_probs: Tensor) -> tuple[int, int]:
        heard, words = self._heard(log_probs), clip.utterance.words
        return Levenshtein.distance(closest_pronunciation(words, heard), heard), len(first_pronunciation(words))

    def _heard(self, log_probs: Tensor) -> list[str]:
        return [self._model.labels[number - 1] for number in collapse(log_probs.argmax(1).cpu().numpy(), 0).labels]
