"""The GPU's path: on the CPU's float kernels everywhere, and on CUDA where there is a GPU."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from app.settings import Settings
from models.batcher import Batcher
from models.errors import PhonecastError
from models.features import MelStream, cepstra
from models.folder import BUNDLED, FLOAT_GRAPH
from models.graph import CPU, Graph, Lane
from models.recognizer import Recognizer
from models.windows import FILE, LIVE
from tests.recordings import JOINED, SAMPLES, error_rate, opened, saved

TOLERANCE = 1e-3  # on a log probability


@pytest.fixture(scope="module")
def graph(recognizer):
    return Graph(BUNDLED / FLOAT_GRAPH, recognizer.model, CPU)


@pytest.fixture
def batches(monkeypatch):
    """The lengths in each batch that a graph runs."""
    seen, run = [], Graph.run

    def recording(self, lanes, chunk=None):
        seen.append(list(map(self.steps, lanes)))
        return run(self, lanes, chunk)

    monkeypatch.setattr(Graph, "run", recording)
    return seen


def together(work, items):
    start = Barrier(len(items))
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(lambda item: (start.wait(), work(item))[1], items))


def lanes_of(recognizer, lengths):
    mfcc = cepstra(MelStream(recognizer.model.features).push(JOINED), recognizer.model.features)
    states = np.random.default_rng(0).uniform(-0.3, 0.3, (len(lengths), 8, 192)).astype(np.float32)
    return [Lane(mfcc[50 * n :][: 3 * steps + 4], states[n] if n % 2 else None) for n, steps in enumerate(lengths)]


def test_batched_outputs_equal_the_lone_ones(recognizer, graph, batches):
    lengths, chunks = [22, 9, 31, 22, 70, 128, 100, 2, 300], [6, 6, 6, 3, None, None, None, None, None]
    asked, batcher = list(zip(lanes_of(recognizer, lengths), chunks, strict=True)), Batcher(graph, wait=1)
    answers = together(lambda pair: batcher.run([pair[0]], pair[1])[0], asked)
    assert sorted(map(sorted, batches)) == [[2], [9, 22, 31], [22], [70, 100, 128], [300]]
    for (lane, chunk), batched in zip(asked, answers, strict=True):
        for got, alone in zip(batched, graph.run([lane], chunk)[0], strict=True):
            np.testing.assert_allclose(got, alone, rtol=0, atol=TOLERANCE)


def test_a_full_batch_is_followed_by_another(recognizer, graph, batches, monkeypatch):
    monkeypatch.setattr("models.batcher._MOST_STEPS", 4 * 32)
    lanes, batcher = lanes_of(recognizer, [20, 21]), Batcher(graph, wait=1)
    answers = together(batcher.run, [lanes] * 5)
    assert sorted(map(len, batches)) == [2, 4, 4]
    assert [[len(lane.log_probs) for lane in answer] for answer in answers] == [[20, 21]] * 5


def test_a_failure_reaches_its_callers_and_no_later_ones(recognizer, graph):
    batcher = Batcher(graph)
    with pytest.raises(Exception, match="features"):
        batcher.run([Lane(np.zeros((34, 7), np.float32))])
    assert len(batcher.run(lanes_of(recognizer, [10]))[0].log_probs) == 10


def test_the_service_batches_uploads_beyond_its_threads(batches, monkeypatch):
    monkeypatch.setattr("models.network._load_cuda", lambda: None)
    monkeypatch.setattr("models.network.CUDA", CPU)
    monkeypatch.setattr("models.network.Batcher", lambda graph: Batcher(graph, wait=1))
    with TestClient(create_app(Settings(device="cuda", threads=1))) as client:
        replies = together(lambda wav: client.post("/v1/phonemes", content=wav).json(), [saved(SAMPLES)] * 6)
    assert max(map(len, batches)) > 1
    assert {reply["text"] for reply in replies} == {replies[0]["text"]}
    assert error_rate(replies[0]["phonemes"]) < 0.15


@pytest.mark.gpu
@pytest.mark.parametrize("pace", [FILE, LIVE])
def test_cuda_agrees_with_the_cpu(graph, pace):
    try:
        on_gpu = Recognizer(device="cuda")
    except PhonecastError as reason:
        pytest.skip(str(reason))
    on_cpu = Recognizer(device="cpu")
    on_cpu.network.run = graph.run

    def probabilities(recognizer, seconds):
        windows = recognizer.windows(opened(np.resize(JOINED, int(seconds * 16000))), pace)
        return np.exp(np.concatenate([window.log_probs for window, _, _ in windows]))

    lengths = [0.1, 2.2, 2.9, 3.5, 20, 70]
    for seconds, got in zip(lengths, together(lambda s: probabilities(on_gpu, s), lengths), strict=True):
        np.testing.assert_allclose(got, probabilities(on_cpu, seconds), atol=0.05)  # CUDA multiplies in TF32
