import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

import decoders
from tests.lattices import lattices, spelt


def labellings(log_probs, blank=0):
    """Every labelling's probability, by listing every path."""
    totals, probs = defaultdict(float), np.exp(log_probs).tolist()
    for path in itertools.product(range(log_probs.shape[1]), repeat=len(log_probs)):
        totals[spelt(path, blank)] += math.prod(row[c] for row, c in zip(probs, path, strict=True))
    return totals


def certain(label, classes):
    return np.log(np.where(np.arange(classes) == label, 1 - 1e-7 * (classes - 1), 1e-7))[None]


@given(lattices(), st.integers(0, 3))
def test_best_path_spells_the_likeliest_class_of_each_frame(log_probs, blank):
    blank %= log_probs.shape[1]
    assert decoders.best_path(log_probs, blank).labels == spelt(log_probs.argmax(axis=1), blank)


@given(lattices(), st.integers(0, 3))
def test_prefix_search_finds_the_likeliest_labelling(log_probs, blank):
    blank %= log_probs.shape[1]
    totals = labellings(log_probs, blank)
    found = decoders.prefix_search(log_probs, blank, threshold=1)
    assert totals[found.labels] == pytest.approx(max(totals.values()))
    path = np.full(len(log_probs), blank)
    for label, start, end in zip(found.labels, found.starts, found.ends, strict=True):
        path[start:end] = label
    assert spelt(path, blank) == found.labels


@pytest.mark.parametrize("blank_share", [0, 0.01, 0.25])
def test_the_default_budget_is_exact_on_six_flat_frames_of_four_classes(blank_share):
    with np.errstate(divide="ignore"):
        log_probs = np.log(np.tile([blank_share, *[(1 - blank_share) / 3] * 3], (6, 1)))
    totals = labellings(log_probs)
    assert totals[decoders.prefix_search(log_probs).labels] == pytest.approx(max(totals.values()))


@given(st.lists(lattices(classes=3, frames=4), min_size=1, max_size=5))
def test_prefix_search_is_exact_between_near_certain_blanks(segments):
    joined = np.concatenate([part for segment in segments for part in (segment, certain(0, 3))])
    found, first = decoders.prefix_search(joined), 0
    for segment in segments:
        labels = tuple(k for k, t in zip(found.labels, found.starts, strict=True) if 0 <= t - first < len(segment))
        totals = labellings(segment)
        assert totals[labels] == pytest.approx(max(totals.values()), abs=1e-3)
        first += len(segment) + 1


@given(lattices(classes=3, frames=3), lattices(classes=3, frames=3))
def test_a_cut_at_a_label_emits_it_once(left, right):
    joined = np.concatenate([left, certain(1, 3), right])
    found = decoders.prefix_search(joined, threshold=1, label_threshold=0.99999)
    assert found.labels[sum(start <= len(left) for start in found.starts) - 1] == 1
    assert labellings(joined)[found.labels] >= 0.5 * labellings(joined)[decoders.best_path(joined).labels]


def test_only_a_long_segment_is_cut_at_a_nearly_certain_blank():
    weak, gap = [[0.6, 0.4]], [[0.995, 0.005]]
    assert decoders.prefix_search(np.log(weak + gap * 2 + weak)).labels == (1,)
    assert decoders.prefix_search(np.log(weak + gap * 12 + weak)).labels == ()
    assert decoders.prefix_search(np.log(weak + gap * 12 + weak), threshold=1).labels == (1,)


def test_prefix_search_sums_the_paths_that_best_path_misses():
    log_probs = np.log([[0.6, 0.4], [0.6, 0.4]])
    assert decoders.best_path(log_probs).labels == ()
    assert decoders.prefix_search(log_probs).labels == (1,)


@given(lattices(classes=8, frames=40), st.sampled_from([1, 5, 60, 4000]))
def test_past_its_budget_the_search_repeats_itself_and_is_no_worse_than_best_path(log_probs, budget):
    found = decoders.prefix_search(log_probs, threshold=1, max_expansions=budget)
    greedy = decoders.log_likelihood(log_probs, decoders.best_path(log_probs).labels)
    assert decoders.log_likelihood(log_probs, found.labels) >= greedy - 1e-9
    assert decoders.prefix_search(log_probs, threshold=1, max_expansions=budget) == found


def test_the_search_ends_on_two_thousand_flat_frames():
    log_probs = log_softmax(np.random.default_rng(0).normal(0, 0.01, (2000, 40)), axis=1)
    found, greedy = (decode(log_probs).labels for decode in (decoders.prefix_search, decoders.best_path))
    assert decoders.log_likelihood(log_probs, found) >= decoders.log_likelihood(log_probs, greedy)


@given(lattices(frames=5), st.lists(st.integers(1, 3), max_size=6))
def test_likelihood_is_the_sum_over_paths(log_probs, labels):
    labels = tuple(1 + label % (log_probs.shape[1] - 1) for label in labels)
    expected = labellings(log_probs)[labels]
    assert decoders.log_likelihood(log_probs, labels) == pytest.approx(math.log(expected) if expected else -math.inf)


@given(lattices(classes=12, frames=200), st.lists(st.integers(1, 11), min_size=1, max_size=60))
def test_likelihood_equals_torch(log_probs, labels):
    log_probs = np.concatenate([log_probs, certain(0, 12)])
    loss = torch.nn.functional.ctc_loss(
        torch.tensor(log_probs)[:, None], torch.tensor([labels]), [len(log_probs)], [len(labels)], reduction="sum"
    )
    assert decoders.log_likelihood(log_probs, labels) == pytest.approx(-loss.item())


@pytest.mark.parametrize(
    "decode", [decoders.best_path, decoders.prefix_search, lambda x: decoders.log_likelihood(x, [1])]
)
@pytest.mark.parametrize(
    "rows",
    [[[2.0, -1.0]], [[0.3, 0.7]], [[math.nan, 0]], [[math.inf, 0]], [[-math.inf] * 2], [-0.69, -0.69], [[1e9, 0]]],
)
def test_rows_that_are_not_log_probabilities_are_refused(decode, rows):
    with pytest.raises(ValueError, match="log_probs"):
        decode(rows)


@pytest.mark.parametrize("labels", [[0], [2], [-1], [1.5], [[1]]])
def test_labels_must_be_classes_other_than_the_blank(labels):
    with pytest.raises(ValueError, match="labels"):
        decoders.log_likelihood(np.log([[0.5, 0.5]]), labels)
