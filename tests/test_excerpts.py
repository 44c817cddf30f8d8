"""Words and phrases cut out of training sentences."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from rich.progress import Progress

from models.corpora import read_corpus
from models.expected import expect_text
from models.folder import BUNDLED, read_description
from models.training.batches import excerpts
from models.training.cuts import find_cuts
from models.training.start import default_network
from models.training.store import store_clips
from tests.recordings import SPEECH

MODEL = read_description(BUNDLED)


def cuts_of(clips):
    with ThreadPoolExecutor(1) as pool:
        return find_cuts(default_network(MODEL, clips, BUNDLED), MODEL, pool, clips)


@pytest.fixture(scope="module")
def cuts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    return cuts_of(store_clips(read_corpus(SPEECH, "train"), MODEL.features, folder, 1, Progress(disable=True)))


def test_cuts_fall_where_alignment_parts_the_words(cuts, recognizer):
    misses = []
    for clip, found in cuts.items():
        words = expect_text(clip.utterance.text, MODEL)
        with clip.utterance.open() as audio:
            aligned = [word.phonemes for word in recognizer.align(audio, words).words]
        middles = [(before[-1].end + after[0].start) / 2 for before, after in pairwise(aligned)]
        assert len(found) > len(words) / 3
        misses += [abs(middles[count - 1] - frame / 100) for count, frame in found]
    assert np.quantile(misses, 0.9) < 0.04


def test_a_wrong_transcript_is_not_cut(cuts):
    first, second, *_ = cuts
    assert len(*cuts_of([replace(first, utterance=second.utterance)]).values()) <= 1


def test_the_pieces_make_up_the_clip(cuts):
    random, counts = np.random.default_rng(0), set()
    for clip in [*cuts] * 10:
        energies, words = zip(*excerpts(clip, cuts[clip], random), strict=True)
        np.testing.assert_array_equal(np.concatenate(energies), clip.energies())
        assert sum(words, ()) == clip.utterance.words
        ends = zip(np.cumsum(list(map(len, words))), np.cumsum(list(map(len, energies))), strict=True)
        assert set(list(ends)[:-1]) <= set(cuts[clip])
        counts.add(len(words))
    assert counts >= {1, 2, 3}
