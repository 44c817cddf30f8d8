"""Cuts a long recording and its text where the two plainly agree, so that aligning them takes linear time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from decoders import Decoding
from decoders.alignment import Variants

_AGREEMENT = 4  # phonemes heard as written on each side of a cut
_FEWEST_STEPS = 200
MOST_CELLS = 8_000_000  # labels times steps, in one piece

Cut = tuple[int, int]  # the word and the step that follow it
Piece = tuple[slice, slice]  # words, steps


def pieces(words: Sequence[Variants], heard: Decoding, steps: int) -> Iterator[Piece]:
    cuts, end = [(0, 0)], (len(words), steps)
    if steps >= 2 * _FEWEST_STEPS:
        for cut, following in pairwise([*_agreements(words, heard), end]):
            # The last cut before a long disagreement is kept too, so that few words share that stretch.
            if max(cut[1] - cuts[-1][1], following[1] - cut[1]) >= _FEWEST_STEPS:
                cuts.append(cut)
    sizes = np.cumsum([0, *(sum(map(len, word)) for word in words)]).tolist()
    for first, last in pairwise([*cuts, end]):
        yield from _bounded(sizes, first, last)


def _agreements(words: Sequence[Variants], heard: Decoding) -> Iterator[Cut]:
    firsts = np.cumsum([0, *(len(word[0]) for word in words)])
    expected = [label for word in words for label in word[0]]
    for run in Levenshtein.opcodes(expected, heard.labels, score_hint=len(expected) // 4):
        if run.tag == "equal" and run.src_end - run.src_start >= 2 * _AGREEMENT:
            for word in range(*firsts.searchsorted([run.src_start + _AGREEMENT, run.src_end - _AGREEMENT + 1])):
                after = firsts[word] - run.src_start + run.dest_start
                yield word, (heard.ends[after - 1] + heard.starts[after]) // 2


def _bounded(sizes: list[int], first: Cut, end: Cut) -> Iterator[Piece]:
    """Where nothing agrees for long, halves the words and the steps alike."""
    if (sizes[end[0]] - sizes[first[0]]) * (end[1] - first[1]) <= MOST_CELLS:
        yield slice(first[0], end[0]), slice(first[1], end[1])
    else:
        middle = (first[0] + end[0] + 1) // 2, (first[1] + end[1]) // 2
        yield from _bounded(sizes, first, middle)
        yield from _bounded(sizes, middle, end)
