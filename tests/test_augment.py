import numpy as np

from models.features import FeatureSettings
from models.training.augment import Augmenter
from models.training.recipe import read_recipe


def test_what_the_timing_output_learns_from_keeps_its_frames_in_place():
    recipe = read_recipe("default").augment.model_copy(update={"room": 0, "noise": 0})
    augmenter, random = Augmenter(recipe, FeatureSettings(), []), np.random.default_rng(0)
    clicks, energies = np.arange(20, 900, 50), np.full((900, 40), 1e-9, np.float32)
    energies[clicks] = 1
    for _ in range(10):
        level = augmenter.in_time(energies, random).sum(axis=1)
        np.testing.assert_array_equal(np.flatnonzero(level > level.max() / 2), clicks)
