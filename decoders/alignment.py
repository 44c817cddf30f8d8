"""Viterbi alignment of words that have several pronunciations, to speech that may skip or add some."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decoders.checks import Reals
from decoders.paths import Decoding

Variants = Sequence[Sequence[int]]  # the ways to say one word


@dataclass(frozen=True)
class Costs:
    """In nats, against the most probable class of a frame."""

    worst: float = 12  # the most that one frame can cost, so that a wrong sound does not derail its neighbours
    filler: float = 2.5  # a frame of speech between words that the text lacks
    skip: float = 7  # each label of a word that is left out; inf forbids it


def align_words(log_probs: Reals, words: Sequence[Variants], costs: Costs, blank: int = 0) -> list[Decoding | None]:
    """Each word as it was said and where, or None if it is left out. Equal labels need no blank between them.

    The recursion runs label by label over all frames at once. Rows of (frames + 1,) hold the best score with which
    the first t frames account for the text so far.
    """
    scores = np.maximum(log_probs - log_probs.max(axis=1, keepdims=True), -costs.worst)
    gap = scores.shape[1]  # one more class: whatever lies between words
    stays = np.zeros((gap + 1, len(scores) + 1))  # the score of one class throughout the first t frames
    np.cumsum(np.column_stack([scores, np.maximum(scores[:, blank], -costs.filler)]).T, axis=1, out=stays[:, 1:])

    done, trail = stays[gap], []
    for variants in words:
        choices, steps = [], []
        for labels in variants:
            row, visited = done, []
            for place, label in enumerate(labels, start=1):
                rest = stays[blank if place < len(labels) else gap]
                entering = row - stays[label]
                leaving = np.empty_like(row)
                leaving[0] = -np.inf
                np.maximum.accumulate(entering[:-1], out=leaving[1:])
                leaving += stays[label] - rest
                row = np.maximum.accumulate(leaving) + rest
                visited.append((entering, leaving))
            choices.append(row)
            steps.append(visited)
        table = np.array([*choices, done - costs.skip * min(map(len, variants))])
        done = table.max(axis=0)
        trail.append((table, steps))
    if done[-1] == -np.inf:
        raise ValueError("The words have more labels than there are frames.")

    aligned: list[Decoding | None] = []
    frame = len(scores)
    for variants, (table, steps) in zip(reversed(words), reversed(trail), strict=True):
        choice = int(table[:, frame].argmax())
        if choice == len(variants):
            aligned.append(None)
            continue
        starts, ends = [], []
        for entering, leaving in reversed(steps[choice]):
            ends.append(int(leaving[: frame + 1].argmax()))
            frame = int(entering[: ends[-1]].argmax())
            starts.append(frame)
        aligned.append(Decoding(tuple(variants[choice]), tuple(starts[::-1]), tuple(ends[::-1])))
    return aligned[::-1]
