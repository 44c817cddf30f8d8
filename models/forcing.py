"""Forces a text onto the network's steps, and weighs each phoneme against its alternatives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

import decoders
from decoders import Decoding
from decoders.alignment import Costs, Variants, align_words
from decoders.checks import Indices, Reals
from decoders.paths import collapse
from decoders.substitution import substitutions
from models import pronunciation
from models.errors import InvalidText
from models.pieces import MOST_CELLS, pieces

_AT_ONCE = 1000  # phonemes scored or placed together, which bounds memory
_LONGEST_WORD = 200  # phonemes: a longer string of them is aligned as runs of a few
_RUN = 4


@dataclass(frozen=True)
class Forced:
    """A text's phonemes on the network's steps. All arrays but `lengths` are (phonemes,)."""

    lengths: Indices  # phonemes in each word
    labels: Indices
    starts: Indices  # -1 for a phoneme that found no room
    ends: Indices
    heard: Indices  # 0 where nothing was said
    margins: Reals
    unexpected: Decoding  # the sounds of best path that no phoneme accounts for
    log_probability: float


def force(log_probs: np.ndarray, words: Sequence[Variants], check_in: Callable[[], None] = lambda: None) -> Forced:
    if (fewest := sum(min(map(len, word)) for word in words)) > len(log_probs):
        raise InvalidText(
            f"The text has {fewest} phonemes, and the audio has room for {len(log_probs)}: shorten the text."
        )
    parts = [_parts(word) for word in words]
    units = [unit for word in parts for unit in word]
    path = log_probs.argmax(axis=1)
    greedy = collapse(path, 0)
    said: list[Decoding] = []
    spelt: list[tuple[list[int], int]] = []
    for chosen, steps in pieces(units, greedy, len(log_probs)):
        check_in()
        piece = _force_piece(log_probs[steps].astype(np.float64), units[chosen], steps.start) if units[chosen] else []
        said += piece
        spelt.append(([label for unit in piece for label in unit.labels], steps.stop))

    labels, starts, ends = (
        np.concatenate([getattr(unit, part) for unit in said]) for part in ("labels", "starts", "ends")
    )
    bounds = np.cumsum([0, *(len(unit.labels) for unit in said)])[np.cumsum([0, *map(len, parts)])]
    heard, margins = np.zeros(len(labels), np.intp), np.full(len(labels), -pronunciation.LIMIT)
    for around, own, steps in batches(starts, ends, len(log_probs)):
        spikes = starts[around] - steps.start, ends[around] - steps.start
        alternatives = substitutions(log_probs[steps], labels[around], *spikes)[own]
        heard[around[own]] = alternatives.argmax(axis=1)
        margins[around[own]] = pronunciation.margins(alternatives, labels[around[own]])
    # An extra sound beside a phoneme can beat it as the one occupant of its window, though both were plainly said.
    heard = np.where((heard > 0) & (path[starts] == labels), labels, heard)
    unexpected = _unexpected(greedy, starts, ends, heard, len(log_probs))
    return Forced(
        np.diff(bounds), labels, starts, ends, heard, margins, unexpected, _log_probability(log_probs, spelt, check_in)
    )


def _log_probability(log_probs: np.ndarray, spelt: list[tuple[list[int], int]], check_in: Callable[[], None]) -> float:
    """Summed over the pieces, given as their labels and end steps. One that its labels do not fit joins the next."""
    total, labels, first = 0.0, list[int](), 0
    for own, end in spelt:
        check_in()
        labels += own
        if len(labels) * (end - first) > 2 * MOST_CELLS:
            return -math.inf
        if len(labels) + np.count_nonzero(np.diff(labels) == 0) <= end - first:
            total += decoders.log_likelihood(log_probs[first:end], labels)
            labels, first = [], end
    return -math.inf if labels else total


def _parts(word: Variants) -> list[Variants]:
    labels = word[0]
    return [word] if len(labels) <= _LONGEST_WORD else [[labels[at : at + _RUN]] for at in range(0, len(labels), _RUN)]


def _force_piece(log_probs: Reals, words: Sequence[Variants], offset: int) -> list[Decoding]:
    """Words that were not said are left out at first, then given the steps between their neighbours, if enough."""
    found = align_words(log_probs, words, Costs())
    said: list[Decoding] = []
    for missing, run in groupby(range(len(words)), lambda number: found[number] is None):
        numbers = list(run)
        aligned, first = found[numbers[0] : numbers[-1] + 1], 0
        if missing:
            before, after = [None, *found][numbers[0]], [*found, None][numbers[-1] + 1]
            first, end = before.ends[-1] if before else 0, after.starts[0] if after else len(log_probs)
            if sum(min(map(len, words[number])) for number in numbers) <= end - first:
                aligned = align_words(log_probs[first:end], [words[number] for number in numbers], Costs(skip=math.inf))
        for number, word in zip(numbers, aligned, strict=True):
            if word:
                shift = offset + first
                said.append(
                    Decoding(word.labels, tuple(s + shift for s in word.starts), tuple(e + shift for e in word.ends))
                )
            else:
                nowhere = (-1,) * len(words[number][0])
                said.append(Decoding(tuple(words[number][0]), nowhere, nowhere))
    return said


def batches(starts: Indices, ends: Indices, steps: int) -> list[tuple[Indices, slice, slice]]:
    """Runs of the placed phonemes with a neighbour on each side, which of them are the run's own, and their steps."""
    placed, runs = np.flatnonzero(starts >= 0), []
    for first in range(0, len(placed), _AT_ONCE):
        around, end = placed[max(0, first - 1) : first + _AT_ONCE + 1], first + _AT_ONCE
        reach = slice(starts[around[0]] if first else 0, ends[around[-1]] if end < len(placed) else steps)
        runs.append((around, slice(min(1, first), min(1, first) + _AT_ONCE), reach))
    return runs


def _unexpected(greedy: Decoding, starts: Indices, ends: Indices, heard: Indices, steps: int) -> Decoding:
    labels, firsts, lasts = (np.array(part, np.intp) for part in (greedy.labels, greedy.starts, greedy.ends))
    placed = starts >= 0
    starts, ends, heard = (np.concatenate([[-9], part[placed], [steps + 9]]) for part in (starts, ends, heard))
    after = np.searchsorted(ends, firsts, side="right")
    near_after, near_before = starts[after] - lasts < 3, firsts - ends[after - 1] < 3
    extra = ~(
        (starts[after] < lasts) | (near_after & (heard[after] == labels)) | (near_before & (heard[after - 1] == labels))
    )
    return Decoding(*(tuple(part[extra].tolist()) for part in (labels, firsts, lasts)))
