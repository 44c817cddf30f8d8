"""The forward recursion (section 4.1): summed over paths for a likelihood, maximised for an alignment."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from decoders.checks import Indices, Reals, checked_labels, checked_log_probs


def log_likelihood(log_probs: ArrayLike, labels: ArrayLike, blank: int = 0) -> float:
    """ln p(labels | input), or -inf if no path spells them."""
    array = checked_log_probs(log_probs, blank)
    states = _with_blanks(checked_labels(labels, array.shape[1], blank), blank)
    (last,) = deque(_forward(array, states, np.logaddexp), maxlen=1)
    return float(np.logaddexp.reduce(last[-2:]))


def likeliest_path(log_probs: Reals, labels: Indices, blank: int) -> Indices:
    """Viterbi: the class at each frame of the most probable path that spells `labels`, which must fit."""
    states = _with_blanks(labels, blank)
    *rows, last = _forward(log_probs, states, np.maximum)
    state = len(states) - 1 - int(last[:-3:-1].argmax())
    visited = []
    for before in reversed(rows):
        visited.append(state)
        reach = 2 if state >= 2 and states[state] != states[state - 2] else min(1, state)
        state += int(before[state - reach : state + 1].argmax()) - reach
    return states[visited[::-1]]


def _with_blanks(labels: Indices, blank: int) -> Indices:
    """The paper's l': a blank before, between and after the labels."""
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    return states


def _forward(log_probs: Reals, states: Indices, combine: np.ufunc) -> Iterator[Reals]:
    """ln α, (states,), before the first frame and after each one."""
    may_skip = np.where(states[2:] != states[:-2], 0, -np.inf)  # over the blank between two different labels
    row = np.full(len(states), -np.inf)
    row[0] = 0
    yield row
    for frame in log_probs:
        reached = row.copy()
        combine(row[1:], row[:-1], out=reached[1:])
        combine(reached[2:], row[:-2] + may_skip, out=reached[2:])
        row = reached + frame[states]
        yield row
