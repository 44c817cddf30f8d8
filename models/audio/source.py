"""What the readers of audio formats have in common."""

from collections.abc import Iterator
from typing import BinaryIO, Protocol

from models.features import Floats

PIECE_VALUES = 2**18  # decoded at once, over all channels
NOT_AUDIO = "The file is not audio, or is too damaged to read: use WAV, FLAC, MP3, Ogg, M4A or WebM."


class Source(Protocol):
    rate: int
    channels: int
    seconds: float | None  # as the header states it
    truncated: bool  # known once `pieces` has ended

    def pieces(self) -> Iterator[Floats]:
        """(frames, channels) arrays."""


class Nameless:
    """Hides a file's name, from which both libraries would guess its format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read = file.read1 if not file.seekable() else file.read  # type: ignore[attr-defined]
        self._file = file
        if file.seekable():
            self.seek, self.tell, self.readinto = self._seek, file.tell, file.readinto  # type: ignore[attr-defined]

    def _seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header can name any place
            return -1
