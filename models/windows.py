"""Samples to network outputs, a window at a time: a latency-controlled BLSTM (Zhang et al., 2016).

The forward LSTMs carry their state from each window to the next. The backward LSTMs start afresh at the end of each
window, so its last steps, the look-ahead, are provisional: the next window computes them again.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from models.features import Floats, MelStream, cepstra
from models.folder import Description
from models.graph import Lane
from models.network import Network


@dataclass(frozen=True)
class Pace:
    block_seconds: float  # of audio turned into features at once, which should fit the processor's cache
    blocks: int  # of new audio in each window
    lookahead_seconds: float
    most_lanes: int = 4

    def in_blocks_of(self, seconds: float) -> "Pace":
        return replace(self, block_seconds=seconds, blocks=round(self.blocks * self.block_seconds / seconds))


FILE = Pace(block_seconds=4.05, blocks=16, lookahead_seconds=0.6)
LIVE = Pace(block_seconds=0.18, blocks=1, lookahead_seconds=0.48)

_SHORTEST_LANE_SECONDS = 6
_WARM_UP_SECONDS = 1.8  # heard by a lane before its outputs count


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
        self._network, self._model, self._pace = network, model, pace
        self._lookahead = max(1, round(pace.lookahead_seconds / model.step_seconds))
        self._mel = MelStream(model.features)
        self._mfcc: list[Floats] = []  # of the unsettled steps, with context
        self._state: Floats | None = None
        self._samples = self._blocks = 0

    def push(self, samples: Floats, last: bool) -> tuple[Lattice, int] | None:
        """If this block ends a window: every step not yet settled, and how many of them the window settles."""
        stride, context = self._model.frames_per_step, self._model.context_frames
        new = cepstra(self._mel.push(samples, last), self._model.features)
        self._mfcc += [new] if any(map(len, self._mfcc)) else [new[:1].repeat(context, axis=0), new]
        self._samples += len(samples)
        self._blocks += 1
        if self._blocks % self._pace.blocks and not last:
            return None
        mfcc = np.concatenate(self._mfcc)
        steps = -(-(len(mfcc) - context) // stride) if last else (len(mfcc) - 2 * context) // stride
        if steps < 1 or self._samples < self._model.features.window:
            return Lattice.empty(self._model), 0

        settled = steps if last else max(0, steps - self._lookahead)
        run = max(2, steps)  # the graph needs a step on each side of the chunk's end
        padded = mfcc.take(np.arange(run * stride + 2 * context), axis=0, mode="clip")
        lattice, state = self._run(padded, run, settled if 0 < settled < steps else None)
        if settled:
            self._state, self._mfcc = state, [mfcc[settled * stride :].copy()]
        return lattice[:steps], settled

    def _run(self, mfcc: Floats, steps: int, chunk: int | None) -> tuple[Lattice, Floats]:
        """A long window runs as overlapping lanes, side by side, so that one read of the weights serves them all."""
        stride, context = self._model.frames_per_step, self._model.context_frames
        count = max(1, min(self._pace.most_lanes, int(steps * self._model.step_seconds / _SHORTEST_LANE_SECONDS)))
        warm_up = round(_WARM_UP_SECONDS / self._model.step_seconds)
        length = -(-(steps + (count - 1) * (self._lookahead + warm_up)) // count)
        firsts = [(steps - length) * number // max(1, count - 1) for number in range(count)]
        lanes = [
            Lane(mfcc[first * stride : (first + length) * stride + 2 * context], None if first else self._state)
            for first in firsts
        ]
        outputs = self._network.run(lanes, chunk and chunk - firsts[-1])
        joins = [0, *(first + warm_up for first in firsts[1:]), steps]
        parts = (
            Lattice(lane.log_probs, lane.timing)[start - first : end - first]
            for lane, first, (start, end) in zip(outputs, firsts, pairwise(joins), strict=True)
        )
        return Lattice.join(*parts), outputs[-1].state
