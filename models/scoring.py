"""The edit distance between what was heard and what a text allows."""

from collections.abc import Sequence

import numpy as np

from models.lexicon import Pronunciation, Word


def closest_pronunciation(words: Sequence[Word], heard: Sequence[str]) -> Pronunciation:
    """The words' phonemes, each word said the way that is fewest edits from `heard`; ties go to the first."""
    if all(len(word.pronunciations) == 1 for word in words):
        return first_pronunciation(words)
    # A cell of the edit table holds edits * edit + variant * places + the place in `heard` where the word began,
    # so that one minimum carries the way back along with the cost.
    places = len(heard) + 1
    edit = places * max(len(word.pronunciations) for word in words)
    place = np.arange(places)
    insertions = place * edit
    symbols = np.array(heard, dtype=str)
    needed = {phoneme for word in words for variant in word.pronunciations for phoneme in variant}
    diagonal = {phoneme: (symbols == phoneme) * -edit for phoneme in needed}

    row = np.zeros(places, np.int64)  # less `insertions`, which makes inserting a running minimum
    word_ends = []
    for word in words:
        ends = []
        for variant, phonemes in enumerate(word.pronunciations):
            cells = row + (place + variant * places)
            for phoneme in phonemes:
                below = cells + edit
                np.minimum(below[1:], cells[:-1] + diagonal[phoneme], out=below[1:])
                cells = np.minimum.accumulate(below)
            ends.append(cells)
        best = np.minimum.reduce(ends)
        word_ends.append((best + insertions) % edit)
        row = best - word_ends[-1]

    chosen, end = [], len(heard)
    for word, ways in zip(reversed(words), reversed(word_ends), strict=True):
        variant, end = divmod(int(ways[end]), places)
        chosen.append(word.pronunciations[variant])
    return tuple(phoneme for pronunciation in reversed(chosen) for phoneme in pronunciation)


def first_pronunciation(words: Sequence[Word]) -> Pronunciation:
    return tuple(phoneme for word in words for phoneme in word.pronunciations[0])


def fewest_steps(words: Sequence[Word]) -> int:
    """CTC needs a step for each phoneme, and one between repeats."""
    phonemes = first_pronunciation(words)
    return len(phonemes) + sum(map(str.__eq__, phonemes, phonemes[1:]))
