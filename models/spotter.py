"""Keywords in a recording or a stream, with times and confidences."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decoders.keywords import KeywordSearch
from models.choices import KEYWORD_THRESHOLD
from models.expected import Expected
from models.folder import Description
from models.intervals import UNTIMED_REACH, tidy

_LONGEST_PAUSE = 0.8  # seconds, within a phrase


class Match(NamedTuple):
    keyword: str
    start: float
    end: float
    confidence: float


def allowance(keyword: Expected) -> float:
    """How many times the model's tolerance a keyword may lose. A short one is too like other speech to lose much."""
    return max(1, min(map(len, keyword.variants)) - 3)


class Spotter:
    """A match's confidence halves for each allowance that it falls short of the best path."""

    def __init__(
        self, keywords: Sequence[Expected], model: Description, threshold: float = KEYWORD_THRESHOLD, offset: float = 0
    ) -> None:
        self._keywords, self._model, self._offset = keywords, model, offset
        self._halvings = [allowance(keyword) * model.keyword_tolerance for keyword in keywords]
        limits = [-math.log2(max(threshold, 1e-3)) * cost for cost in self._halvings]
        self._search = KeywordSearch([k.variants for k in keywords], limits, round(_LONGEST_PAUSE / model.step_seconds))

    def push(self, log_probs: np.ndarray, seconds: float, last: bool) -> list[Match]:
        """`log_probs` are the next settled steps; `seconds` have been heard in all."""
        matches, stride = [], self._model.frames_per_step
        after, before = UNTIMED_REACH
        for spot in self._search.push(log_probs, last):
            frames = np.array([[spot.start * stride + stride // 2 - before], [spot.end * stride - stride // 2 + after]])
            (start,), (end,) = tidy(
                self._model.features.boundary_seconds(frames) + self._offset, self._offset, seconds
            ).tolist()
            confidence = round(0.5 ** (spot.cost / self._halvings[spot.keyword]), 3)
            matches.append(Match(self._keywords[spot.keyword].written, start, end, confidence))
        return matches
