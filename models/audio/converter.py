"""Any rate, channel count and scale to mono at one rate."""

import numpy as np
import soxr

from models.errors import InvalidOption, UnsupportedAudio
from models.features import Floats

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000
MOST_CHANNELS = 64
NOT_FINITE = "The audio holds NaN or infinite samples: check how it was made and encoded."

_INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31)
_HEADROOM = 16  # float audio may pass full scale, but not by this much
_LOUD_SHARE = 0.005  # of samples past the headroom
_SILENT_CHANNEL = 0.01  # of the loudest channel's power
_OPPOSED = -0.5  # correlation with the loudest channel


class Converter:
    """What it decides from the samples it decides from those so far, so a stream needs no look-ahead."""

    def __init__(self, rate: int, channels: int, target_rate: int, channel: int | None = None) -> None:
        if not (LOWEST_RATE <= rate <= HIGHEST_RATE and channels <= MOST_CHANNELS):
            raise UnsupportedAudio(
                f"The audio has {channels} channels at {rate} Hz: "
                f"convert it to at most {MOST_CHANNELS} channels at {LOWEST_RATE} to {HIGHEST_RATE} Hz."
            )
        if channel and channel > channels:
            raise InvalidOption(f"There is no channel {channel}: the audio has {channels}.")
        self._channel = channel or (1 if channels == 1 else None)
        self._covariance = np.zeros((channels, channels))
        self._scale = 1.0
        self._resampler = soxr.ResampleStream(rate, target_rate, 1) if rate != target_rate else None

    def convert(self, frames: Floats, last: bool = False) -> Floats:
        """(frames, channels) to (samples,)."""
        frames = self._rescale(frames)
        mono = frames[:, self._channel - 1] if self._channel else self._mix(frames)
        return self._resampler.resample_chunk(np.ascontiguousarray(mono), last) if self._resampler else mono

    def _rescale(self, frames: Floats) -> Floats:
        """Some programs write floats at the scale of integers."""
        peak = float(np.maximum(frames.max(initial=0), -frames.min(initial=0)))
        if not np.isfinite(peak):
            raise UnsupportedAudio(NOT_FINITE)
        # A stray sample or a click is no sign of the scale.
        if peak > _HEADROOM * self._scale and (np.abs(frames) > _HEADROOM * self._scale).mean() > _LOUD_SHARE:
            self._scale = next((scale for scale in _INTEGER_SCALES if peak <= _HEADROOM * scale), peak)
        return frames if self._scale == 1 and peak <= _HEADROOM else (frames / self._scale).clip(-_HEADROOM, _HEADROOM)

    def _mix(self, frames: Floats) -> Floats:
        """The mean, but silent channels do not dilute it and channels in opposite phase do not cancel."""
        changes = (frames[1:] - frames[:-1])[::7]  # free of DC offsets; a sample of them is enough
        self._covariance += changes.T @ changes
        power = self._covariance.diagonal()
        loudest = power.argmax()
        opposed = self._covariance[loudest] < _OPPOSED * np.sqrt(power * power[loudest])
        heard = np.count_nonzero(power >= _SILENT_CHANNEL * power[loudest])
        return frames @ (np.where(opposed, -1, 1) / heard).astype(np.float32)
