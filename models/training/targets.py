"""A clip's CTC target: each word said the way that is nearest to what the network heard.

This runs for every clip of every step, so words are settled one at a time, on strings with a character for each class.
`models.scoring` settles them jointly, which takes longer than a GPU's step.
"""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Levenshtein

from models.folder import Description
from models.lexicon import Word

Spellings = list[tuple[str, ...]]  # each word's pronunciations


def spelt(classes: Iterable[int]) -> str:
    return "".join(map(chr, classes))


def spellings(words: Sequence[Word], model: Description) -> Spellings:
    return [tuple(spelt(model.classes(way)) for way in word.pronunciations) for word in words]


def target(words: Spellings, heard: str | None) -> list[int]:
    """A tie goes to the word's first pronunciation, and so does every word without `heard`."""
    chosen = [ways[0] for ways in words]
    for place, ways in enumerate(words):
        if heard is not None and len(ways) > 1:
            before, after = "".join(chosen[:place]), "".join(chosen[place + 1 :])
            edits = [Levenshtein.distance(before + way + after, heard) for way in ways]
            chosen[place] = ways[edits.index(min(edits))]
    return list(map(ord, "".join(chosen)))
