"""How well each expected phoneme was said, from how probable its alternatives are."""

import numpy as np

from decoders.checks import Indices, Reals

LIMIT = 25.0  # nats: margins beyond this say no more
_BENDS = np.array([-16, -10, -6, -3, 0, 3, 6, 10])  # the score's log odds are linear in the margin between these
_NEAR_STEPS = 5
_NEARBY = 15  # phonemes on each side that show how this speaker is doing


def margins(alternatives: Reals, labels: Indices) -> Reals:
    """The log odds of each expected phoneme against all that could stand in its place, nothing included."""
    every, others = np.arange(len(labels)), np.exp(alternatives - alternatives.max(axis=1, keepdims=True))
    own = others[every, labels].copy()
    others[every, labels] = 0
    tiny = np.exp(-LIMIT)
    return np.asarray(np.log((own + tiny) / (others.sum(axis=1) + tiny)))


def evidence(margin: Reals, labels: Indices, classes: int) -> Reals:
    """(phonemes, features), for a logistic regression. The margin comes first."""
    near = np.tanh(margin / 8)
    totals, place = np.concatenate([[0], near.cumsum()]), np.arange(len(margin))
    first, end = np.maximum(place - _NEARBY, 0), np.minimum(place + _NEARBY + 1, len(margin))
    speaker = (totals[end] - totals[first] - near) / np.maximum(1, end - first - 1)
    neighbours = np.concatenate([speaker[:1], near[:-1]]), np.concatenate([near[1:], speaker[-1:]])
    context = np.column_stack([speaker, *neighbours])
    bent = np.maximum(margin[:, None] - _BENDS, 0) / 4
    return np.column_stack(
        [margin, bent, context, context * near[:, None], np.ones(len(margin)), np.eye(classes)[labels]]
    )


def scores(margin: Reals, labels: Indices, classes: int, weights: tuple[float, ...]) -> Reals:
    log_odds = evidence(margin, labels, classes) @ weights if weights else margin
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def speech_near(log_probs: np.ndarray, steps: Indices) -> Reals:
    """From 0 to 1: whether anything at all was said around these steps. Silence opposes a phoneme only mildly."""
    spoken = np.concatenate([[0], (1 - np.exp(log_probs[:, 0])).cumsum(dtype=np.float64)])
    around = spoken.take(steps + _NEAR_STEPS + 1, mode="clip") - spoken.take(steps - _NEAR_STEPS, mode="clip")
    return np.asarray(np.clip(2 * around, 0, 1))
