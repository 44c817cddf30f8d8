"""The speech that every system learns from, is tuned on and is tested on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.speech import fixed_minutes
from models.corpora import TIMIT_PHONES, Utterance, read_corpus, refuse
from models.errors import PhonecastError
from models.evaluation import Marked, mark, scorable
from models.features import Floats, MelStream, cepstra
from models.phonemes import ARPABET
from models.scoring import fewest_steps, first_pronunciation
from models.training.data import held_out
from models.training.paper.inputs import paper_inputs
from models.training.recipe import PaperRecipe, read_recipe

_recipe = read_recipe("paper")
assert isinstance(_recipe, PaperRecipe)
PAPER = _recipe
FEATURES = PAPER.features.model_copy(update={"window": 400, "hop": 160})  # 25 ms frames, every 10 ms

_MINUTES = (240, 10, 30)  # of training, dev and test speech, from a corpus other than TIMIT


@dataclass(frozen=True)
class Example:
    utterance: Utterance
    inputs: Floats  # (frames, 26), normalised


@dataclass(frozen=True)
class Speech:
    labels: tuple[str, ...]
    train: list[Example]
    dev: list[Example]
    test: list[Example]

    @property
    def is_timit(self) -> bool:
        return self.labels == TIMIT_PHONES

    @property
    def classes(self) -> int:
        """Class 0 is CTC's blank, and the other systems' pause between words; `labels[i]` is class i + 1."""
        return len(self.labels) + 1

    def summary(self) -> str:
        return "\n".join(
            f"{name}: {len(part)} utterances by {len({e.utterance.speaker for e in part})} speakers, "
            f"{sum(len(e.inputs) for e in part) * FEATURES.frame_seconds / 60:.1f} minutes"
            for name, part in (("Training", self.train), ("Dev", self.dev), ("Test", self.test))
        )

    def words(self, example: Example) -> list[list[int]]:
        """The classes of each word's first pronunciation: what every system is taught."""
        return [[self.labels.index(name) + 1 for name in word.pronunciations[0]] for word in example.utterance.words]

    def target(self, example: Example) -> list[int]:
        return [label for word in self.words(example) for label in word]

    def marked(self, examples: Sequence[Example], heard: Sequence[Sequence[int]]) -> list[Marked]:
        return [
            mark(example.utterance, [self.labels[number - 1] for number in classes if number])
            for example, classes in zip(examples, heard, strict=True)
        ]


def read_speech(train: Path, dev: Path | None, test: Path | None) -> Speech:
    """TIMIT is used whole, in the paper's split. Of other corpora, a seeded sample of what CMUdict can spell."""
    learning, testing = read_corpus(train, "train", phones=True), read_corpus(test or train, "test", phones=True)
    if dev:
        tuning = read_corpus(dev, "dev", phones=True)
    else:
        held = held_out(learning, PAPER.descent.held_out)
        learning, tuning = [u for u in learning if u.audio not in held], [u for u in learning if u.audio in held]
    if {u.audio.resolve() for u in testing} & {u.audio.resolve() for u in learning + tuning}:
        raise PhonecastError("The test speech is also training or dev speech: give --test another set.")
    parts = [scorable(part) for part in (learning, tuning, testing)]
    if not all(parts):
        raise PhonecastError("Every sentence of one set has a word that the dictionary lacks: give more speech.")
    used = {label for part in parts for utterance in part for label in first_pronunciation(utterance.words)}
    is_timit = used <= set(TIMIT_PHONES)
    if not is_timit and not used <= set(ARPABET):
        raise PhonecastError("The sets must all be labelled in ARPAbet, or all in TIMIT's phones.")

    sets = [_examples(part, math.inf if is_timit else minutes) for part, minutes in zip(parts, _MINUTES, strict=True)]
    frames = np.concatenate([example.inputs for example in sets[0]])
    scale = (1 / frames.std(axis=0, dtype=np.float64)).astype(np.float32)
    return Speech(
        TIMIT_PHONES if is_timit else ARPABET,
        *([Example(example.utterance, example.inputs * scale) for example in part] for part in sets),
    )


def _examples(utterances: Sequence[Utterance], minutes: float) -> list[Example]:
    """Each loses its own mean, and with it the colour of its microphone."""
    examples = []
    for utterance, samples in fixed_minutes(utterances, minutes):
        mfcc = cepstra(MelStream(FEATURES).push(samples, last=True), FEATURES)
        if len(mfcc) < fewest_steps(utterance.words):
            refuse([f"{utterance.origin}: The transcript is too long for its audio: correct it, or remove the row."])
        inputs = paper_inputs(mfcc, PAPER.shape.coefficients)
        examples.append(Example(utterance, inputs - inputs.mean(axis=0)))
    return examples
