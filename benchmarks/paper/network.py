"""The one network and schedule that CTC and both hybrids share, so that only their objectives differ."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.paper.data import PAPER, Example, Speech
from benchmarks.paper.keeping import kept
from models.features import Floats
from models.training.hardware import fast_precision
from models.training.optimiser import Optimiser
from models.training.paper.network import padded, reverse

# From (frames, batch, classes) log probabilities, the batch's lengths, and its places in the training set: a sum.
Loss = Callable[[Tensor, Tensor, list[int]], Tensor]

_BATCH = 16
_RATE, _MOMENTUM, _DECAY = 1.2e-2, 0.95, 0.02
_WARM_UP, _COOL_DOWN = 0.02, 0.65  # shares of the schedule
_NOISE_SHARE = 0.5**0.5  # of the paper's: one of our frames stands for two of its own, whose noises would average


class Blstm(nn.Module):
    """The paper's size, in PyTorch's fused LSTM, which has no peepholes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        inputs, hidden = 2 * PAPER.shape.coefficients, PAPER.shape.hidden
        self.forwards, self.backwards = nn.LSTM(inputs, hidden), nn.LSTM(inputs, hidden)
        self.output = nn.Linear(2 * hidden, classes)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        (past, _), (future, _) = self.forwards(inputs), self.backwards(reverse(inputs, lengths))
        scores: Tensor = self.output(torch.cat([past, reverse(future, lengths)], dim=2))
        return scores.float().log_softmax(2)

    @torch.no_grad()
    def listen(self, example: Example) -> Floats:
        """(frames, classes) log probabilities."""
        log_probs: Floats = self(*padded([example.inputs]))[:, 0].numpy()
        return log_probs


class Training:
    """Every epoch is kept, and has its own seed, so a run that was stopped ends with the same weights."""

    def __init__(self, folder: Path, speech: Speech, epochs: int, papers_noise: float) -> None:
        self._folder, self._examples, self.epochs = folder, speech.train, epochs
        self._noise, self._precision = papers_noise * _NOISE_SHARE, fast_precision(torch.device("cpu"))
        torch.manual_seed(PAPER.seed)
        self.network, self._done = Blstm(speech.classes), 0
        self._optimiser = Optimiser(self.network, _MOMENTUM, self._precision)

    def run(self, loss: Loss, numbers: Sequence[int], until: int) -> Blstm:
        """Learns from those training utterances, and returns the network as it stands after `until` epochs in all."""
        while self._done < until:
            state = kept(self._folder / f"epoch-{self._done + 1}.pickle", partial(self._epoch, loss, numbers))
            self.network.load_state_dict(state["network"])
            self._optimiser.load_state_dict(state["optimiser"])
            self._done += 1
        return self.network

    def _epoch(self, loss: Loss, numbers: Sequence[int]) -> dict[str, Any]:
        random = np.random.default_rng([PAPER.seed, self._done])
        torch.manual_seed(random.integers(2**32))
        # Of like length, so that little of a batch is padding, but in other company each epoch.
        order = sorted(numbers, key=lambda number: len(self._examples[number].inputs) * random.uniform(0.95, 1.05))
        batches = [order[start : start + _BATCH] for start in random.permutation(range(0, len(order), _BATCH))]
        frames, total = sum(len(self._examples[number].inputs) for number in numbers), 0.0
        with ThreadPoolExecutor(1) as pool:
            for step, batch in enumerate(batches):
                inputs, lengths = padded([self._examples[number].inputs for number in batch])
                noisy = (inputs + self._noise * torch.randn_like(inputs)).to(self._precision)
                with torch.autocast("cpu", torch.bfloat16, enabled=self._precision == torch.bfloat16):
                    log_probs = self.network(noisy, lengths)
                self.network.zero_grad()
                value = loss(log_probs, lengths, batch)
                torch.autograd.backward(value * len(batches) / frames)
                done = (self._done + (step + 0.5) / len(batches)) / self.epochs
                self._optimiser.step(_RATE * min(1, done / _WARM_UP, (1 - done) / _COOL_DOWN), _DECAY, pool)
                total += value.item()
        print(f"{self._folder.name}: epoch {self._done + 1}, loss {total / frames:.4f} a frame", flush=True)
        return {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}
