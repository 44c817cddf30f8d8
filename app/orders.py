"""One job on one recording, as plain data, so that this process or another can carry it out."""

import time
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from app.jobs import Job
from app.options import FileOptions
from models.audio.file import AudioFile
from models.recognizer import Recognizer

_WATCH_SECONDS = 0.02  # of work between looks, so that a short recording needs none


class Order(NamedTuple):
    job: Callable[[Recognizer, Any], Job]
    options: FileOptions
    name: str  # the recording's, for the formats that state it


class Progress(NamedTuple):
    seconds: float  # read so far
    stated_seconds: float | None
    share_read: float
    truncated: bool


class Done(NamedTuple):
    result: bytes
    progress: Progress


Watch = Callable[[Progress], None]  # may wait, or raise to stop the work


def carry_out(recognizer: Recognizer, order: Order, file: BinaryIO, watch: Watch) -> Done:
    due = time.monotonic() + _WATCH_SECONDS

    def check_in(audio: AudioFile) -> None:
        nonlocal due
        if time.monotonic() >= due:
            watch(_progress(audio))
            due = time.monotonic() + _WATCH_SECONDS

    job, audio = order.job(recognizer, order.options), AudioFile(file, order.options.channel, check_in)
    return Done(job.run(audio, order.name), _progress(audio))


def _progress(audio: AudioFile) -> Progress:
    return Progress(audio.seconds, audio.stated_seconds, audio.share_read, audio.truncated)
