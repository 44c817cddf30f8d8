"""A model's phoneme error rate on transcribed speech, and where the errors lie."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from rapidfuzz.distance import Levenshtein

from models.choices import Decoder
from models.corpora import Utterance
from models.recognizer import Recognizer
from models.scoring import closest_pronunciation, first_pronunciation
from models.windows import Pace

_RESAMPLINGS = 2000
_FEWEST_SPEAKERS = 5  # to resample speakers; with fewer, utterances
_CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Marked:
    """One utterance against its reference."""

    speaker: str
    length: int  # of the first pronunciations
    edits: list[tuple[str | None, str | None]]  # (expected, heard); None for an insertion's or a deletion's other side
    right: list[bool]  # for each phoneme heard
    confidences: list[float]


class Speaker(BaseModel):
    speaker: str
    error_rate: float
    phonemes: int


class Confusion(BaseModel):
    expected: str | None
    heard: str | None
    count: int


class Report(BaseModel):
    error_rate: float
    interval: tuple[float, float]
    substitutions: int
    insertions: int
    deletions: int
    phonemes: int
    utterances: int
    left_out: int  # utterances with a word that the dictionary lacks
    calibration_error: float
    speakers: list[Speaker]  # worst first
    confusions: list[Confusion]  # commonest first


def scorable(utterances: Iterable[Utterance]) -> list[Utterance]:
    """A guessed pronunciation is no reference."""
    return [utterance for utterance in utterances if not any(word.guessed for word in utterance.words)]


def mark(utterance: Utterance, heard: Sequence[str], confidences: Sequence[float] = ()) -> Marked:
    expected = closest_pronunciation(utterance.words, heard)
    edits, right = [], [True] * len(heard)
    for edit in Levenshtein.editops(expected, heard):
        wanted = None if edit.tag == "insert" else expected[edit.src_pos]
        edits.append((wanted, None if edit.tag == "delete" else heard[edit.dest_pos]))
        if edit.tag != "delete":
            right[edit.dest_pos] = False
    return Marked(utterance.speaker, len(first_pronunciation(utterance.words)), edits, right, list(confidences))


def recognize_and_mark(
    recognizer: Recognizer, utterance: Utterance, decoder: Decoder = "prefix_search", pace: Pace | None = None
) -> Marked:
    with utterance.open() as audio:
        phonemes = recognizer.recognize(audio, decoder, pace)
    return mark(utterance, [p.label for p in phonemes], [p.confidence for p in phonemes])


def report(marked: Sequence[Marked], left_out: int = 0) -> Report:
    counts = _counts(marked)
    by_speaker = _by_speaker(marked, counts)
    edits = Counter(edit for utterance in marked for edit in utterance.edits)
    speakers = [Speaker(speaker=name, error_rate=e / n, phonemes=n) for name, (e, n) in by_speaker.items() if name]
    return Report(
        error_rate=counts[:, 0].sum() / counts[:, 1].sum(),
        interval=_interval(marked, counts),
        substitutions=sum(count for (expected, heard), count in edits.items() if expected and heard),
        insertions=sum(count for (expected, _), count in edits.items() if not expected),
        deletions=sum(count for (_, heard), count in edits.items() if not heard),
        phonemes=counts[:, 1].sum(),
        utterances=len(marked),
        left_out=left_out,
        calibration_error=_calibration_error(marked),
        speakers=sorted(speakers, key=lambda speaker: -speaker.error_rate),
        confusions=[Confusion(expected=expected, heard=heard, count=n) for (expected, heard), n in edits.most_common()],
    )


def difference(first: Sequence[Marked], second: Sequence[Marked]) -> tuple[float, tuple[float, float]]:
    """One system's error rate less another's on the same utterances, with its interval."""
    counts = _counts(first)
    counts[:, 0] -= _counts(second)[:, 0]
    return counts[:, 0].sum() / counts[:, 1].sum(), _interval(first, counts)


def _counts(marked: Sequence[Marked]) -> np.ndarray:
    """(utterances, 2): errors and phonemes."""
    return np.array([(len(utterance.edits), utterance.length) for utterance in marked])


def _by_speaker(marked: Sequence[Marked], counts: np.ndarray) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for utterance, count in zip(marked, counts, strict=True):
        totals[utterance.speaker] += count
    return totals


def _interval(marked: Sequence[Marked], counts: np.ndarray) -> tuple[float, float]:
    """95%, by the bootstrap. One speaker's utterances go wrong together, so resampling those would be too narrow."""
    speakers = _by_speaker(marked, counts)
    units = np.array(list(speakers.values())) if len(speakers) >= _FEWEST_SPEAKERS and "" not in speakers else counts
    random = np.random.default_rng(0)
    resampled = np.array([units[random.integers(len(units), size=len(units))].sum(axis=0) for _ in range(_RESAMPLINGS)])
    low, high = np.quantile(resampled[:, 0] / resampled[:, 1], [0.025, 0.975])
    return low, high


def _calibration_error(marked: Sequence[Marked]) -> float:
    """The mean gap between confidence and the share that is right, over equal bins of confidence."""
    pairs = [pair for utterance in marked for pair in zip(utterance.confidences, utterance.right, strict=False)]
    confidences, right = np.array(pairs, float).reshape(-1, 2).T
    bins = np.minimum(confidences * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(abs(np.bincount(bins, confidences - right)).sum() / max(1, len(pairs)))
