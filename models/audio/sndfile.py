"""Uncompressed audio and FLAC, through libsndfile, which opens them quicker than FFmpeg does."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import soundfile

from models.audio.source import NOT_AUDIO, PIECE_VALUES, Nameless
from models.errors import UnsupportedAudio
from models.features import Floats

# Not MP3, where libsndfile stops at its guess of the length, or Ogg, where it reads only the first of chained streams.
_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b".snd")
_UNKNOWN_SIZE = range(0x7F000000, 2**32)  # what programs put in a header when they write to a pipe
_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8, "ULAW": 1, "ALAW": 1}
_LONGEST_HEADER = 2**24


def open_sndfile(file: BinaryIO) -> "Sndfile | None":
    """None for what libsndfile cannot read or would misread, such as a WAV or a FLAC whose header has no length."""
    signature = file.read(4)
    file.seek(0)
    with suppress(soundfile.LibsndfileError):
        sound = soundfile.SoundFile(Nameless(file)) if signature in _SIGNATURES else None
        if sound is not None and 0 < sound.frames < 2**62 and not sound.subtype.startswith("MPEG"):
            return Sndfile(sound)
    file.seek(0)
    return None


class Sndfile:
    def __init__(self, sound: soundfile.SoundFile) -> None:
        self._sound = sound
        self.rate, self.channels = sound.samplerate, sound.channels
        self.seconds: float | None = sound.frames / sound.samplerate
        # libsndfile shortens a stated length to the file's, and says so only in its log.
        log = sound.extra_info
        stated = re.search(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", log)
        short = stated is not None and int(stated[1]) > int(stated[2]) and int(stated[1]) not in _UNKNOWN_SIZE
        self.truncated = short or bool(
            re.search(r"seems to be truncated|Calculated frame count \d+ does not match .* of [1-9]", log)
        )

    def pieces(self) -> Iterator[Floats]:
        with self._sound as sound:
            left = sound.frames
            while left:
                piece = np.full((min(left, PIECE_VALUES // self.channels), self.channels), np.nan, np.float32)
                try:
                    count = len(sound.read(out=piece))
                except soundfile.LibsndfileError:  # what came before the damage is in `piece`, but no count of it
                    count, self.truncated = int((~np.isnan(piece[:, -1])).sum()), True
                    left = count
                yield piece[:count]
                self.truncated |= count < len(piece)
                left = left - count if count == len(piece) else 0


class PipedWav:
    """A WAV on a pipe, read as it arrives: FFmpeg would wait for 64 kB of it first, which is seconds of speech."""

    seconds: float | None = None
    truncated = False

    def __init__(self, pipe: BinaryIO) -> None:
        header = pipe.read(12)
        while len(chunk := pipe.read(8)) == 8 and chunk[:4] != b"data" and len(header) < _LONGEST_HEADER:
            size = min(int.from_bytes(chunk[4:], "little"), _LONGEST_HEADER)
            header += chunk + pipe.read(size + size % 2)
        try:
            stated = soundfile.info(io.BytesIO(header + chunk))
        except soundfile.LibsndfileError:
            raise UnsupportedAudio(NOT_AUDIO) from None
        if stated.subtype not in _SAMPLE_BYTES:
            raise UnsupportedAudio("A compressed WAV cannot be read from a pipe: give the file's name.")
        self.rate, self.channels, self._subtype = stated.samplerate, stated.channels, stated.subtype
        size = int.from_bytes(chunk[4:], "little")
        self._read, self._size = Nameless(pipe).read, size if size and size not in _UNKNOWN_SIZE else None

    def pieces(self) -> Iterator[Floats]:
        layout = {"samplerate": self.rate, "channels": self.channels, "subtype": self._subtype, "endian": "LITTLE"}
        frame_bytes, pending, left = _SAMPLE_BYTES[self._subtype] * self.channels, b"", self._size or 2**63
        while left and (data := self._read(min(left, PIECE_VALUES))):
            left, pending = left - len(data), pending + data
            if whole := len(pending) - len(pending) % frame_bytes:
                yield soundfile.read(
                    io.BytesIO(pending[:whole]), dtype="float32", always_2d=True, format="RAW", **layout
                )[0]
                pending = pending[whole:]
        self.truncated = bool(self._size and left)
