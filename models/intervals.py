"""Where each phoneme starts and ends.

CTC marks a phoneme with a spike somewhere inside it. Between two spikes, the model's timing output says which frames
sound like the first phoneme, a pause, or the second, and the boundaries go where that order fits best.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.checks import Indices
from models.features import Floats

REACH_STEPS = 25  # a phoneme extends no further than this from its spike

_SHORTEST_PAUSE = 9  # frames: a shorter silence is the closure of a stop
_PULL_FRAMES, _PULL = 6, 0.3  # a spike favours its phoneme by this many nats for each frame nearer than that
UNTIMED_REACH = (7, 4)  # frames that a phoneme takes after and before its spike, without a timing output
_NEVER = -1000.0
_SCORE_UNIT = 1 / 64


def place(timing: Floats, labels: ArrayLike, starts: ArrayLike, ends: ArrayLike) -> Indices:
    """(2, labels): each phoneme's first frame, and the one after its last. `timing` is as in a `Lattice`."""
    steps, stride, classes = timing.shape
    anchors = np.add(starts, ends) * stride // 2
    if not len(anchors):
        return np.empty((2, 0), np.intp)

    # Gap g runs from anchor g - 1 up to anchor g; the first and last gaps are open at one end.
    frames = np.arange(steps * stride)
    gaps = np.searchsorted(anchors, frames, side="right")
    sides = np.stack([gaps, gaps + 1])  # the phonemes before and after each frame, counted from 1
    far = len(frames) + REACH_STEPS * stride
    distances = abs(np.concatenate([[-far], anchors, [2 * far]])[sides] - frames)
    if classes:
        scores = timing.reshape(-1, classes)
        fits = scores[frames, np.concatenate([[0], labels, [0]])[sides]] - scores[:, 0]
        fits = fits + _PULL * np.maximum(0, _PULL_FRAMES - distances)
    else:
        fits = np.array(UNTIMED_REACH)[:, None] + 0.5 - distances
    fits = np.where(distances <= REACH_STEPS * stride, fits, _NEVER)  # how much better than a pause

    # Place p is the boundary before frame p. Gap g has the places from anchor g - 1, exclusive, to anchor g.
    totals = np.zeros((3, len(frames) + 1))
    np.cumsum(fits, axis=1, out=totals[:2, 1:])
    totals[1] *= -1
    totals[2] = totals[0] + totals[1]
    pause_start, pause_end, direct = _best_places(totals, np.concatenate([[0], anchors + 1]))
    paused = pause_end - pause_start >= _SHORTEST_PAUSE
    paused[[0, -1]] = True
    return np.stack([np.where(paused, pause_end, direct)[:-1], np.where(paused, pause_start, direct)[1:]])


def _best_places(totals: NDArray[np.float64], firsts: Indices) -> Indices:
    """The argmax of each row within each stretch: the place rides in the low digits of the score."""
    count = totals.shape[1]
    packed = (totals / _SCORE_UNIT).astype(np.int64) * count + np.arange(count)
    places: Indices = np.maximum.reduceat(packed, firsts, axis=1) % count
    return places


def tidy(times: NDArray[np.float64], earliest: float, latest: float) -> NDArray[np.float64]:
    """(2, intervals) starts and ends, to the millisecond: in order, none empty, and within the two bounds."""
    ticks = np.rint(times.T.ravel() * 1000).astype(np.int64)
    least = (np.arange(len(ticks)) + 1) // 2  # each interval takes a millisecond, and no gap needs any
    ticks = np.maximum.accumulate(np.maximum(ticks - least, round(earliest * 1000)))
    tidied: NDArray[np.float64] = (np.minimum(ticks, int(round(latest * 1000, 3)) - least[-1]) + least) / 1000
    return tidied.reshape(-1, 2).T
