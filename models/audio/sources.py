"""Two libraries that decode: libsndfile, which is quicker, and FFmpeg for what libsndfile cannot read or misreads."""

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, Protocol

import numpy as np
import soundfile

from models.errors import UnsupportedAudio
from models.features import Floats

if TYPE_CHECKING:
    import av

_PIECE_VALUES = 2**18  # decoded at once, over all channels
_UNKNOWN_SIZE = range(0x7FF00000, 2**32)  # what programs put in a header when they write to a pipe
# Containers that hold their own sound. A playlist would make FFmpeg open the files and URLs that it names.
_CONTAINERS = "wav,w64,aiff,caf,au,flac,mp3,ogg,aac,ac3,eac3,amr,asf,avi,flv,matroska,mov,mpeg,mpegts,nistsphere,wv,ape"
_LENGTH_IN_HEADER = ("aiff", "caf", "flac", "mov", "matroska", "asf")  # elsewhere FFmpeg guesses it from the bit rate
_LENGTH_TOLERANCE = 0.3  # seconds: codecs pad, and containers round

NOT_AUDIO = "The file is not audio, or is too damaged to read: use WAV, FLAC, MP3, Ogg, M4A or WebM."


class Source(Protocol):
    rate: int
    channels: int
    seconds: float | None  # as the header states it
    truncated: bool  # known once `pieces` has ended

    def pieces(self) -> Iterator[Floats]:
        """(frames, channels) arrays."""


def open_source(file: BinaryIO) -> Source:
    """Judges by content alone."""
    if not file.seekable():
        return _FFmpeg(file, live=True)
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    # libsndfile stops at its guess of an MP3's length, reads only the first of chained Ogg streams, and misreads a
    # WAV or a FLAC whose header has no length.
    if head in (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"NIST", b".snd"):
        try:
            sound = soundfile.SoundFile(_Nameless(file))
            if 0 < sound.frames < 2**62:
                return _Sndfile(sound)
        except soundfile.LibsndfileError:
            pass
        file.seek(0)
    return _FFmpeg(file, live=False)


class _Nameless:
    """Hides a file's name, from which both libraries would guess its format."""

    def __init__(self, file: BinaryIO, live: bool = False) -> None:
        self.read = file.read1 if live else file.read  # type: ignore[attr-defined]
        self._file = file
        if not live:
            self.seek, self.tell = self._seek, file.tell

    def _seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header can name any place
            return -1


class _Sndfile:
    def __init__(self, sound: soundfile.SoundFile) -> None:
        self._sound = sound
        self.rate, self.channels = sound.samplerate, sound.channels
        self.seconds: float | None = sound.frames / sound.samplerate
        # libsndfile shortens a stated length to the file's, and says so only in its log.
        log = sound.extra_info
        stated = re.search(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", log)
        short = stated is not None and int(stated[1]) > int(stated[2]) and int(stated[1]) not in _UNKNOWN_SIZE
        self.truncated = short or "seems to be truncated" in log

    def pieces(self) -> Iterator[Floats]:
        with self._sound as sound:
            left = sound.frames
            while left:
                piece = np.full((min(left, _PIECE_VALUES // self.channels), self.channels), np.nan, np.float32)
                try:
                    count = len(sound.read(out=piece))
                except soundfile.LibsndfileError:  # what came before the damage is in `piece`, but no count of it
                    count, self.truncated = int((~np.isnan(piece[:, -1])).sum()), True
                    left = count
                yield piece[:count]
                self.truncated |= count < len(piece)
                left = left - count if count == len(piece) else 0


class _FFmpeg:
    def __init__(self, file: BinaryIO, live: bool) -> None:
        import av  # a tenth of a second, which WAV and FLAC need not pay

        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
        if live:
            options |= {"probesize": "32", "analyzeduration": "1", "max_probe_packets": "1"}
        self._live, self.truncated = live, False
        try:
            self._container = av.open(_Nameless(file, live), "r", options=options)
        except av.FFmpegError:
            raise UnsupportedAudio(NOT_AUDIO) from None
        if not self._container.streams.audio:
            raise UnsupportedAudio("The file has no sound track: use one that has.")
        self._stream = self._container.streams.audio[0]
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None:
            raise UnsupportedAudio("The file holds no samples that can be read: record or save it again.")
        self._first: av.AudioFrame = first
        self.rate, self.channels = first.sample_rate, first.layout.nb_channels
        self.seconds = (
            self._stated_seconds() if self._container.format.name.split(",")[0] in _LENGTH_IN_HEADER else None
        )

    def pieces(self) -> Iterator[Floats]:
        import av

        count, size = 0, None if self._live else _PIECE_VALUES // self.channels
        frames = itertools.chain([self._first], self._frames)
        with self._container:
            # Recordings joined end to end may change format midway.
            for _, alike in itertools.groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
                resampler = av.AudioResampler("flt", self._first.layout, self.rate, size)
                try:
                    for frame in itertools.chain(alike, [None]):
                        for piece in resampler.resample(frame):
                            count += piece.samples
                            yield np.asarray(piece.to_ndarray(), np.float32).reshape(-1, self.channels)
                except av.FFmpegError:
                    self.truncated = True
        if self.seconds:
            self.truncated |= count / self.rate < self.seconds - _LENGTH_TOLERANCE

    def _stated_seconds(self) -> float | None:
        stream, container = self._stream, self._container
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / 1e6 if container.duration and len(container.streams) == 1 else None

    def _decode(self) -> Iterator["av.AudioFrame"]:
        import av

        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:  # a damaged packet: the next may be sound
                    self.truncated = True
                    continue
                yield from frames
        except (av.FFmpegError, IndexError):  # PyAV's IndexError is a stream that appears midway
            self.truncated = True
