"""A default run from another model: its rates, its relaxed end, and the average with the starting weights."""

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


@pytest.fixture
def learner_for(tmp_path):
    clips = store_clips(read_corpus(SPEECH, "train")[:2], MODEL.features, tmp_path, 1, Progress(disable=True))
    speech, recipe = Clips(clips, {"dev": clips}, [], []), tmp_path / "recipe.toml"

    def make(settings="", model=MODEL):
        recipe.write_text(settings)
        return new_learner(model, read_recipe(str(recipe), 1), speech, BUNDLED, MODEL, pool, 1)

    with ThreadPoolExecutor(1) as pool:
        yield make


@pytest.mark.parametrize(("more_labels", "haste"), [((), 1), (("DX",), 10)])
def test_only_a_new_output_layer_learns_faster_than_the_rest(learner_for, more_labels, haste):
    learner = learner_for(model=MODEL.model_copy(update={"labels": MODEL.labels + more_labels}))
    biases = learner.network.output.bias, learner.network.embed.bias
    starts = [bias.detach().clone() for bias in biases]
    learner.step(Run(fingerprint="0", minutes=0.2))
    output, inner = ((bias - start).abs().max().item() for bias, start in zip(biases, starts, strict=True))
    assert output / inner == pytest.approx(haste, rel=0.05)  # Adam's first step is as long as its rate


@pytest.mark.parametrize(("minutes", "relaxed"), [(0.4, False), (0.6, True)])
@pytest.mark.parametrize("setting", ["optimiser.decay", "optimiser.dropout", "augment.time_masks_per_second"])
def test_the_relaxed_end_of_a_schedule_ignores(learner_for, setting, minutes, relaxed):
    weights = []
    for value in (0, 0.9):
        torch.manual_seed(0)
        learner = learner_for(f"optimiser.relaxed = 0.5\n{setting} = {value}")
        learner.step(Run(fingerprint="0", minutes=minutes))
        weights.append(learner.network.embed.weight)
    assert torch.equal(*weights) == relaxed


@pytest.mark.parametrize(("harm", "kept"), [(10, 6), (1e-4, 1e-4)])
def test_the_start_is_mixed_in_only_if_the_dev_speech_gains(learner_for, harm, kept):
    learner = learner_for()
    biases = learner.network.output.bias
    start = biases[0].item()
    with torch.no_grad():
        biases[0] += harm  # a likelier blank drops phonemes
    learner.finish(Run(fingerprint="0", steps=1))
    assert biases[0].item() - start == pytest.approx(kept, rel=0.01)
