"""MFCC frames: the one implementation, for training and for serving.

The result equals `python_speech_features.mfcc` with a Hann window and no lifter. It is computed in float32 over
strided frames, and block by block, so that a stream and a file give the same frames.
"""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from python_speech_features import get_filterbanks

Floats = NDArray[np.float32]


class FeatureSettings(BaseModel):
    """How a model hears. Lengths are in samples."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sample_rate: PositiveInt = 16000
    window: PositiveInt = 400  # 25 ms
    hop: PositiveInt = 160  # 10 ms
    fft_size: PositiveInt = 512
    filters: PositiveInt = 40  # every cepstral coefficient is kept, so a network can undo the DCT
    preemphasis: float = 1.0  # a plain difference, which removes any DC offset
    floor: PositiveFloat = 1e-11  # near 16-bit rounding noise, so that digital silence is no outlier
    # Whether the frame's log energy replaces the first coefficient. Format version 1 has no such key.
    energy: bool = Field(default=False, exclude_if=lambda energy: not energy)

    @property
    def bands(self) -> int:
        """The mel filters, and after them the whole spectrum if `energy` is set."""
        return self.filters + self.energy

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.sample_rate

    def boundary_seconds(self, frames: NDArray[np.intp]) -> NDArray[np.float64]:
        """The times halfway between the centres of these frames and of the ones before them."""
        return (frames * self.hop + (self.window - self.hop) / 2) / self.sample_rate


@cache
def dct_matrix(filters: int) -> Floats:
    """`log_mel @ dct_matrix` is the cepstrum; the transpose undoes it."""
    return np.asarray(scipy.fft.dct(np.eye(filters), norm="ortho"), np.float32)


@cache
def _window_and_filterbank(settings: FeatureSettings) -> tuple[Floats, Floats]:
    filterbank = get_filterbanks(settings.filters, settings.fft_size, settings.sample_rate)
    filterbank = np.vstack([filterbank, np.ones(filterbank.shape[1])])[: settings.bands].T / settings.fft_size
    return np.hanning(settings.window).astype(np.float32), np.ascontiguousarray(filterbank, np.float32)


class MelStream:
    """Turns blocks of samples into mel filterbank energies, (frames, bands)."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self._last_sample: Floats | None = None
        self._pending: Floats = np.empty(0, np.float32)  # pre-emphasised, from the next frame's start
        self._framed = False

    def push(self, samples: Floats, last: bool = False) -> Floats:
        """The frames that `samples` complete; with `last`, also the zero-padded frame that covers the rest."""
        window, hop = self._settings.window, self._settings.hop
        signal = np.concatenate([self._pending, self._emphasise(samples)])
        count = max(0, (len(signal) - window) // hop + 1)
        covered = window - hop if count or self._framed else 0
        if last and len(signal) - count * hop > covered:
            signal = np.concatenate([signal, np.zeros(count * hop + window - len(signal), np.float32)])
            count += 1
        self._pending = signal[count * hop :]
        self._framed |= count > 0
        return self._energies(as_strided(signal, (count, window), (hop * signal.itemsize, signal.itemsize)))

    def _emphasise(self, samples: Floats) -> Floats:
        if not len(samples):
            return samples
        # The first sample stands in for the one before it, or a DC offset would open with a click.
        before = np.concatenate([samples[:1] if self._last_sample is None else self._last_sample, samples[:-1]])
        self._last_sample = samples[-1:].copy()
        emphasised: Floats = samples - before * np.float32(self._settings.preemphasis)
        return emphasised

    def _energies(self, frames: Floats) -> Floats:
        window, filterbank = _window_and_filterbank(self._settings)
        padded = np.zeros((len(frames), self._settings.fft_size), np.float32)
        np.multiply(frames, window, out=padded[:, : len(window)])
        power: Floats = np.abs(scipy.fft.rfft(padded))
        power *= power
        return power @ filterbank


def cepstra(energies: Floats, settings: FeatureSettings) -> Floats:
    """Mel energies to MFCC, over the last axis. The trainer augments between `MelStream` and this step."""
    logs = np.log(np.maximum(energies, np.float32(settings.floor)))
    mfcc: Floats = logs[..., : settings.filters] @ dct_matrix(settings.filters)
    if settings.energy:
        mfcc[..., 0] = logs[..., -1]
    return mfcc
