"""The BLSTM in PyTorch. `graph.py` writes the same computation as ONNX."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.features import dct_matrix
from models.folder import Shape

FRAMES_PER_STEP = 3
CONTEXT_FRAMES = 2  # the convolutions pad nothing in time, so a window's edges see real frames
SPECTRUM_DEPTH = 16.0  # nats below a frame's level at which its spectrum is cut off
SPECTRUM_CENTRE, SPECTRUM_SPREAD = -6.0, 3.0
TIMING_WIDTH = 128


class Outputs(NamedTuple):
    log_probs: Tensor  # (steps, batch, classes)
    halfway: Tensor  # the same, read off the middle block, for an auxiliary loss
    state: Tensor  # (blocks, 2, batch, hidden): the forward LSTMs' last outputs and cells


class Block(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.forwards = nn.LSTM(width, hidden)
        self.backwards = nn.LSTM(width, hidden)
        self.project = nn.Linear(2 * hidden, width)
        with torch.no_grad():
            for lstm in (self.forwards, self.backwards):
                lstm.get_parameter("bias_ih_l0")[hidden : 2 * hidden] += 1  # forget gates start open

    def forward(self, stream: Tensor, state: Tensor, window: int, dropout: float) -> tuple[Tensor, Tensor]:
        """The backward LSTM restarts every `window` steps, as it must when audio arrives live."""
        steps, batch, _ = stream.shape
        normed = self.norm(stream)
        if torch.is_autocast_enabled(stream.device.type):
            normed = normed.to(torch.get_autocast_dtype(stream.device.type))
        hidden, cell = state.to(normed.dtype).chunk(2)
        past, last = self.forwards(normed, (hidden, cell))
        windows = -(-steps // window)
        flipped = functional.pad(normed.flip(0), (0, 0, 0, 0, 0, windows * window - steps))
        future, _ = self.backwards(torch.unflatten(flipped, 0, (windows, window)).transpose(0, 1).flatten(1, 2))
        future = future.unflatten(1, (windows, batch)).transpose(0, 1).flatten(0, 1)[:steps].flip(0)
        both = torch.cat([past, future], dim=2)
        if dropout:
            both = both * functional.dropout(torch.ones_like(both[:1]), dropout)
        return stream + self.project(both), torch.cat(last).detach().float()


class TimingHead(nn.Module):
    """Names the phoneme or pause (class 0) at each frame from the few frames around it.

    It shares no weights with the BLSTM: a view this short cannot drift from the sound as CTC's spikes do.
    """

    def __init__(self, filters: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear((2 * CONTEXT_FRAMES + 1) * filters, TIMING_WIDTH)
        self.second = nn.Linear(TIMING_WIDTH, TIMING_WIDTH)
        self.output = nn.Linear(TIMING_WIDTH, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        """(batch, frames + context, filters) to (batch, frames, classes) scores."""
        nearby = spectra.unfold(1, 2 * CONTEXT_FRAMES + 1, 1).transpose(2, 3).flatten(2)
        scores: Tensor = self.output(self.second(self.first(nearby).relu()).relu())
        return scores


class Network(nn.Module):
    to_mel: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, shape: Shape, filters: int, classes: int) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("to_mel", torch.tensor(dct_matrix(filters).T))
        self.register_buffer("mean", torch.zeros(filters))
        self.register_buffer("scale", torch.ones(filters))
        self.first = nn.Conv2d(2, shape.channels[0], 3, stride=(1, 2), padding=(0, 1))
        self.second = nn.Conv2d(*shape.channels, (5, 3), stride=(FRAMES_PER_STEP, 2), padding=(0, 1))
        self.embed = nn.Linear(shape.channels[1] * -(-filters // 4), shape.width)
        self.blocks = nn.ModuleList(Block(shape.width, shape.hidden) for _ in range(shape.blocks))
        self.norm = nn.LayerNorm(shape.width)
        self.output = nn.Linear(shape.width, classes)
        self.timing: TimingHead | None = None

    def spectra(self, mfcc: Tensor) -> Tensor:
        """Two views, (batch, 2, frames, filters): the log-mel frames, and their shape whatever their loudness."""
        with torch.autocast(mfcc.device.type, enabled=False):
            log_mel = mfcc @ self.to_mel
            relative = (log_mel - log_mel.logsumexp(2, keepdim=True)).clamp(min=-SPECTRUM_DEPTH)
            return torch.stack([(log_mel - self.mean) * self.scale, (relative - SPECTRUM_CENTRE) / SPECTRUM_SPREAD], 1)

    def forward(
        self,
        mfcc: Tensor,
        keep: Tensor | None = None,
        state: Tensor | None = None,
        window: int | None = None,
        dropout: float = 0.0,
    ) -> Outputs:
        """`mfcc` is (batch, steps * FRAMES_PER_STEP + 2 * CONTEXT_FRAMES, filters); `keep` masks it, in mel order."""
        spectra = self.spectra(mfcc) if keep is None else self.spectra(mfcc) * keep[:, None]
        maps = self.second(self.first(spectra.contiguous(memory_format=torch.channels_last)).relu()).relu()
        stream = self.embed(maps.permute(2, 0, 1, 3).flatten(2)).float()
        if state is None:
            state = stream.new_zeros(self.shape.blocks, 2, len(mfcc), self.shape.hidden)
        streams, states = [], []
        for block, before in zip(self.blocks, state, strict=True):
            stream, after = block(stream, before, min(window or len(stream), len(stream)), dropout)
            streams.append(stream)
            states.append(after)
        return Outputs(self._classify(stream), self._classify(streams[(len(streams) - 1) // 2]), torch.stack(states))

    def _classify(self, stream: Tensor) -> Tensor:
        with torch.autocast(stream.device.type, enabled=False):
            return functional.log_softmax(self.output(self.norm(stream)), dim=2)
