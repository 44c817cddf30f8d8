"""Boundaries against TIMIT's annotators, and pronunciation scores against listeners and against swapped phonemes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pocketsphinx
import typer
from rapidfuzz.distance import Levenshtein

from benchmarks.speech import RATE, row, samples_of, scorable_rows
from models.aligner import AlignedWord
from models.corpora import Utterance, read_corpus
from models.expected import expect_phonemes, expect_text
from models.features import Floats
from models.folder import BUNDLED
from models.phonemes import ARPABET
from models.recognizer import Recognizer
from models.scoring import first_pronunciation

Interval = tuple[str, float, float]

cli = typer.Typer()

_FOLDED = {
    "AX": "AH",
    "AX-H": "AH",
    "AXR": "ER",
    "IX": "IH",
    "UX": "UW",
    "HV": "HH",
    "EL": "L",
    "EM": "M",
    "EN": "N",
    "NX": "N",
    "ENG": "NG",
    "DX": "T",
}


def _pocketsphinx_alignment(samples: Floats, words: list[str]) -> list[list[tuple[str, float, float]]]:
    """Each word's phonemes with their starts and ends. One pass finds the words, another their phonemes."""
    decoder = pocketsphinx.Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    for prepare in (lambda: decoder.set_align_text(" ".join(words)), decoder.set_alignment):
        prepare()
        decoder.start_utt()
        decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
    return [
        [(phone.name, phone.start / 100, (phone.start + phone.duration) / 100) for phone in word]
        for word in decoder.get_alignment()
        if word.name[0] not in "<["
    ]


def _annotated(utterance: Utterance, suffix: str) -> list[Interval]:
    path = utterance.audio.with_suffix(suffix.upper() if utterance.audio.suffix.isupper() else suffix)
    return [
        (label, int(start) / RATE, int(end) / RATE)
        for start, end, label in map(str.split, path.read_text().splitlines())
    ]


def _phones(utterance: Utterance) -> list[Interval]:
    """TIMIT's phones as ours: a stop's closure and release are one."""
    phones: list[Interval] = []
    closure = ""
    for label, start, end in _annotated(utterance, ".phn"):
        if closure and label in (closure, {"t": "ch", "d": "jh"}.get(closure)):
            start = phones.pop()[1]
        closure = label[0] if label.endswith("cl") else ""
        name = (closure or label).upper()
        phones.append((_FOLDED.get(name, name), start, end))
    return phones


def _align(recognizer: Recognizer, utterance: Utterance, phonemes: str = "", text: str = "") -> list[AlignedWord]:
    with utterance.open() as audio:
        model = recognizer.model
        return recognizer.align(audio, expect_text(text, model) if text else [expect_phonemes(phonemes, model)]).words


@cli.command()
def boundaries(timit: Path, model: Path = BUNDLED) -> None:
    """Mean distance of starts and ends, for every word, and for the phones that both sides label alike."""
    recognizer = Recognizer(model, "cpu")
    aligners: dict[str, Callable[[Utterance, list[str]], list[list[Interval]]]] = {
        "phonecast": lambda u, words: [
            [p[:3] for p in w.phonemes] for w in _align(recognizer, u, text=" ".join(words))
        ],
        "PocketSphinx": lambda u, words: _pocketsphinx_alignment(samples_of(u), words),
    }
    row("Aligner", "Words, ms", "Phones, ms", "Words by speaker", "Boundaries")
    for name, align in aligners.items():
        by_speaker: dict[str, list[float]] = {}
        phone_errors = []
        for utterance in scorable_rows(timit):
            words = _annotated(utterance, ".wrd")
            found = align(utterance, [label for label, _, _ in words])
            for (_, start, end), word in zip(words, found, strict=True):
                by_speaker.setdefault(utterance.speaker, []).extend([abs(word[0][1] - start), abs(word[-1][2] - end)])
            true, ours = _phones(utterance), [phone for word in found for phone in word]
            for a, b, size in Levenshtein.opcodes([p[0] for p in true], [p[0] for p in ours]).as_matching_blocks():
                phone_errors += [abs(true[a + k][edge] - ours[b + k][edge]) for k in range(size) for edge in (1, 2)]  # type: ignore[operator]
        word_errors = np.concatenate(list(by_speaker.values()))
        speakers = ", ".join(f"{speaker} {1000 * np.mean(errors):.1f}" for speaker, errors in by_speaker.items())
        row(name, f"{1000 * word_errors.mean():.1f}", f"{1000 * np.mean(phone_errors):.1f}", speakers, len(word_errors))


@cli.command()
def scores(scored: Path, model: Path = BUNDLED) -> None:
    """Pearson's correlation with the manifest's `scores`, over all phonemes."""
    recognizer, pairs = Recognizer(model, "cpu"), list[tuple[float, float]]()
    for utterance in read_corpus(scored, "test"):
        (word,) = _align(recognizer, utterance, " ".join(first_pronunciation(utterance.words)))
        pairs += zip((phoneme.score for phoneme in word.phonemes), utterance.scores, strict=True)
    print(f"Correlation {np.corrcoef(np.array(pairs).T)[0, 1]:.3f} over {len(pairs)} phonemes")


@cli.command()
def swaps(data: Path, model: Path = BUNDLED) -> None:
    """Swaps one expected phoneme in each sentence for a random other."""
    recognizer, random, results = Recognizer(model, "cpu"), np.random.default_rng(0), []
    for utterance in scorable_rows(data):
        said = [
            phoneme.label for word in _align(recognizer, utterance, text=utterance.text) for phoneme in word.phonemes
        ]
        true = said[place := int(random.integers(len(said)))]
        said[place] = random.choice([other for other in ARPABET if other != true])
        swapped = _align(recognizer, utterance, " ".join(said))[0].phonemes[place]
        results.append((swapped.heard == true, swapped.score < 0.5))
    named, low = np.mean(results, axis=0)
    print(f"Of {len(results)} swaps, `heard` is the true phoneme in {named:.1%}; {low:.1%} score under 0.5")


if __name__ == "__main__":
    cli()
