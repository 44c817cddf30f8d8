"""The paper's network, as PyTorch and ONNX Runtime compute it."""

import numpy as np
import onnxruntime
import pytest
import python_speech_features
import torch

from models.features import MelStream, cepstra
from models.folder import PaperShape
from models.training.paper.graph import build_graph
from models.training.paper.inputs import paper_inputs
from models.training.paper.network import PaperNetwork, padded
from models.training.paper.peepholes import peephole_lstm
from models.training.recipe import read_recipe
from tests.recordings import SAMPLES


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = PaperNetwork(PaperShape(hidden=16, coefficients=13), classes=7).requires_grad_(False)
    for name, weight in network.state_dict().items():
        weight += (1 if "peepholes" in name else 0.2) * torch.randn_like(weight)
    return network


def random_mfcc(frames):
    return np.random.default_rng(frames).standard_normal((frames, 26), np.float32)


def run_torch(network, *clips):
    return network(*padded([paper_inputs(mfcc, 13) for mfcc in clips])).transpose(0, 1)


def run_graph(network, features, steps, chunk, state=None, int8=False):
    graph = build_graph(network, 26, int8).SerializeToString()
    state = np.zeros((2, len(steps), 16), np.float32) if state is None else state
    inputs = {"features": features, "steps": np.int32(steps), "chunk": np.int64([chunk]), "state": state}
    return onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, inputs)


def with_context(mfcc, frames=None):
    return mfcc.take(np.arange(-2, (frames or len(mfcc)) + 2), axis=0, mode="clip")[None]


def test_the_inputs_are_the_log_energy_12_mfcc_and_their_deltas():
    recipe, samples = read_recipe("paper"), SAMPLES[4000:20000].copy()
    samples[0] = 0  # the two differ in what they assume came before the first sample
    mfcc = python_speech_features.mfcc(
        samples.astype(float), winlen=0.01, winstep=0.005, numcep=13, nfilt=26, ceplifter=0, winfunc=np.hanning
    )
    settings = recipe.features.model_copy(update={"floor": 1e-30})
    found = paper_inputs(cepstra(MelStream(settings).push(samples, last=True), settings), recipe.shape.coefficients)
    np.testing.assert_allclose(found, np.hstack([mfcc, python_speech_features.delta(mfcc, 2)]), atol=2e-3)


def test_backpropagation_through_time_equals_finite_differences():
    torch.manual_seed(0)
    tensors = [
        torch.randn(*sizes, dtype=torch.double, requires_grad=True) for sizes in ((6, 2, 2, 12), (2, 12, 3), (2, 9))
    ]
    assert torch.autograd.gradcheck(peephole_lstm, tensors)


@pytest.mark.parametrize(("steps", "chunk"), [(2, 1), (300, 100)])
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.1)])
def test_onnx_runtime_agrees_with_pytorch(network, steps, chunk, int8, tolerance):
    mfcc = random_mfcc(steps)
    log_probs, _ = run_graph(network, with_context(mfcc), [steps], chunk, int8=int8)
    np.testing.assert_allclose(log_probs, run_torch(network, mfcc), atol=tolerance)


def test_the_state_carries_a_recording_on(network):
    features = with_context(random_mfcc(50))
    whole, state = run_graph(network, features, [50], 20)
    rest, _ = run_graph(network, features[:, 20:], [30], 1, state)
    np.testing.assert_allclose(rest, whole[:, 20:], atol=1e-5)


def test_padding_changes_nothing(network):
    long, short = random_mfcc(20), random_mfcc(11)
    (alone,) = run_torch(network, short)
    np.testing.assert_allclose(run_torch(network, long, short)[1, :11], alone, atol=1e-5)
    log_probs, _ = run_graph(network, np.vstack([with_context(long), with_context(short, 20)]), [20, 11], 5)
    np.testing.assert_allclose(log_probs[1, :11], alone, atol=1e-4)
