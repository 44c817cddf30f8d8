"""Compressed audio and the sound of videos, through the FFmpeg that comes with PyAV."""

import itertools
import os
from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

from models.audio.source import NOT_AUDIO, PIECE_VALUES, Nameless
from models.errors import NoAudio, UnsupportedAudio
from models.features import Floats

# Containers that hold their own sound. A playlist would make FFmpeg open the files and URLs that it names.
_CONTAINERS = "wav,w64,aiff,caf,au,flac,mp3,ogg,aac,ac3,eac3,amr,asf,avi,flv,matroska,mov,mpeg,mpegts,nistsphere,wv,ape"
_LENGTH_IN_HEADER = ("aiff", "caf", "flac", "mov", "matroska", "asf", "nistsphere")  # elsewhere it is a guess
_LENGTH_TOLERANCE = 0.3  # seconds: codecs pad, and containers round
_LONGEST_OGG_PAGE = 65307


class FFmpeg:
    def __init__(self, file: BinaryIO) -> None:
        live = not file.seekable()
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
        if live:
            options |= {"probesize": "32", "analyzeduration": "1", "max_probe_packets": "1"}
        self._live, self.truncated = live, not live and _ends_inside_an_ogg_page(file)
        try:
            self._container = av.open(Nameless(file), "r", options=options)
        except av.FFmpegError:
            raise UnsupportedAudio(NOT_AUDIO) from None
        if not self._container.streams.audio:
            raise UnsupportedAudio("The file has no sound track: use one that has.")
        self._stream = self._container.streams.audio[0]
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None:
            empty = self._container.format.name == "wav" and not self.truncated
            raise NoAudio("The file holds no samples: record it again.") if empty else UnsupportedAudio(NOT_AUDIO)
        self._first: av.AudioFrame = first
        self.rate, self.channels = first.sample_rate, first.layout.nb_channels
        self.seconds = self._stated_seconds()

    def pieces(self) -> Iterator[Floats]:
        count, size = 0, None if self._live else PIECE_VALUES // self.channels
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
        kind = container.format.name.split(",")[0]
        if not (kind in _LENGTH_IN_HEADER or (kind == "mp3" and stream.start_time)):  # only a Xing header sets a start
            return None
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / 1e6 if container.duration and len(container.streams) == 1 else None

    def _decode(self) -> Iterator[av.AudioFrame]:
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


def _ends_inside_an_ogg_page(file: BinaryIO) -> bool:
    """Ogg states no length, so this is the only sign of a cut. A page is 27 bytes, a table of sizes, and its data."""
    page = b""
    if file.read(4) == b"OggS":
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE))
        page = b"".join(file.read().rpartition(b"OggS")[1:])
    file.seek(0)
    return bool(page) and (len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]))
