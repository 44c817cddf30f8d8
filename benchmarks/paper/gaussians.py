"""The two baselines: three-state HMMs with Gaussian mixtures, by Viterbi training from a flat start."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.paper.data import PAPER, Example, Speech
from benchmarks.paper.hmm import GAUSSIAN, Alignment, Hmm
from benchmarks.paper.keeping import kept
from models.evaluation import Marked
from models.features import Floats
from models.training.paper.inputs import deltas

_STATES = 3
_WIDTH = 3 * PAPER.shape.coefficients
_FIRST_UTTERANCES = 400  # the shortest, on which a flat start finds its way soonest
_MONOPHONE_GAUSSIANS = 8000
_TIED_STATES, _TRIPHONE_GAUSSIANS = 1000, 12_000  # about 950,000 parameters, as the paper's "over 900,000"
_FEWEST_FRAMES = 60  # for each Gaussian, which holds their number down on little speech


class Gaussians:
    """Each stage starts from the files that the one before it kept."""

    def __init__(self, folder: Path, speech: Speech) -> None:
        self._folder, self._speech = folder, speech

    def context_independent(self) -> list[Marked]:
        return self._test(self._restore("context-independent", self._monophones()))

    def context_dependent(self) -> list[Marked]:
        return self._test(self._restore("context-dependent", self._triphones()))

    def alignments(self) -> dict[int, Alignment]:
        """Of the training speech, by the context-dependent HMM."""
        return self._restore("context-dependent", self._triphones()).alignments()

    def _monophones(self) -> dict[str, bytes]:
        return kept(self._folder / "context-independent/trained.pickle", self._train_monophones)

    def _triphones(self) -> dict[str, bytes]:
        return kept(self._folder / "context-dependent/trained.pickle", self._train_triphones)

    def _train_monophones(self) -> dict[str, bytes]:
        hmm, train = self._restore("context-independent", {}), self._speech.train
        self._learn_from(hmm, sorted(range(len(train)), key=lambda n: len(train[n].inputs))[:_FIRST_UTTERANCES])
        hmm.kaldi("align-equal-compiled ark:graphs ark:frames ark:states")
        _reestimate(hmm, np.linspace(0, 600, 16), align_every=1)
        self._learn_from(hmm, range(len(train)))
        hmm.align()
        _reestimate(hmm, [*np.geomspace(800, _MONOPHONE_GAUSSIANS, 14), 0, 0, 0, 0], align_every=6)
        return _files(hmm)

    def _train_triphones(self) -> dict[str, bytes]:
        """A decision tree ties the states, by questions from clustering the phones. A pause has no context."""
        hmm, everything = self._restore("context-dependent", self._monophones()), range(len(self._speech.train))
        kaldi = hmm.kaldi
        kaldi.write_matrices("frames", enumerate(_frames(self._speech.train)))
        kaldi.write_rows("phones", ([phone] for phone in hmm.phones))
        kaldi.write_rows("roots", (["shared", "split", phone] for phone in hmm.phones))
        kaldi("acc-tree-stats --ci-phones=1 model ark:frames ark:states contexts")
        kaldi("cluster-phones contexts phones clusters")
        kaldi("compile-questions topology clusters questions")
        kaldi(f"build-tree --max-leaves={_TIED_STATES} contexts roots questions topology tree")
        kaldi("gmm-init-model tree contexts topology tied")
        kaldi("convert-ali model tied tree ark:states ark:tied-states")
        (kaldi.folder / "tied").replace(kaldi.folder / "model")
        (kaldi.folder / "tied-states").replace(kaldi.folder / "states")
        hmm.transcribe(everything)
        _reestimate(hmm, [*np.geomspace(2 * _TIED_STATES, _TRIPHONE_GAUSSIANS, 14), 0, 0, 0, 0], align_every=6)
        return _files(hmm)

    def _restore(self, name: str, files: dict[str, bytes]) -> Hmm:
        hmm = Hmm(self._folder / name, self._speech, GAUSSIAN, _STATES, [0.75] * self._speech.classes, _WIDTH)
        for file, content in files.items():
            (hmm.kaldi.folder / file).write_bytes(content)
        return hmm

    def _learn_from(self, hmm: Hmm, numbers: Sequence[int]) -> None:
        hmm.kaldi.write_matrices("frames", zip(numbers, _frames(self._speech.train[n] for n in numbers), strict=True))
        hmm.transcribe(numbers)

    def _test(self, hmm: Hmm) -> list[Marked]:
        sizes = dict(line.rsplit(" ", 1) for line in hmm.kaldi("gmm-info model").splitlines())
        print(f"{hmm.kaldi.folder.name}: {sizes['number of pdfs']} states, {sizes['number of gaussians']} Gaussians")
        return hmm.test(_frames(self._speech.dev), _frames(self._speech.test))


def _frames(examples: Iterable[Example]) -> list[Floats]:
    """The networks' inputs, and second differences too: a Gaussian sees no frame but its own."""
    return [np.hstack([e.inputs, deltas(e.inputs[:, PAPER.shape.coefficients :])]) for e in examples]


def _reestimate(hmm: Hmm, gaussians: Iterable[float], align_every: int) -> None:
    """One round for each number of Gaussians to split up to; 0 splits none."""
    for done, count in enumerate(gaussians, start=1):
        hmm.kaldi("gmm-acc-stats-ali model ark:frames ark:states statistics")
        hmm.kaldi(f"gmm-est --mix-up={count:.0f} --power=0.25 --min-count={_FEWEST_FRAMES} model statistics model")
        if done % align_every == 0:
            hmm.align()


def _files(hmm: Hmm) -> dict[str, bytes]:
    return {name: (hmm.kaldi.folder / name).read_bytes() for name in ("tree", "model", "states")}
