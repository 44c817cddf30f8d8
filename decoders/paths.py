"""Paths, the labellings that they spell (section 3.1), and best path decoding (section 3.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from decoders.checks import Indices, checked_log_probs


@dataclass(frozen=True)
class Decoding:
    """A labelling, and the frames at which a path that spells it emits each label: `starts[i]:ends[i]`."""

    labels: tuple[int, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]


def collapse(path: Indices, blank: int) -> Decoding:
    """The paper's map B: merge repeats, then drop blanks."""
    padded = np.concatenate([[-1], path, [-1]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    emitted = path[edges[:-1]] != blank
    starts, ends = edges[:-1][emitted], edges[1:][emitted]
    return Decoding(tuple(path[starts].tolist()), tuple(starts.tolist()), tuple(ends.tolist()))


def best_path(log_probs: ArrayLike, blank: int = 0) -> Decoding:
    """The labelling of the most probable path, which need not be the most probable labelling."""
    return collapse(checked_log_probs(log_probs, blank).argmax(axis=1), blank)
