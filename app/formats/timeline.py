"""What the formats are written from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from app.replies import Spelling
from models.aligner import AlignedWord
from models.transcriber import Phoneme

Interval = tuple[float, float, str]


@dataclass(frozen=True)
class Timeline:
    name: str
    duration: float
    spelling: Spelling
    phonemes: Sequence[Phoneme]  # after an alignment, with scores for confidences
    aligned: Sequence[AlignedWord] = ()
    has_words: bool = False  # not when phonemes alone were aligned


def with_pauses(intervals: Iterable[Interval], duration: float, pause: str) -> Iterator[Interval]:
    """Covers the whole recording."""
    time = 0.0
    for start, end, label in intervals:
        if start > time:
            yield time, start, pause
        yield start, end, label
        time = end
    if duration > time:
        yield time, duration, pause
