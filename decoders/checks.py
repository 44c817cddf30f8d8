"""What every decoder asks of its arguments."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals = NDArray[np.float64]
Indices = NDArray[np.intp]

_TOLERANCE = 0.02  # on a row's total probability: room for half precision


def checked_log_probs(log_probs: ArrayLike, blank: int) -> Reals:
    array = np.asarray(log_probs, np.float64)
    if array.ndim != 2:
        raise ValueError(f"log_probs must have the shape (frames, classes), not {array.shape}.")
    if not 0 <= blank < array.shape[1]:
        raise ValueError(f"blank must be a class from 0 to {array.shape[1] - 1}, not {blank}.")
    totals = np.exp(np.minimum(array, 1)) @ np.ones(array.shape[1])
    valid = abs(totals - 1) <= _TOLERANCE  # false for NaN too
    if not valid.all():
        raise ValueError(
            f"Row {valid.argmin()} of log_probs does not hold natural-log probabilities: "
            "apply log_softmax to logits or log to probabilities, and check for NaN."
        )
    return array


def checked_labels(labels: ArrayLike, classes: int, blank: int) -> Indices:
    array = np.asarray(labels)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError("labels must be a sequence of class indices.")
    if ((array < 0) | (array >= classes) | (array == blank)).any():
        raise ValueError(f"labels must be classes from 0 to {classes - 1}, other than the blank ({blank}).")
    return array.astype(np.intp)
