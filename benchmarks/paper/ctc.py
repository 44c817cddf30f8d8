"""The CTC network. It learns from label sequences alone, and has nothing to tune."""

from collections.abc import Callable
from pathlib import Path

from torch import Tensor

import decoders
from benchmarks.paper.data import PAPER, Speech
from benchmarks.paper.network import Blstm, Training
from models.evaluation import Marked
from models.features import Floats
from models.training.paper.network import ctc_loss


class Ctc:
    def __init__(self, folder: Path, speech: Speech, epochs: int) -> None:
        self._folder, self._speech, self.epochs = folder / "ctc", speech, epochs

    def network(self, epochs: int) -> Blstm:
        """As it stands after that many of its epochs."""
        training = Training(self._folder, self._speech, self.epochs, PAPER.descent.input_noise)
        return training.run(self._loss, range(len(self._speech.train)), epochs)

    def best_path(self) -> list[Marked]:
        return self._test(decoders.best_path)

    def prefix_search(self) -> list[Marked]:
        return self._test(decoders.prefix_search)

    def _loss(self, log_probs: Tensor, lengths: Tensor, numbers: list[int]) -> Tensor:
        return ctc_loss(log_probs, lengths, [self._speech.target(self._speech.train[number]) for number in numbers])

    def _test(self, decode: Callable[[Floats], decoders.Decoding]) -> list[Marked]:
        network, test = self.network(self.epochs), self._speech.test
        return self._speech.marked(test, [decode(network.listen(example)).labels for example in test])
