import json
import re
import subprocess

import numpy as np
import onnxruntime
import pytest
import torch

from models.folder import BUNDLED, FLOAT_GRAPH, INT8_GRAPH, Shape, read_description
from models.lexicon import pronounce
from models.recognizer import Recognizer
from models.training.graph import build_graph
from models.training.network import Network, TimingHead
from tests.recordings import SAMPLE, SAMPLES, SENTENCES, SPEECH, error_rate, opened
from tests.running import PHONECAST, eventually, phonecast, serving

TINY = """
[shape]
channels = [8, 8]
width = 64
hidden = 48
blocks = 1
[optimiser]
rate = 0.01
warm_up_steps = 10
[augment]
noise = 0
room = 0
low_pass = 0
gain = 0
"""


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = Network(Shape(channels=(4, 6), width=24, hidden=16, blocks=2), filters=40, classes=7)
    network.timing = TimingHead(40, 7)
    for weight in (network.mean, network.scale, network.norm.weight, network.blocks[1].norm.bias):
        weight.data += 0.3 * torch.randn_like(weight)
    return network.requires_grad_(False)


def run_graph(network, mfcc, steps, chunk, state=None, int8=False):
    session = onnxruntime.InferenceSession(
        build_graph(network, int8).SerializeToString(), providers=["CPUExecutionProvider"]
    )
    state = np.zeros((4, len(mfcc), 16), np.float32) if state is None else state.flatten(0, 1).numpy()
    return session.run(
        None, {"features": mfcc.numpy(), "steps": np.int32(steps), "chunk": np.int64([chunk]), "state": state}
    )


@pytest.mark.parametrize(("steps", "chunk"), [(2, 1), (7, 6), (40, 9), (333, 100)])
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.15)])
def test_onnx_runtime_agrees_with_pytorch(network, steps, chunk, int8, tolerance):
    mfcc, state = 3 * torch.randn(1, 3 * steps + 4, 40), torch.randn(2, 2, 1, 16).tanh()
    log_probs, next_state, timing = run_graph(network, mfcc, [steps], chunk, state, int8)
    np.testing.assert_allclose(log_probs[0], network(mfcc, state=state).log_probs[:, 0], atol=tolerance)
    np.testing.assert_allclose(timing, network.timing(network.spectra(mfcc)[:, 0]), atol=tolerance)
    first_block = network(mfcc[:, : 3 * chunk + 4], state=state).state[0]  # later blocks have heard the look-ahead
    np.testing.assert_allclose(next_state[:2], first_block, atol=tolerance)


def test_a_padded_batch_gives_each_recording_its_own_result(network):
    mfcc = torch.randn(2, 3 * 20 + 4, 40)
    log_probs, *_ = run_graph(network, mfcc, [20, 11], 5)
    np.testing.assert_allclose(log_probs[1, :11], network(mfcc[1:, : 3 * 11 + 4]).log_probs[:, 0], atol=1e-4)


def train(*words):
    done = phonecast("train", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_from_with_no_steps_exports_the_same_model(tmp_path):
    train("default", "--data", SPEECH, "--from", "bundled", "--minutes", 0, "--out", tmp_path / "same")
    for name in (FLOAT_GRAPH, INT8_GRAPH):
        assert (tmp_path / "same" / name).read_bytes() == (BUNDLED / name).read_bytes()
    same, bundled = (read_description(f).model_dump(exclude={"name", "run"}) for f in (tmp_path / "same", BUNDLED))
    assert same == bundled


def test_a_killed_run_resumes_and_learns(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    out, words = (
        tmp_path / "model",
        [tmp_path / "tiny.toml", "--data", SPEECH, SPEECH, "--dev", SPEECH, "--out", tmp_path / "model"],
    )
    with subprocess.Popen([*PHONECAST, "train", *map(str, words), "--minutes", "0.3"]) as process:
        eventually((tmp_path / "model.work/checkpoint.pt").exists)
        process.kill()
    assert not out.exists()
    assert "Resuming at step" in train(*words, "--minutes", 0.3)
    samples, text = SENTENCES[0]
    assert error_rate(Recognizer(out, "cpu").recognize(opened(samples)), text) < 0.6
    assert not (tmp_path / "model.work").exists()

    (out / "notes.txt").write_text("mine")
    steps = read_description(out).run.steps
    assert "already trained" in train(*words, "--minutes", 0.3)
    assert f"Resuming at step {steps}" in train(*words, "--minutes", 0.33)
    assert (out / "notes.txt").read_text() == "mine"
    assert "another --out" in phonecast("train", "default", "--data", SPEECH, "--out", out).stderr


def test_a_new_label_set_trains_from_the_bundled_model_and_is_served(tmp_path):
    def kinds(text):
        return " ".join(
            "v" if name[0] in "AEIOU" else "c" for _, word in pronounce(text) for name in word.pronunciations[0]
        )

    rows = [f"{SPEECH}/{number}.flac\t{kinds(text)}\n" for number, (_, text) in enumerate(SENTENCES, start=1)]
    (tmp_path / "manifest.tsv").write_text("audio\tphonemes\n" + "".join(rows))
    printed = train("default", "--data", tmp_path, "--from", "bundled", "--minutes", 0.15, "--out", tmp_path / "kinds")
    assert float(re.search(r"Exported: dev error rate ([\d.]+)% \(held out\)", printed)[1]) < 50
    with serving(model=tmp_path / "kinds") as server:

        def post(route):
            return server.client.post(route, content=SAMPLE.read_bytes())

        assert server.client.get("/v1/model").json()["labels"] == ["c", "v"]
        assert {(p["phoneme"], p["viseme"]) for p in post("/v1/phonemes").json()["phonemes"]} == {
            ("c", None),
            ("v", None),
        }
        assert post("/v1/align?phonemes=c+c+v+c").status_code == 200
        for route in ("/v1/phonemes?alphabet=ipa", "/v1/phonemes?format=visemes", "/v1/align?text=hi"):
            assert post(route).status_code == 422


def test_a_model_without_a_timing_output_still_gives_intervals(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    train(tmp_path / "tiny.toml", "--data", SPEECH, "--minutes", 0, "--out", tmp_path / "untimed")
    assert Recognizer(tmp_path / "untimed", "cpu").lattice(opened(SAMPLES)).timing.size == 0
    reply = json.loads(phonecast("align", SAMPLE, "--text", "please", "--model", tmp_path / "untimed").stdout)
    assert all(phoneme["end"] > phoneme["start"] for phoneme in reply["words"][0]["phonemes"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("manifest.tsv\thello\t", "not audio"),
        (f"{SAMPLE}\t{'long ' * 99}\t", "too long"),
        (f"{SAMPLE}\t\tHH AYY", "AYY"),
    ],
    ids=["audio", "length", "slip"],
)
def test_a_bad_row_is_named_before_training(tmp_path, row, cause):
    (tmp_path / "manifest.tsv").write_text(f"audio\ttext\tphonemes\n{row}\n")
    done = phonecast("train", "default", "--data", SPEECH, tmp_path, "--out", tmp_path / "model")
    assert re.search(f"manifest.tsv, line 2: .*{cause}", done.stderr)
    assert not (tmp_path / "model").exists()


def test_a_folder_that_is_not_a_model_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "another --out" in phonecast("train", "default", "--data", SPEECH, "--out", tmp_path).stderr
