"""The forward recursion (section 4.1), and all that it gives.

Summed over paths it is a likelihood, and maximised an alignment. Run from both ends it is the forward-backward pass,
and so the error signal that trains a network (section 4.2). Logarithms stand in for the paper's rescaling.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from decoders.checks import Indices, Reals, checked_labels, checked_log_probs


@dataclass(frozen=True)
class ForwardBackward:
    """The paper's variables for one labelling. Both α and β include the output at their own frame."""

    states: Indices  # l': the class of each state
    log_alpha: Reals  # (frames, states)
    log_beta: Reals  # (frames, states)
    log_likelihood: float


def log_likelihood(log_probs: ArrayLike, labels: ArrayLike, blank: int = 0) -> float:
    """ln p(labels | input), or -inf if no path spells them."""
    array = checked_log_probs(log_probs, blank)
    states = _with_blanks(checked_labels(labels, array.shape[1], blank), blank)
    (last,) = deque(_forward(array, states, np.logaddexp), maxlen=1)
    return _total(last)


def forward_backward(log_probs: ArrayLike, labels: ArrayLike, blank: int = 0) -> ForwardBackward:
    """Equations 5 to 11: β is α of the reversed labels on the reversed frames."""
    array = checked_log_probs(log_probs, blank)
    states = _with_blanks(checked_labels(labels, array.shape[1], blank), blank)
    forward = np.array(list(_forward(array, states, np.logaddexp)))
    backward = np.array(list(_forward(array[::-1], states[::-1], np.logaddexp)))
    return ForwardBackward(states, forward[1:], backward[:0:-1, ::-1], _total(forward[-1]))


def error_signal(log_probs: ArrayLike, labels: ArrayLike, blank: int = 0) -> Reals:
    """Equation 16, (frames, classes): the derivative of -ln p(labels | input) by the outputs before the softmax.

    It is each output less the share of the labelling's probability that passes through that class at that frame.
    """
    array = checked_log_probs(log_probs, blank)
    passes = forward_backward(array, labels, blank)
    if passes.log_likelihood == -np.inf:
        raise ValueError("No path spells the labels, so they have no error signal: give more frames, or fewer labels.")
    counted_twice = np.nan_to_num(array[:, passes.states], neginf=0)  # where an output is 0, so are α and β
    shares = np.exp(passes.log_alpha + passes.log_beta - counted_twice - passes.log_likelihood)
    signal = np.exp(array)
    np.subtract.at(signal.T, passes.states, shares.T)
    return signal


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


def _total(last: Reals) -> float:
    """Equation 8: a path ends in the last label or in the blank after it."""
    return float(np.logaddexp.reduce(last[-2:]))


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
