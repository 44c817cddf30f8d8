"""Two recognisers trained elsewhere, on the same test: one checks our HMM, and the other is what phonecast serves."""

from benchmarks import peers
from benchmarks.paper.data import Speech
from benchmarks.speech import encoded, samples_of
from models.evaluation import Marked, mark
from models.folder import BUNDLED


def pocketsphinx_phones(speech: Speech) -> list[Marked]:
    return _test(peers.pocketsphinx(), speech)


def bundled_model(speech: Speech) -> list[Marked]:
    return _test(peers.phonecast(BUNDLED, "cpu"), speech)


def _test(listen: peers.Listener, speech: Speech) -> list[Marked]:
    return [mark(example.utterance, listen(encoded(samples_of(example.utterance)))) for example in speech.test]
