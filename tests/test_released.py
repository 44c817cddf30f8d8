"""Model folders of every format version open whole. Those in `released/` are toys, and must never be remade."""

import json
from pathlib import Path

import pytest
import torch

from models.folder import DESCRIPTION, FLOAT_GRAPH, read_description
from models.recognizer import Recognizer
from models.training.nodes import read_weights
from tests.recordings import SAMPLES, SPEECH, opened
from tests.running import phonecast

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(("version", "mean", "timed"), [(1, -3.9884, True), (2, -6.5720, False)])
def test_a_stored_folder_gives_the_outputs_that_it_gave(version, mean, timed):
    folder = RELEASED / f"version-{version}"
    recognizer = Recognizer(folder, "cpu")
    assert recognizer.model.model_dump(mode="json") == json.loads((folder / DESCRIPTION).read_text())
    assert recognizer.model.format_version == version
    lattice = recognizer.lattice(opened(SAMPLES))
    assert (lattice.log_probs.mean(), bool(lattice.timing.size)) == (pytest.approx(mean, abs=0.01), timed)


@pytest.mark.parametrize(("version", "recipe"), [(1, "default"), (2, "paper")])
def test_training_starts_from_a_stored_folder(tmp_path, version, recipe):
    folder, out = RELEASED / f"version-{version}", tmp_path / "model"
    done = phonecast("train", recipe, "--data", SPEECH, "--from", folder, "--minutes", 0, "--out", out)
    assert done.returncode == 0, done.stderr
    torch.testing.assert_close(read_weights(out / FLOAT_GRAPH), read_weights(folder / FLOAT_GRAPH), rtol=0, atol=0)
    assert read_description(out).calibration == read_description(folder).calibration
