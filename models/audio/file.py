"""An audio file or pipe, read block by block so that memory does not grow with its length."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from models.audio.converter import Converter
from models.audio.sndfile import PipedWav, open_sndfile
from models.audio.source import NOT_AUDIO, Source
from models.errors import NoAudio, UnsupportedAudio
from models.features import Floats


class AudioFile:
    """`watch` is called with this object before each piece is used: it can show progress, or raise to stop the work."""

    def __init__(
        self, file: BinaryIO, channel: int | None = None, watch: Callable[["AudioFile"], None] | None = None
    ) -> None:
        self.live = not file.seekable()
        self._file, self._bytes = file, 0 if self.live else file.seek(0, os.SEEK_END)
        if not (file.peek(1) if self.live else self._bytes):  # type: ignore[attr-defined]
            raise NoAudio("The file is empty: give a recording.")
        self._source, self._channel, self._watch = _open_source(file), channel, watch
        self._frames_read = 0

    @property
    def seconds(self) -> float:
        """Read so far."""
        return self._frames_read / self._source.rate

    @property
    def stated_seconds(self) -> float | None:
        return self._source.seconds

    @property
    def share_read(self) -> float:
        return 0 if self.live else self._file.tell() / self._bytes

    @property
    def truncated(self) -> bool:
        return self._source.truncated

    def check_in(self) -> None:
        """Calls `watch`. Long work on this recording does so now and then."""
        if self._watch:
            self._watch(self)

    def blocks(self, sample_rate: int, size: int) -> Iterator[tuple[Floats, bool]]:
        """Mono blocks of `size` samples, whatever the format, and whether each is the last, which is shorter."""
        converter = Converter(self._source.rate, self._source.channels, sample_rate, self._channel)
        pending: Floats = np.empty(0, np.float32)
        for piece in self._source.pieces():
            self._frames_read += len(piece)
            self.check_in()
            pending = np.concatenate([pending, converter.convert(piece)])
            while len(pending) >= size:
                yield pending[:size], False
                pending = pending[size:]
        if not self._frames_read:
            raise UnsupportedAudio(NOT_AUDIO)
        yield np.concatenate([pending, converter.convert(np.empty((0, self._source.channels), np.float32), True)]), True


def _open_source(file: BinaryIO) -> Source:
    """Judges by content alone."""
    head = b"" if file.seekable() else file.peek(8)  # type: ignore[attr-defined]
    if head[4:8] == b"ftyp":  # an MP4 may keep its index at the end
        shutil.copyfileobj(file, file := tempfile.TemporaryFile())  # noqa: SIM115
    if file.seekable():
        file.seek(0)
        if source := open_sndfile(file):
            return source
    elif b"RIFF".startswith(head[:4]):
        return PipedWav(file)
    from models.audio.ffmpeg import FFmpeg  # takes a tenth of a second, which WAV and FLAC need not pay

    return FFmpeg(file)
