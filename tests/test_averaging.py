"""The end of a run with --from: the trained weights, or their average with the starting ones."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from rich.progress import Progress

from models.corpora import read_corpus
from models.folder import BUNDLED, Run, read_description
from models.training.data import Clips
from models.training.recipe import read_recipe
from models.training.start import new_learner
from models.training.store import store_clips
from tests.recordings import SPEECH

MODEL = read_description(BUNDLED)


@pytest.mark.parametrize(("harm", "kept"), [(10, 6), (1e-4, 1e-4)])
def test_the_start_is_mixed_in_only_if_the_dev_speech_gains(tmp_path, harm, kept):
    clips = store_clips(read_corpus(SPEECH, "train")[:2], MODEL.features, tmp_path, 1, Progress(disable=True))
    with ThreadPoolExecutor(1) as pool:
        speech = Clips(clips, {"dev": clips}, [], [])
        learner = new_learner(MODEL, read_recipe("default"), speech, BUNDLED, MODEL, pool, 1)
        biases = learner.network.output.bias
        start = biases[0].item()
        with torch.no_grad():
            biases[0] += harm  # a likelier blank drops phonemes
        learner.finish(Run(fingerprint="0", steps=1))
    assert biases[0].item() - start == pytest.approx(kept, rel=0.01)
