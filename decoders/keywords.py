"""Keyword search: Viterbi that may begin at any frame, for many keywords at once, a block of frames at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decoders.alignment import Variants
from decoders.checks import Reals

# A state is one integer, cost in its high bits and first frame in its low ones, so that a minimum carries both.
_FRAME_BITS = 32
_UNIT = 1 / 256  # nats
_WORST = 14.0  # the most that one frame can cost
_UNREACHED = 1 << 61
_PATIENCE = 8  # frames that a match waits for a better one that overlaps it


class Spot(NamedTuple):
    keyword: int
    start: int
    end: int
    cost: float  # nats by which the keyword's best path over these frames falls short of the best path of all


class KeywordSearch:
    """Finds each keyword where it costs at most its limit. No match spans `longest_pause` frames of blank."""

    def __init__(
        self, keywords: Sequence[Variants], limits: Sequence[float], longest_pause: int, blank: int = 0
    ) -> None:
        variants = [labels for keyword in keywords for labels in keyword]
        self._labels = np.concatenate(variants)
        self._lasts = np.cumsum([len(labels) for labels in variants]) - 1
        self._firsts = np.concatenate([[0], self._lasts[:-1] + 1])
        self._first_variants = np.cumsum([0, *map(len, keywords[:-1])])
        self._repeats = np.where(self._labels[1:] == self._labels[:-1], _UNREACHED, 0)
        self._limits = (np.minimum(np.array(limits) / _UNIT, 1 << 24).astype(np.int64) + 1) << _FRAME_BITS
        self._longest_pause, self._blank = longest_pause, blank
        self._in_label, self._in_blank = np.full((2, len(self._labels)), _UNREACHED)
        self._frame = self._pause = 0
        self._waiting: dict[int, Spot] = {}
        self._found_until = [0] * len(keywords)

    def push(self, log_probs: Reals, last: bool = False) -> list[Spot]:
        """The matches that later frames can no longer improve."""
        ends, first_frame, found = self._advance(log_probs), self._frame - len(log_probs), []
        frames, keywords = np.nonzero(ends < self._limits)
        for frame, keyword, state in zip(
            frames.tolist(), keywords.tolist(), ends[frames, keywords].tolist(), strict=True
        ):
            cost, start = divmod(state, 1 << _FRAME_BITS)
            spot, rival = Spot(keyword, start, first_frame + frame + 1, cost * _UNIT), self._waiting.get(keyword)
            if rival and (spot.start >= rival.end or spot.end > rival.end + _PATIENCE):
                found.append(self._release(keyword))
                rival = None
            if spot.start >= self._found_until[keyword] and (not rival or spot.cost <= rival.cost):
                self._waiting[keyword] = spot
        ripe = [spot.keyword for spot in self._waiting.values() if last or spot.end + _PATIENCE <= self._frame]
        return sorted(found + [self._release(keyword) for keyword in ripe], key=lambda spot: (spot.start, spot.keyword))

    def _release(self, keyword: int) -> Spot:
        self._found_until[keyword] = self._waiting[keyword].end
        return self._waiting.pop(keyword)

    def _advance(self, log_probs: Reals) -> np.ndarray:
        """(frames, keywords): the best state in which each keyword ends at each frame."""
        shortfalls = np.minimum(log_probs.max(axis=1, keepdims=True) - log_probs, _WORST)
        costs = (shortfalls / _UNIT).astype(np.int64) << _FRAME_BITS
        in_label, in_blank = self._in_label, self._in_blank
        entering, ends = np.empty_like(in_label), np.empty((len(costs), len(self._lasts)), np.int64)
        for row, frame_costs in enumerate(costs):
            self._pause = 0 if frame_costs[self._blank] else self._pause + 1
            if self._pause >= self._longest_pause:
                in_label[:] = in_blank[:] = _UNREACHED
            np.minimum(in_blank[:-1], in_label[:-1] + self._repeats, out=entering[1:])
            entering[self._firsts] = self._frame + row
            np.minimum(in_blank, in_label, out=in_blank)
            in_blank += frame_costs[self._blank]
            np.minimum(in_label, entering, out=in_label)
            in_label += frame_costs.take(self._labels)
            ends[row] = in_label.take(self._lasts)
        self._frame += len(costs)
        return np.minimum.reduceat(ends, self._first_variants, axis=1)
