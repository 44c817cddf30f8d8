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
_LENGTH_TOLERANCE = 0.5  # seconds: codecs pad, and containers round
_SHORTEST_GAP, _LONGEST_GAP = 0.1, 600  # seconds between timestamps: less is jitter, and more is damage
_LONGEST_OGG_PAGE = 65307


class FFmpeg:
    def __init__(self, file: BinaryIO) -> None:
        live = not file.seekable()
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none", "ignore_length": "1"}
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
        if self._stream.codec_context is None:
            raise UnsupportedAudio(NOT_AUDIO)
        self.seconds = self._stated_seconds()
        self._packets_end = 0.0
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None:
            empty = self._container.format.name == "wav" and not self.truncated
            raise NoAudio("The file holds no samples: record it again.") if empty else UnsupportedAudio(NOT_AUDIO)
        self._first: av.AudioFrame = first
        self.rate, self.channels = first.sample_rate, first.layout.nb_channels

    def pieces(self) -> Iterator[Floats]:
        size, count = PIECE_VALUES // self.channels, 0
        with self._container:
            for (silence, *_), run in itertools.groupby(self._timed_frames(), lambda pair: pair[0]):
                for left in range(round(silence * self.rate) - count, 0, -size):
                    yield np.zeros((min(left, size), self.channels), np.float32)
                count = round(silence * self.rate)
                resampler = av.AudioResampler("flt", self._first.layout, self.rate, None if self._live else size)
                try:
                    for frame in itertools.chain((frame for _, frame in run), [None]):
                        for piece in resampler.resample(frame):
                            yield np.asarray(piece.to_ndarray(), np.float32).reshape(-1, self.channels)
                except av.FFmpegError:
                    self.truncated = True
        self.truncated |= self._packets_end < (self.seconds or 0) - _LENGTH_TOLERANCE

    def _timed_frames(self) -> Iterator[tuple[tuple[float, int, str, str], av.AudioFrame]]:
        """Each frame, after the seconds of silence so far and its format, which joined recordings may change.

        Sound that starts after its video, or stops for a while, keeps its place in time.
        """
        silence, due = 0.0, (self._container.start_time or 0) / av.time_base
        for frame in itertools.chain([self._first], self._frames):
            start = due if frame.time is None else frame.time
            silence += start - due if _SHORTEST_GAP < start - due < _LONGEST_GAP else 0
            due = start + frame.samples / frame.sample_rate
            yield (silence, frame.sample_rate, frame.layout.name, frame.format.name), frame

    def _stated_seconds(self) -> float | None:
        kind = self._container.format.name.split(",")[0]
        if kind == "caf" and self._stream.codec_context.name.startswith("pcm"):  # FFmpeg's duration is the file's own
            return self._stream.frames / rate if (rate := self._stream.codec_context.sample_rate) else None
        stated = kind in _LENGTH_IN_HEADER or (kind == "mp3" and self._stream.start_time)  # set by a Xing header alone
        return self._container.duration / av.time_base if stated and self._container.duration else None

    def _decode(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._container.demux():  # of every stream, as the stated length is the longest one's
                if packet.dts is not None and packet.time_base:
                    end = (
                        (packet.dts + (packet.duration or 0))
                        * packet.time_base.numerator
                        / packet.time_base.denominator
                    )
                    self._packets_end = max(self._packets_end, end)
                try:
                    yield from packet.decode() if packet.stream is self._stream else ()  # type: ignore[misc]
                except av.FFmpegError:  # a damaged packet: the next may be sound
                    self.truncated = True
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
