"""Samples to network outputs, a window at a time: a latency-controlled BLSTM (Zhang et al., 2016).

The forward LSTMs carry their state through the whole recording. The backward LSTMs start afresh at the end of each
window, so its last steps, the look-ahead, are provisional: the next window computes them again.
"""

from dataclasses import dataclass

import numpy as np

from models.features import Floats, MelStream, cepstra
from models.folder import Description
from models.network import Network


@dataclass(frozen=True)
class Pace:
    block_seconds: float  # of new audio in each window
    lookahead_seconds: float


FILE = Pace(block_seconds=16.2, lookahead_seconds=0.96)
LIVE = Pace(block_seconds=0.18, lookahead_seconds=0.48)


@dataclass(frozen=True)
class Lattice:
    """Network outputs for consecutive steps."""

    log_probs: Floats  # (steps, classes)
    timing: Floats  # (steps, frames a step, classes); no classes if the model has no timing output

    def __len__(self) -> int:
        return len(self.log_probs)

    def __getitem__(self, steps: slice) -> "Lattice":
        return Lattice(self.log_probs[steps], self.timing[steps])

    @staticmethod
    def join(*parts: "Lattice") -> "Lattice":
        filled = [part for part in parts if len(part)] or [parts[0]]
        return Lattice(np.concatenate([p.log_probs for p in filled]), np.concatenate([p.timing for p in filled]))

    @staticmethod
    def empty(model: Description) -> "Lattice":
        return Lattice(
            np.empty((0, len(model.labels) + 1), np.float32), np.empty((0, model.frames_per_step, 0), np.float32)
        )


class Windows:
    """The outputs depend on where blocks end, so callers cut them by sample counts alone."""

    def __init__(self, network: Network, model: Description, pace: Pace) -> None:
        self._network, self._model = network, model
        self._lookahead = max(1, round(pace.lookahead_seconds / model.step_seconds))
        self._mel = MelStream(model.features)
        self._mfcc: Floats = np.empty((0, model.features.filters), np.float32)  # of the unsettled steps, with context
        self._state: Floats | None = None
        self._samples = 0

    def push(self, samples: Floats, last: bool) -> tuple[Lattice, int]:
        """Every step not yet settled, and how many of them this window settles."""
        stride, context = self._model.frames_per_step, self._model.context_frames
        new = cepstra(self._mel.push(samples, last), self._model.features)
        self._mfcc = mfcc = np.concatenate([self._mfcc if len(self._mfcc) else new[:1].repeat(context, axis=0), new])
        self._samples += len(samples)
        steps = -(-(len(mfcc) - context) // stride) if last else (len(mfcc) - 2 * context) // stride
        if steps < 1 or self._samples < self._model.features.window:
            return Lattice.empty(self._model), 0

        settled = steps if last else max(0, steps - self._lookahead)
        run = max(2, steps)  # the graph needs a step on each side of the chunk's end
        mfcc = mfcc.take(np.arange(run * stride + 2 * context), axis=0, mode="clip")
        outputs = self._network.run(mfcc, min(max(1, settled), run - 1), self._state)
        if settled:
            self._state, self._mfcc = outputs.state, self._mfcc[settled * stride :]
        timing = np.empty((run, stride, 0), np.float32) if outputs.timing is None else outputs.timing
        return Lattice(outputs.log_probs, timing.reshape(run, stride, timing.shape[-1]))[:steps], settled
