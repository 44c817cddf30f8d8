"""`phonecast train paper`, and its model in the service."""

import io
import itertools
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from rich.console import Console
from rich.progress import Progress

import decoders
from models.corpora import TIMIT_PHONES, Utterance
from models.errors import PhonecastError
from models.features import MelStream, cepstra
from models.folder import BUNDLED, FLOAT_GRAPH, read_description
from models.recognizer import Recognizer
from models.training import schedule
from models.training.data import Corpora, held_out
from models.training.nodes import read_weights
from models.training.paper.inputs import paper_inputs
from models.training.paper.network import PaperNetwork, padded
from models.training.recipe import read_recipe
from models.training.train import train
from models.training.workspace import Workspace
from tests.recordings import SENTENCES, assert_in_order, s16le, saved
from tests.running import converse, finals, phonecast, serving
from tests.timit import lay_out_timit, phones

SAMPLES, TEXT = SENTENCES[5]
TOY = 'base = "paper"\n[shape]\nhidden = 48\n[descent]\nrate = 1e-3\ninput_noise = 0.1\n'


@pytest.fixture(scope="module")
def timit(tmp_path_factory):
    return lay_out_timit(tmp_path_factory.mktemp("timit"), sentences=SENTENCES[5:], speakers=5)


def run(recipe, data, out, steps, dev=(), source=None):
    """Trains in this process, on a clock that takes a second a step. Returns what was printed."""
    (path := out.with_suffix(".toml")).write_text(recipe)
    progress = Progress(console=Console(file=io.StringIO(), soft_wrap=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedule, "time", SimpleNamespace(monotonic=itertools.count().__next__))
        patch.setattr("models.training.train.prepare_process", partial(torch.set_num_threads, 1))
        train(read_recipe(str(path), steps / 60), Corpora([data], dev, [], []), out, source, 1, progress)
    return progress.console.file.getvalue()


def weights_of(folder):
    return read_weights(folder / FLOAT_GRAPH)


def assert_same_weights(first, second):
    assert (first / FLOAT_GRAPH).read_bytes() == (second / FLOAT_GRAPH).read_bytes()


@pytest.fixture(scope="module")
def toy(timit, tmp_path_factory):
    run(TOY, timit, out := tmp_path_factory.mktemp("models") / "toy", steps=350)
    return out


def test_the_network_starts_as_the_papers(tmp_path):
    timit, out = lay_out_timit(tmp_path / "timit", str.lower, SENTENCES[5:]), tmp_path / "model"
    assert "114,662 weights" in phonecast("train", "paper", "--data", timit, "--minutes", 0, "--out", out).stdout
    model, weights = read_description(out), weights_of(out)
    assert (model.labels, model.step_seconds, model.cut_threshold) == (TIMIT_PHONES, 0.005, 0.9999)
    assert (len(set(model.labels)), model.peepholes, read_description(BUNDLED).peepholes) == (61, True, False)

    inputs = paper_inputs(cepstra(MelStream(model.features).push(SAMPLES, last=True), model.features), 13)
    normalised = (inputs - weights.pop("mean").numpy()) * weights.pop("scale").numpy()
    np.testing.assert_allclose([normalised.mean(axis=0), normalised.std(axis=0)], [[0] * 26, [1] * 26], atol=0.01)
    every = torch.cat([weight.flatten() for weight in weights.values()])
    assert len(every) == 114_662
    assert every.abs().max() <= 0.1
    assert every.std() == pytest.approx(0.1 / 3**0.5, rel=0.01)


def test_updates_are_momentum_descent_on_the_error_signal(timit, tmp_path):
    recipe = 'base = "paper"\n[descent]\ninput_noise = 0\n'
    run(recipe, timit, tmp_path / "start", steps=0)
    run(recipe, timit, tmp_path / "after", steps=2)
    model = read_description(tmp_path / "start")
    network = PaperNetwork(model.shape, 62)
    network.load_state_dict(weights_of(tmp_path / "start"))
    inputs = paper_inputs(cepstra(MelStream(model.features).push(SAMPLES, last=True), model.features), 13)
    changes = [torch.zeros_like(weight) for weight in network.parameters()]
    for _ in range(2):
        log_probs = network(*padded([inputs]))[:, 0]
        signal = torch.tensor(decoders.error_signal(log_probs.detach(), model.classes(phones(TEXT))))
        gradients = torch.autograd.grad(log_probs, list(network.parameters()), signal)
        for weight, change, gradient in zip(network.parameters(), changes, gradients, strict=True):
            weight.data += change.mul_(0.9).sub_(1e-4 * gradient)
    torch.testing.assert_close(weights_of(tmp_path / "after"), dict(network.state_dict()), rtol=0, atol=1e-5)

    run('base = "paper"', timit, tmp_path / "noisy", steps=2)
    assert (weights_of(tmp_path / "noisy")["forwards.inward"] - network.forwards.inward).abs().max() > 1e-4


def test_a_stopped_run_resumes_to_the_same_weights(timit, tmp_path, monkeypatch):
    recipe, save = TOY + "batch = 3\n", Workspace.save_checkpoint
    run(recipe, timit, tmp_path / "whole", steps=6)

    def save_and_stop(workspace, checkpoint):
        save(workspace, checkpoint)
        if checkpoint["run"]["steps"] == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Workspace, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run(recipe, timit, tmp_path / "stopped", steps=6)
    assert "Resuming at step 3" in run(recipe, timit, tmp_path / "stopped", steps=6)
    assert_same_weights(tmp_path / "whole", tmp_path / "stopped")


def test_early_stopping_keeps_the_best_weights(timit, toy, tmp_path):
    """The toy is taught a wrong transcript, so that each epoch after the first is worse on the dev set."""
    wrong = lay_out_timit(tmp_path / "wrong", sentences=[(SAMPLES, SENTENCES[0][1])], speakers=2)
    recipe, options = TOY.replace("1e-3", "1e-4") + "patience = 2\n", {"dev": [timit], "source": toy}
    assert "no better since epoch 1, so stopping" in run(recipe, wrong, tmp_path / "stops", steps=100, **options)
    assert read_description(tmp_path / "stops").run.steps == 6
    run(recipe, wrong, tmp_path / "first", steps=2, **options)
    assert_same_weights(tmp_path / "stops", tmp_path / "first")
    assert "stopped early" in run(recipe, wrong, tmp_path / "stops", steps=200, **options)


def test_184_of_timits_4620_utterances_are_held_out():
    utterances = [Utterance(Path(f"{number}.wav"), "", (), "", "") for number in range(4620)]
    assert len(held_out(utterances, read_recipe("paper").descent.held_out)) == 184


def test_from_takes_a_model_of_the_same_recipe_only(timit, toy, tmp_path):
    run(TOY, timit, tmp_path / "same", steps=0, source=toy)
    assert_same_weights(tmp_path / "same", toy)
    for recipe, source, advice in ((TOY, BUNDLED, "default"), ("", toy, "paper")):
        with pytest.raises(PhonecastError, match=f"train it with {advice}"):
            run(recipe, timit, tmp_path / "other", steps=0, source=source)


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ('base = "papers"', "no base 'papers'"),
        ("[descent]\nbatch = 2", "descent"),
        ("[features]\nenergy = true", "features.energy"),
        ('base = "paper"\n[features]\nfilters = 8', "features.filters"),
        ('base = "paper"\n[descent]\nrate = 1e38', "diverged"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy sees the overflow too
def test_a_bad_recipe_is_refused_with_its_cause(timit, tmp_path, recipe, cause):
    with pytest.raises(PhonecastError, match=cause):
        run(recipe, timit, tmp_path / "model", steps=9)


def test_a_bad_timit_folder_is_refused_before_training(tmp_path):
    timit = lay_out_timit(tmp_path / "timit", sentences=SENTENCES[5:])
    (timit / "TRAIN/DR1/FTRN0/SX0.PHN").unlink()
    with pytest.raises(PhonecastError, match=r"FTRN0.SX0\.WAV: Its SX0\.PHN is missing"):
        run(TOY, timit, tmp_path / "model", steps=9)
    assert not (tmp_path / "model.work").exists()


def test_a_toy_learns_and_is_scored_on_its_own_phones(timit, toy):
    printed = phonecast("evaluate", timit, "--model", toy).stdout
    assert float(printed.split()[3].rstrip("%")) < 30
    assert f"Scored: {len(phones(TEXT))} phonemes" in printed


def test_it_runs_on_the_cpu_and_says_why(toy, caplog):
    with caplog.at_level("INFO"):
        assert Recognizer(toy).network.device == "cpu"
    assert "peepholes" in caplog.text
    with pytest.raises(PhonecastError, match=r"Cannot use CUDA.*peepholes"):
        Recognizer(toy, "cuda")


def test_the_service_serves_it_like_any_model(toy):
    said, seconds = phones(TEXT), len(SAMPLES) / 16000
    with serving(model=toy) as server:

        def post(route, **options):
            return server.client.post(route, params=options, content=saved(SAMPLES)).raise_for_status().json()

        for heard in (post("/v1/phonemes")["phonemes"], finals(converse(server, [s16le(SAMPLES)])[0])):
            assert Levenshtein.distance([phoneme["phoneme"] for phoneme in heard], said) < 0.4 * len(said)
            assert_in_order(heard, seconds + 0.001)
        (word,) = post("/v1/align", phonemes=" ".join(said))["words"]
        assert [phoneme["phoneme"] for phoneme in word["phonemes"]] == said
        assert_in_order(word["phonemes"], seconds + 0.001)
        matches = post("/v1/keywords", keyword=["/p ih k ch er/", "/y eh l ow/"])["matches"]
        assert [match["keyword"] for match in matches] == ["/p ih k ch er/"]
