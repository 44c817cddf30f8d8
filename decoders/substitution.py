"""How probable a labelling would be with one label replaced or dropped (Cao et al., Interspeech 2024)."""

import numpy as np

from decoders.checks import Indices, Reals

REACH = 7  # frames on each side of a label's middle

_FLOOR = -40.0  # so that a window's product of probabilities cannot underflow


def substitutions(log_probs: Reals, labels: Indices, starts: Indices, ends: Indices, blank: int = 0) -> Reals:
    """(labels, classes): ln p(previous label, class, next label | the frames that those three are aligned to).

    The blank's column drops the label. A neighbour further than `REACH` is left out, and the window stops there.
    """
    middles = (starts + ends) // 2
    lowest, highest = np.maximum(middles - REACH, 0), np.minimum(middles + REACH + 1, len(log_probs))
    has_previous, has_next = np.roll(ends, 1) > lowest, np.roll(starts, -1) < highest
    has_previous[0] = has_next[-1] = False
    previous, following = np.where(has_previous, np.roll(labels, 1), -1), np.where(has_next, np.roll(labels, -1), -2)
    first = np.where(has_previous, np.maximum(np.roll(starts, 1), lowest), lowest)
    end = np.where(has_next, np.minimum(np.roll(ends, -1), highest), highest)

    frames = first + np.arange((end - first).max())[:, None]  # (window, labels)
    probs = np.exp(np.maximum(log_probs.take(frames, axis=0, mode="clip"), _FLOOR), dtype=np.float64)
    probs[frames >= end] = np.arange(probs.shape[2]) == blank
    after_label, after_blank = _spell(probs, previous, blank)
    before_label, before_blank = (part[::-1] for part in _spell(probs[::-1], following, blank))

    every = np.arange(len(labels))
    totals = _between((after_label + after_blank)[:, :, None], probs, (before_label + before_blank)[:, :, None])
    for neighbour in (previous, following):  # a label that repeats its neighbour needs a blank between them
        label = np.where(neighbour < 0, blank, neighbour)
        entering, leaving = (
            after_blank + after_label * (label != previous),
            before_blank + before_label * (label != following),
        )
        totals[every, label] = _between(entering, probs[:, every, label], leaving)
    totals[:, blank] = (after_label * (before_blank + before_label * (previous != following))).sum(axis=0)
    with np.errstate(divide="ignore"):
        return np.log(totals)


def _spell(probs: Reals, label: Indices, blank: int) -> tuple[Reals, Reals]:
    """(window + 1, labels): p(the first t frames spell `label` alone), ending in it or in a blank.

    A negative label stands for none, and ends before the window.
    """
    blanks, present = probs[:, :, blank], label >= 0
    emitted = probs[:, np.arange(len(label)), label] * present
    in_label, in_blank = np.zeros((2, len(probs) + 1, len(label)))
    in_label[0], waiting = ~present, present * 1.0
    for frame in range(len(probs)):
        in_label[frame + 1] = (in_label[frame] + waiting) * emitted[frame]
        in_blank[frame + 1] = (in_label[frame] + in_blank[frame]) * blanks[frame]
        waiting *= blanks[frame]
    return in_label, in_blank


def _between(entering: Reals, probs: Reals, leaving: Reals) -> Reals:
    """The sum over every run of frames that a class could fill."""
    inside, total = np.zeros((2, *probs.shape[1:]))
    for frame in range(len(probs)):
        inside += entering[frame]
        inside *= probs[frame]
        total += inside * leaving[frame + 1]
    return np.asarray(total)
