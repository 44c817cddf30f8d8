"""The hybrids: a framewise network, whose outputs over their priors are the likelihoods of one-state HMMs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn import functional

from benchmarks.paper.data import Example, Speech
from benchmarks.paper.hmm import GIVEN, Alignment, Hmm, frame_classes
from benchmarks.paper.keeping import kept
from benchmarks.paper.network import Blstm, Training
from models.evaluation import Marked
from models.features import Floats
from models.training.paper.network import padded

Alignments = dict[int, Alignment]  # by place in the training set

_PAPERS_NOISE = 0.5
_TYPICAL_FRAMES = 9  # of a phone, which keeps the weighted loss on the scale of the plain one


class Hybrid:
    """With `weighted`, each phone has the same weight in the loss, however long it lasts."""

    def __init__(self, folder: Path, speech: Speech, epochs: int, start: Callable[[], Alignments], weighted: bool):
        self._folder = folder / ("weighted-hybrid" if weighted else "hybrid")
        self._speech, self._epochs, self._start, self._weighted = speech, epochs, start, weighted

    def trained(self) -> tuple[Blstm, Alignments]:
        """Viterbi training: half of the epochs on the alignments given, and the rest on the hybrid's own."""
        training, given = Training(self._folder, self._speech, self._epochs, _PAPERS_NOISE), self._start()
        network = training.run(partial(self._loss, given), list(given), self._epochs // 2)
        own = kept(self._folder / "alignments.pickle", partial(self._realign, network, given))
        return training.run(partial(self._loss, own), list(own), self._epochs), own

    def test(self, priors: bool = True) -> list[Marked]:
        """Without the division by `priors`, the hybrid keeps what it knows of how common each phone is, as CTC does."""
        network, alignments = self.trained()
        hmm, likelihoods = self._join(network, alignments)
        scores = likelihoods if priors else network.listen
        return hmm.test(list(map(scores, self._speech.dev)), list(map(scores, self._speech.test)))

    def _realign(self, network: Blstm, alignments: Alignments) -> Alignments:
        hmm, likelihoods = self._join(network, alignments)
        hmm.kaldi.write_matrices("frames", ((number, likelihoods(self._speech.train[number])) for number in alignments))
        hmm.transcribe(list(alignments))
        hmm.align()
        return hmm.alignments()

    def _join(self, network: Blstm, alignments: Alignments) -> tuple[Hmm, Callable[[Example], Floats]]:
        """The transitions and priors are counted from the alignments, and a phone of two frames for each class."""
        classes, lengths = np.concatenate(list(alignments.values())).T
        phones = np.bincount(classes, minlength=self._speech.classes) + 1
        frames = np.bincount(classes, lengths, self._speech.classes) + 2
        taught = phones if self._weighted else frames  # what the network takes for each class's share
        log_priors = np.log(taught / taught.sum(), dtype=np.float32)
        hmm = Hmm(self._folder, self._speech, GIVEN, states=1, stays=(1 - phones / frames).tolist(), width=1)
        return hmm, lambda example: network.listen(example) - log_priors

    def _loss(self, alignments: Alignments, log_probs: Tensor, lengths: Tensor, numbers: list[int]) -> Tensor:
        targets, _ = padded([frame_classes(alignments[number]) for number in numbers])
        weights, _ = padded([self._weights(alignments[number]) for number in numbers])  # 0 in the padding
        return functional.nll_loss(log_probs.flatten(0, 1), targets.flatten(), reduction="none") @ weights.flatten()

    def _weights(self, alignment: Alignment) -> Floats:
        lengths = alignment[:, 1]
        each = _TYPICAL_FRAMES / lengths if self._weighted else np.ones(len(lengths))
        return np.repeat(each, lengths).astype(np.float32)
