"""Cuts a long recording and its text where the two plainly agree, so that aligning them takes linear time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from decoders import Decoding
from decoders.alignment import Variants

_AGREEMENT = 4  # phonemes heard as written on each side of a cut
_FEWEST_STEPS = 200
_MOST_CELLS = 1_000_000  # labels times steps, in one piece

Piece = tuple[slice, slice]  # words, steps


def pieces(words: Sequence[Variants], heard: Decoding, steps: int) -> Iterator[Piece]:
    firsts = np.cumsum([0, *(len(word[0]) for word in words)])
    cuts = [(0, 0)]
    if steps >= 2 * _FEWEST_STEPS:
        expected = [label for word in words for label in word[0]]
        for run in Levenshtein.opcodes(expected, heard.labels, score_hint=len(expected) // 4):
            if run.tag != "equal" or run.src_end - run.src_start < 2 * _AGREEMENT:
                continue
            for word in range(*firsts.searchsorted([run.src_start + _AGREEMENT, run.src_end - _AGREEMENT + 1])):
                after = firsts[word] - run.src_start + run.dest_start
                step = (heard.ends[after - 1] + heard.starts[after]) // 2
                if step >= cuts[-1][1] + _FEWEST_STEPS:
                    cuts.append((word, step))
    sizes = np.cumsum([0, *(sum(map(len, word)) for word in words)])
    for first, end in pairwise([*cuts, (len(words), steps)]):
        yield from _bounded(sizes, first, end)


def _bounded(sizes: np.ndarray, first: tuple[int, int], end: tuple[int, int]) -> Iterator[Piece]:
    """Where nothing agrees for long, halves the words and the steps alike."""
    if end[0] - first[0] < 2 or (sizes[end[0]] - sizes[first[0]]) * (end[1] - first[1]) <= _MOST_CELLS:
        yield slice(first[0], end[0]), slice(first[1], end[1])
    else:
        middle = (first[0] + end[0]) // 2, (first[1] + end[1]) // 2
        yield from _bounded(sizes, first, middle)
        yield from _bounded(sizes, middle, end)
