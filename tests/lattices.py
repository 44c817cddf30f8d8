"""Random network outputs for property tests."""

import itertools

import numpy as np
from hypothesis import strategies as st
from scipy.special import log_softmax


def spelt(path, blank=0):
    return tuple(int(label) for label, _ in itertools.groupby(path) if label != blank)


@st.composite
def lattices(draw, classes=None, frames=6):
    """Flat to peaked, and sometimes with impossible classes."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = (frames - draw(st.integers(0, frames)), classes or 4 - draw(st.integers(0, 2)))
    logits = random.normal(0, draw(st.sampled_from([1, 0.1, 3])), shape)
    if draw(st.booleans()):
        logits[(random.random(shape) < 0.2) & (logits < logits.max(axis=1, keepdims=True))] = -np.inf
    return log_softmax(logits, axis=1) if len(logits) else logits
