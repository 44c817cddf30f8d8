"""Headerless samples that arrive in pieces cut anywhere."""

import io
from functools import cache

import numpy as np
import soundfile

from models.choices import Encoding
from models.features import Floats

_SAMPLE_BYTES = {"s16le": 2, "f32le": 4, "mulaw": 1, "alaw": 1}


@cache
def _g711_table(encoding: Encoding) -> Floats:
    subtype = "ULAW" if encoding == "mulaw" else "ALAW"
    codes = io.BytesIO(bytes(range(256)))
    table, _ = soundfile.read(codes, dtype="float32", format="RAW", subtype=subtype, samplerate=8000, channels=1)
    return np.asarray(table)


class PcmBuffer:
    def __init__(self, encoding: Encoding, channels: int) -> None:
        self._encoding, self._channels = encoding, channels
        self._frame_bytes = _SAMPLE_BYTES[encoding] * channels
        self._bytes = bytearray()

    def __len__(self) -> int:
        """Whole frames waiting."""
        return len(self._bytes) // self._frame_bytes

    def append(self, data: bytes) -> bool:
        """False if it holds NaN or infinity; the buffer then ends just before that frame."""
        checked = len(self._bytes) // 4
        self._bytes += data
        if self._encoding != "f32le":
            return True
        finite = np.isfinite(np.frombuffer(self._bytes[4 * checked : len(self._bytes) // 4 * 4], "<f4"))
        if not finite.all():
            del self._bytes[(checked + int(finite.argmin())) // self._channels * self._frame_bytes :]
        return bool(finite.all())

    def take(self, frames: int) -> Floats:
        """(frames, channels), or fewer frames if fewer are waiting."""
        size = min(frames, len(self)) * self._frame_bytes
        data = self._bytes[:size]
        del self._bytes[:size]
        if self._encoding == "s16le":
            samples: Floats = np.frombuffer(data, "<i2") * np.float32(2**-15)
        elif self._encoding == "f32le":
            samples = np.frombuffer(data, "<f4")
        else:
            samples = _g711_table(self._encoding)[np.frombuffer(data, np.uint8)]
        return samples.reshape(-1, self._channels)
