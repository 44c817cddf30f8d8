"""Decoders for the output of any CTC network (Graves, Fernández, Gomez and Schmidhuber, 2006), in NumPy alone.

`log_probs` is always a (frames, classes) array of natural-log probabilities.
"""

from decoders.likelihood import ForwardBackward, error_signal, forward_backward, log_likelihood
from decoders.paths import Decoding, best_path
from decoders.search import prefix_search

__all__ = [
    "Decoding",
    "ForwardBackward",
    "best_path",
    "error_signal",
    "forward_backward",
    "log_likelihood",
    "prefix_search",
]
