"""The paper's BLSTM (section 5.2) in PyTorch. `graph.py` beside it writes the same computation as ONNX."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from models.folder import PaperShape
from models.training.paper.peepholes import peephole_lstm


def padded(clips: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """The clips as one (frames, batch, ...) tensor, with zeros after the shorter ones, and their lengths."""
    return pad_sequence(list(map(torch.from_numpy, clips))), torch.tensor(list(map(len, clips)))


def ctc_loss(log_probs: Tensor, lengths: Tensor, targets: Sequence[Sequence[int]]) -> Tensor:
    """Equation 12. Its gradient is `decoders.error_signal`, which PyTorch computes faster."""
    classes = torch.tensor([label for target in targets for label in target])
    return functional.ctc_loss(log_probs, classes, lengths, torch.tensor(list(map(len, targets))), reduction="sum")


def reverse(clips: Tensor, lengths: Tensor) -> Tensor:
    """Reverses each of the padded (frames, batch, width) clips in time, and leaves its padding at the end."""
    frames, batch, _ = clips.shape
    places = (lengths - 1 - torch.arange(frames)[:, None]) % frames * batch + torch.arange(batch)
    return clips.flatten(0, 1).index_select(0, places.flatten()).view_as(clips)


class Direction(nn.Module):
    """One LSTM's weights, laid out as ONNX takes them. Gates go input, output, forget, cell."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.inward = nn.Parameter(torch.zeros(1, 4 * hidden, inputs))
        self.recurrent = nn.Parameter(torch.zeros(1, 4 * hidden, hidden))
        self.bias = nn.Parameter(torch.zeros(1, 4 * hidden))
        self.peepholes = nn.Parameter(torch.zeros(1, 3 * hidden))


class PaperNetwork(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, shape: PaperShape, classes: int) -> None:
        super().__init__()
        self.shape = shape
        inputs, hidden = 2 * shape.coefficients, shape.hidden
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        self.forwards, self.backwards = Direction(inputs, hidden), Direction(inputs, hidden)
        self.output = nn.Linear(2 * hidden, classes)

    def forward(self, inputs: Tensor, lengths: Tensor, noise: Tensor | float = 0.0) -> Tensor:
        """Padded (frames, batch, inputs) to (frames, batch, classes) log probabilities."""
        normalised = (inputs - self.mean) * self.scale + noise
        both = torch.stack([normalised, reverse(normalised, lengths)], dim=1)
        # The two directions share one loop over the frames.
        pairs = zip(self.forwards.parameters(), self.backwards.parameters(), strict=True)
        inward, recurrent, bias, peepholes = map(torch.cat, pairs)
        drive = torch.einsum("tdbi,dgi->tdbg", both, inward) + bias[:, None]
        past, future = peephole_lstm(drive, recurrent, peepholes).unbind(1)
        scores: Tensor = self.output(torch.cat([past, reverse(future, lengths)], dim=2))
        return scores.log_softmax(2)
