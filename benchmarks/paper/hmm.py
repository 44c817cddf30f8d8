"""Left-to-right phone HMMs in Kaldi: alignment, and recognition with no language model.

Gaussian mixtures and networks share all of this; they differ in where a frame's likelihoods come from. Kaldi keeps 0
for "nothing", so its phone numbers are our classes plus one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.paper.data import Speech
from benchmarks.paper.kaldi import Kaldi
from decoders.checks import Indices
from models.evaluation import Marked, report
from models.features import Floats

Alignment = Indices  # (phones, 2): each one's class, and how many frames it lasts

_BEAM = 45  # nats, beyond the insertion penalty
_PENALTY_STEPS = (4, -4, 2, -2, 1, -1)  # nats: coarse ones first, so that a ripple does not end the search


@dataclass(frozen=True)
class Likelihoods:
    """Kaldi's programs for one source of likelihoods, and the insertion penalty at which its tuning starts."""

    aligner: str
    decoder: str
    penalty: int


GAUSSIAN = Likelihoods("gmm-align-compiled", "gmm-decode-faster", penalty=14)
GIVEN = Likelihoods("align-compiled-mapped", "decode-faster-mapped", penalty=4)


class Hmm:
    """The files `tree` and `model` in a folder. It starts context-independent, with one Gaussian for all states."""

    def __init__(
        self, folder: Path, speech: Speech, likelihoods: Likelihoods, states: int, stays: Sequence[float], width: int
    ) -> None:
        """`stays` is each class's probability of keeping its state for another frame."""
        self.kaldi, self._speech, self._likelihoods = Kaldi(folder), speech, likelihoods
        self.phones = range(1, speech.classes + 1)
        entries = (_topology(phone, states, stay) for phone, stay in zip(self.phones, stays, strict=True))
        self.kaldi.write_rows("topology", [["<Topology>", *entries, "</Topology>"]])
        self.kaldi(f"gmm-init-mono topology {width} model tree")

    def transcribe(self, numbers: Sequence[int]) -> None:
        """Sets the training utterances to align. A pause may come between words, unless the labels mark pauses."""
        speech, gap = self._speech, self.phones.stop
        self.kaldi.write_fst("lexicon", [(0, gap, 0), (1, gap, 0), *((phone, phone, 0) for phone in self.phones[1:])])
        gaps = [] if speech.is_timit else [gap]
        rows = []
        for number in numbers:
            words = ([label + 1 for label in word] + gaps for word in speech.words(speech.train[number]))
            rows.append([number, *gaps, *(phone for word in words for phone in word)])
        self.kaldi.write_rows("transcripts", rows)
        self.kaldi("compile-train-graphs tree model lexicon ark:transcripts ark:graphs")

    def align(self) -> None:
        """Viterbi alignment of the file `frames`, to the file `states`. It leaves out an utterance that cannot fit."""
        scales = "--acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"
        self.kaldi(f"{self._likelihoods.aligner} {scales} model ark:graphs ark:frames ark:states")

    def alignments(self) -> dict[int, Alignment]:
        printed = self.kaldi("ali-to-phones --write-lengths model ark:states ark,t:-").replace(";", "")
        rows = map(str.split, printed.splitlines())
        return {int(key): np.array(row, np.intp).reshape(-1, 2) - np.array([1, 0]) for key, *row in rows}

    def test(self, dev: Sequence[Floats], test: Sequence[Floats]) -> list[Marked]:
        """Recognises the test set's frames, at the insertion penalty that is best for the dev set's."""
        for name, frames in (("dev", dev), ("test", test)):
            self.kaldi.write_matrices(name, enumerate(frames))
        self._write_loop("loop", 0)
        self.kaldi("compile-graph tree model loop loop unpenalised")

        @cache
        def dev_error(penalty: int) -> float:
            rate = report(self._speech.marked(self._speech.dev, self._recognise("dev", penalty, len(dev)))).error_rate
            print(f"{self.kaldi.folder.name}: penalty {penalty}, dev error rate {rate:.2%}", flush=True)
            return rate

        best = self._likelihoods.penalty
        for step in _PENALTY_STEPS:
            while dev_error(best + step) < dev_error(best):
                best += step
        return self._speech.marked(self._speech.test, self._recognise("test", best, len(test)))

    def _write_loop(self, name: str, penalty: int) -> None:
        self.kaldi.write_fst(name, ((phone, phone, penalty) for phone in self.phones[self._speech.is_timit :]))

    def _recognise(self, frames: str, penalty: int, count: int) -> list[list[int]]:
        self._write_loop("penalty", penalty)
        self.kaldi("fstcompose unpenalised penalty graph")
        options = f"--acoustic-scale=1 --beam={_BEAM + max(0, penalty)}"
        heard = self.kaldi.table(f"{self._likelihoods.decoder} {options} model graph ark:{frames} ark,t:-")
        return [[phone - 1 for phone in heard.get(number, [])] for number in range(count)]


def frame_classes(alignment: Alignment) -> Indices:
    return np.repeat(alignment[:, 0], alignment[:, 1])


def _topology(phone: int, states: int, stay: float) -> str:
    chain = " ".join(
        f"<State> {state} <PdfClass> {state} <Transition> {state} {stay} <Transition> {state + 1} {1 - stay} </State>"
        for state in range(states)
    )
    return f"<TopologyEntry> <ForPhones> {phone} </ForPhones> {chain} <State> {states} </State> </TopologyEntry>"
