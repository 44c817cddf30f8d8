"""The paper's inputs (section 5.1): the log energy, the first MFCC, and the deltas of both."""

import numpy as np
from scipy.ndimage import correlate1d

from models.features import Floats, cepstra
from models.folder import Description, PaperShape
from models.training.store import Clip

DELTA_REACH = 2  # frames on each side
DELTA = np.arange(-DELTA_REACH, DELTA_REACH + 1, dtype=np.float32) / 10  # weights that give a least-squares slope


def deltas(frames: Floats) -> Floats:
    """Of (frames, coefficients), with the edge frames repeated, as the service repeats them."""
    return np.asarray(correlate1d(frames, DELTA, axis=0, mode="nearest"))


def paper_inputs(mfcc: Floats, coefficients: int) -> Floats:
    """(frames, 2 * coefficients), not yet normalised."""
    kept = mfcc[:, :coefficients]
    return np.hstack([kept, deltas(kept)])


def clip_inputs(clip: Clip, model: Description) -> Floats:
    assert isinstance(model.shape, PaperShape)
    return paper_inputs(cepstra(clip.energies(), model.features), model.shape.coefficients)
