"""Our decoders beside other beam searches, on the model's outputs: their speed, and how probable their answers are."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import fast_ctc_decode
import numpy as np
import typer
from flashlight.lib.text import decoder as flashlight

import decoders
from benchmarks.serving import pinned
from benchmarks.speech import encoded, fixed_minutes, opened, row, scorable_rows, seconds_for
from decoders.paths import collapse
from models.features import Floats
from models.folder import BUNDLED
from models.recognizer import Recognizer
from models.transcriber import decode

Search = Callable[[Floats], Sequence[int]]

_BEAM = 16
_FIRST_LETTER = 0x4E00  # two of the peers answer in text, so each class gets a character


def _peers(classes: int) -> dict[str, Search]:
    logging.getLogger("pyctcdecode").setLevel(logging.ERROR)  # it warns, on import too, that it has no language model
    import pyctcdecode

    letters = [chr(_FIRST_LETTER + number) for number in range(classes)]
    in_python = pyctcdecode.build_ctcdecoder(["", *letters[1:]])

    def numbers(text: str) -> list[int]:
        return [ord(letter) - _FIRST_LETTER for letter in text]

    def in_rust(cut: float) -> Search:
        return lambda log_probs: numbers(fast_ctc_decode.beam_search(np.exp(log_probs), letters, _BEAM, cut)[0])

    def in_cpp(tokens: int, threshold: float) -> Search:
        options = flashlight.LexiconFreeDecoderOptions(
            beam_size=_BEAM,
            beam_size_token=tokens,
            beam_threshold=threshold,
            lm_weight=0,
            sil_score=0,
            log_add=True,
            criterion_type=flashlight.CriterionType.CTC,
        )
        search = flashlight.LexiconFreeDecoder(options, flashlight.ZeroLM(), 0, 0, [])
        return lambda x: collapse(np.array(search.decode(x.ctypes.data, *x.shape)[0].tokens), 0).labels

    return {
        "fast-ctc-decode": in_rust(0.0),
        "flashlight-text": in_cpp(classes, 50),
        "pyctcdecode": lambda log_probs: numbers(in_python.decode(log_probs, beam_width=_BEAM)),
        "fast-ctc-decode, skipping classes under 0.001": in_rust(0.001),
        "flashlight-text, 5 classes a frame within 10 nats": in_cpp(5, 10),
    }


def _answers(search: Search, outputs: list[Floats]) -> list[Sequence[int]]:
    return list(map(search, outputs))


def main(data: Path, minutes: float = 30, model: Path = BUNDLED) -> None:
    recognizer = Recognizer(model, "cpu")
    outputs = [recognizer.lattice(opened(encoded(x))).log_probs for _, x in fixed_minutes(scorable_rows(data), minutes)]
    searches: dict[str, Search] = {
        "`prefix_search`, as the service calls it": lambda x: decode(x, "prefix_search", recognizer.model).labels,
        "`prefix_search`": lambda x: decoders.prefix_search(x).labels,
        "`best_path`": lambda x: decoders.best_path(x).labels,
        **_peers(outputs[0].shape[1]),
    }
    row(f"{len(outputs)} utterances", "µs a step", "Mean ln p", "The first row's is at least as probable, %")
    ours = None
    for name, search in searches.items():
        scores = np.array(list(map(decoders.log_likelihood, outputs, _answers(search, outputs))))
        ours = scores if ours is None else ours
        with pinned(1):
            seconds = seconds_for(partial(_answers, search, outputs), 3)
        step = 1e6 * seconds / sum(map(len, outputs))
        row(name, f"{step:.2f}", f"{scores.mean():.3f}", f"{100 * np.mean(ours >= scores - 1e-9):.1f}")


if __name__ == "__main__":
    typer.run(main)
