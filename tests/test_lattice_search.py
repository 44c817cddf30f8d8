"""Word alignment, substitutions and keyword search, against brute force."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import decoders
from decoders.alignment import Costs, align_words
from decoders.keywords import KeywordSearch
from decoders.likelihood import likeliest_path
from decoders.paths import collapse
from decoders.substitution import substitutions
from tests.lattices import lattices, spelt

labellings = st.lists(st.integers(1, 2), min_size=1, max_size=2)


def placements(count, frames, first=0):
    """Every way to give `count` labels a run of frames each, in order."""
    if not count:
        yield ()
        return
    for start, end in itertools.combinations(range(first, frames + 1), 2):
        yield from (((start, end), *rest) for rest in placements(count - 1, frames, end))


def alignment_score(log_probs, said, skipped, costs):
    scores = np.maximum(log_probs - log_probs.max(axis=1, keepdims=True), -costs.worst)
    frames = np.maximum(scores[:, 0], -costs.filler)
    for labels, runs in said:
        frames[runs[0][0] : runs[-1][1]] = scores[runs[0][0] : runs[-1][1], 0]
        for label, (start, end) in zip(labels, runs, strict=True):
            frames[start:end] = scores[start:end, label]
    return frames.sum() - costs.skip * sum(min(map(len, word)) for word in skipped)


@given(lattices(classes=3, frames=5), st.lists(st.lists(labellings, min_size=1, max_size=2), min_size=1, max_size=2))
def test_word_alignment_is_the_best_of_all(log_probs, words):
    costs, best = Costs(worst=4, filler=1, skip=1.5), -math.inf
    for choice in itertools.product(*([*word, None] for word in words)):
        skipped = [word for word, labels in zip(words, choice, strict=True) if not labels]
        for runs in map(iter, placements(sum(map(len, filter(None, choice))), len(log_probs))):
            said = [(labels, [next(runs) for _ in labels]) for labels in choice if labels]
            best = max(best, alignment_score(log_probs, said, skipped, costs))
    found = align_words(log_probs, words, costs)
    said = [(word.labels, list(zip(word.starts, word.ends, strict=True))) for word in found if word]
    skipped = [word for word, aligned in zip(words, found, strict=True) if not aligned]
    assert alignment_score(log_probs, said, skipped, costs) == pytest.approx(best)


@given(lattices(classes=4, frames=8), st.lists(st.integers(1, 3), min_size=1, max_size=4))
def test_substitutions_equal_the_likelihood_of_each_changed_labelling(log_probs, labels):
    assume(decoders.log_likelihood(log_probs, labels) > -math.inf)
    aligned = collapse(likeliest_path(log_probs, np.array(labels), 0), 0)
    found = substitutions(log_probs, *map(np.array, (aligned.labels, aligned.starts, aligned.ends)))
    for place, other in itertools.product(range(len(labels)), range(4)):
        before, after = labels[max(0, place - 1) : place], labels[place + 1 : place + 2]
        window = log_probs[aligned.starts[place - 1] if before else 0 : aligned.ends[place + 1] if after else None]
        expected = decoders.log_likelihood(window, [*before, *[other] * bool(other), *after])
        assert math.exp(found[place, other]) == pytest.approx(math.exp(expected), abs=1e-12)


@given(lattices(classes=3, frames=6), st.lists(labellings, min_size=1, max_size=2))
def test_the_best_match_of_a_keyword_is_the_best_of_all(log_probs, variants):
    costs, best = np.minimum(log_probs.max(axis=1, keepdims=True, initial=-9) - log_probs, 14), math.inf
    for start, end in itertools.combinations(range(len(log_probs) + 1), 2):
        for path in itertools.product(range(3), repeat=end - start):
            if list(spelt(path)) in variants:
                best = min(best, costs[np.arange(start, end), path].sum())
    spots = KeywordSearch([variants], [1000], longest_pause=99).push(log_probs, last=True)
    assert min((spot.cost for spot in spots), default=math.inf) == pytest.approx(best, abs=0.03)


@given(lattices(classes=3, frames=80), st.lists(st.integers(0, 80), max_size=6))
def test_keyword_matches_do_not_depend_on_the_blocks(log_probs, cuts):
    whole, in_blocks = (KeywordSearch([[[1, 2]], [[2, 2, 1], [1, 1]]], [1, 2], longest_pause=3) for _ in range(2))
    found = [spot for block in np.split(log_probs, sorted(cuts)) for spot in in_blocks.push(block)]
    assert sorted(found + in_blocks.push(log_probs[:0], last=True)) == sorted(whole.push(log_probs, last=True))
