"""Forced alignment: where each expected word and phoneme lies, and how well it was said."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decoders.checks import Reals
from models import pronunciation
from models.expected import Expected
from models.folder import Description
from models.forcing import Forced, batches, force
from models.intervals import place, tidy
from models.windows import Lattice

_NEAR_WORD = 5  # steps: an unexpected sound further than this from a word is not part of it


class AlignedPhoneme(NamedTuple):
    label: str
    start: float
    end: float
    score: float
    heard: str | None


class AlignedWord(NamedTuple):
    written: str
    phonemes: list[AlignedPhoneme]
    inserted: list[str]

    @property
    def score(self) -> float:
        return _mean_score(self.phonemes)


@dataclass(frozen=True)
class Alignment:
    words: list[AlignedWord]
    log_probability: float  # -inf if no CTC path spells the phonemes

    @property
    def score(self) -> float:
        return _mean_score([phoneme for word in self.words for phoneme in word.phonemes])


def _mean_score(phonemes: Sequence[AlignedPhoneme]) -> float:
    return round(sum(phoneme.score for phoneme in phonemes) / len(phonemes), 3)


def align(
    lattice: Lattice, seconds: float, words: Sequence[Expected], model: Description, check_in: Callable[[], None]
) -> Alignment:
    forced = force(lattice.log_probs, [word.variants for word in words], check_in)
    starts, ends = _times(lattice, forced, seconds, model).tolist()
    scores = pronunciation.scores(forced.margins, forced.labels, len(model.labels) + 1, model.score_weights)
    scores *= np.where(forced.starts < 0, 0, pronunciation.speech_near(lattice.log_probs, forced.starts))
    names = [None, *model.labels]
    labels, heard = (
        [model.labels[label - 1] for label in forced.labels.tolist()],
        [names[c] for c in forced.heard.tolist()],
    )
    phonemes = list(map(AlignedPhoneme, labels, starts, ends, scores.round(3).tolist(), heard))
    bounds = forced.lengths.cumsum().tolist()
    aligned = [AlignedWord(w.written, phonemes[a:b], []) for w, a, b in zip(words, [0, *bounds], bounds, strict=False)]
    for word, label in _insertions(forced):
        aligned[word].inserted.append(model.labels[label - 1])
    return Alignment(aligned, forced.log_probability)


def _times(lattice: Lattice, forced: Forced, seconds: float, model: Description) -> Reals:
    """(2, phonemes). A wrong phoneme is timed as what was heard, and unplaced ones share the gap they fall in."""
    times = np.full((len(forced.labels), 2), np.nan)
    sounds = np.where((forced.heard > 0) & (forced.margins < -3), forced.heard, forced.labels)
    for around, own, steps in batches(forced.starts, forced.ends, len(lattice)):
        spikes = forced.starts[around] - steps.start, forced.ends[around] - steps.start
        frames = place(lattice.timing[steps], sounds[around], *spikes) + steps.start * model.frames_per_step
        times[around[own]] = model.features.boundary_seconds(frames).T[own]
    edges = np.concatenate([[0], times.ravel(), [seconds]])
    position, known = (np.arange(len(edges)) // 2).astype(float), ~np.isnan(edges)  # an end and the next start coincide
    edges[~known] = np.interp(position[~known], position[known] + np.arange(known.sum()) * 1e-9, edges[known])
    return tidy(edges[1:-1].reshape(-1, 2).T, 0, seconds)


def _insertions(forced: Forced) -> list[tuple[int, int]]:
    """(word, class) for each unexpected sound, which belongs to the word of the nearest phoneme."""
    placed = np.flatnonzero(forced.starts >= 0)
    if not len(placed) or not forced.unexpected.labels:
        return []
    steps, spikes = np.array(forced.unexpected.starts), forced.starts[placed]
    nearest = np.searchsorted((spikes[1:] + spikes[:-1]) / 2, steps)
    words = np.searchsorted(forced.lengths.cumsum(), placed[nearest], side="right")
    close = abs(spikes[nearest] - steps) <= _NEAR_WORD
    return list(zip(words[close].tolist(), np.array(forced.unexpected.labels)[close].tolist(), strict=True))
