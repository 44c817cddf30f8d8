"""Network outputs to timed phonemes, as they arrive. Files and live streams differ only in their windows' size."""

from typing import NamedTuple

import numpy as np

import decoders
from models.choices import Decoder
from models.folder import Description
from models.intervals import REACH_STEPS, place, tidy
from models.windows import Lattice

_OPEN_END_STEPS = 4  # a last phoneme that ends this near the edge of a window may still be going on


class Phoneme(NamedTuple):
    label: str
    start: float
    end: float
    confidence: float


def decode(log_probs: np.ndarray, decoder: Decoder, model: Description) -> decoders.Decoding:
    if decoder == "best_path":
        return decoders.best_path(log_probs)
    return decoders.prefix_search(log_probs, threshold=model.cut_threshold, label_threshold=model.cut_threshold)


class Transcriber:
    """Decodes all that is not final at each window, and keeps only the steps that a later phoneme can reach."""

    def __init__(self, model: Description, decoder: Decoder, offset: float = 0) -> None:
        self._model, self._decoder, self._offset = model, decoder, offset
        self._calibration = np.array(model.calibration).T
        self._kept = Lattice.empty(model)  # settled steps
        self._first_step = 0
        self._repeats_final = False  # whether the first step kept is the last final phoneme's
        self._final_end = round(offset, 3)

    def push(self, window: Lattice, settled: int, seconds: float, last: bool) -> tuple[list[Phoneme], list[Phoneme]]:
        """The phonemes that have become final, and the best guess at those after. `seconds` have been heard in all."""
        lattice = Lattice.join(self._kept, window)
        settled += len(self._kept)
        decoding = decode(lattice.log_probs, self._decoder, self._model)
        labels, starts, ends = (np.array(part, np.intp) for part in (decoding.labels, decoding.starts, decoding.ends))
        first_frames, end_frames = place(lattice.timing, labels, starts, ends)
        old = int(self._repeats_final)
        phonemes = self._phonemes(lattice, labels[old:], starts[old:], first_frames[old:], end_frames[old:], seconds)
        if last:
            return phonemes, []

        final = int(np.searchsorted(starts, settled))
        if old < final == len(labels) and starts[-1] > settled - REACH_STEPS:
            final -= bool(end_frames[-1] > (len(lattice) - _OPEN_END_STEPS) * self._model.frames_per_step)
        self._keep(lattice, settled, decoding, final)
        if final > old:
            self._final_end = phonemes[final - old - 1].end
        return phonemes[: final - old], phonemes[final - old :]

    def _keep(self, lattice: Lattice, settled: int, decoding: decoders.Decoding, final: int) -> None:
        if not settled:
            return
        spike = min(decoding.ends[final - 1], settled) - 1 if final else -1
        first = max(0, spike, min([settled, *decoding.starts[final : final + 1]]) - REACH_STEPS)
        self._kept = lattice[first:settled]
        self._first_step += first
        self._repeats_final = first == spike
        if self._repeats_final or first:
            # Later decodings must agree with the finals about this step, or they could say a phoneme twice.
            self._kept.log_probs[0] = -np.inf
            self._kept.log_probs[0, decoding.labels[final - 1] if self._repeats_final else 0] = 0

    def _phonemes(
        self,
        lattice: Lattice,
        labels: np.ndarray,
        starts: np.ndarray,
        first_frames: np.ndarray,
        end_frames: np.ndarray,
        seconds: float,
    ) -> list[Phoneme]:
        if not len(labels):
            return []
        # A phoneme's posterior is its peak; from its first step to the next phoneme's, that is the greatest there is.
        peaks = np.maximum.reduceat(lattice.log_probs, starts)[np.arange(len(labels)), labels]
        confidences = np.interp(np.exp(peaks), *self._calibration).round(3)
        frames = np.stack([first_frames, end_frames]) + self._first_step * self._model.frames_per_step
        times = self._model.features.boundary_seconds(frames) + self._offset
        begins, finishes = tidy(times, self._final_end, seconds).tolist()
        names = [self._model.labels[label - 1] for label in labels.tolist()]
        return list(map(Phoneme, names, begins, finishes, confidences.tolist()))
