"""The speech of one run: checked, split into training and dev sets, and stored as frames."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.corpora import TIMIT_PHONES, Utterance, read_corpus, refuse
from models.errors import PhonecastError
from models.folder import Description
from models.phonemes import ARPABET
from models.scoring import fewest_steps, first_pronunciation
from models.training.store import Clip

_HELD_OUT = 20  # without --dev, one recording in this many
_SLIPS = 0.02  # of all labels used: so few strangers, each used once, are typing slips and not a new label set
_LONGEST_SECONDS = 120  # the CTC loss of a clip takes memory as the square of its length


@dataclass(frozen=True)
class Corpora:
    """The manifests and folders that the command names."""

    data: Sequence[Path]
    dev: Sequence[Path]
    noise: Sequence[Path]
    scored: Sequence[Path]


@dataclass(frozen=True)
class Clips:
    train: list[Clip]
    dev: dict[str, list[Clip]]
    noise: list[Clip]
    scored: list[Clip]

    def hours(self, model: Description) -> float:
        """Of training speech."""
        return sum(clip.frames for clip in self.train) * model.features.frame_seconds / 3600


class Listing:
    """Reading the lists is quick and names every bad row, so it comes before any audio is read."""

    def __init__(self, corpora: Corpora, phones: bool) -> None:
        """With `phones`, TIMIT is read by its 61 phones."""
        self._phones = phones
        self._train = [read_corpus(path, "train", phones=phones) for path in corpora.data]
        self._dev = {str(path): read_corpus(path, "dev", phones=phones) for path in corpora.dev}
        self._noise = [read_corpus(path, "train", transcribed=False) for path in corpora.noise]
        self._scored = [utterance for path in corpora.scored for utterance in read_corpus(path, "train")]
        refuse(
            [f"{row.origin}: The row needs `phonemes` and their `scores`." for row in self._scored if not row.scores]
        )

    def fingerprint(self) -> str:
        """Of what is said in which files, wherever the folders have moved."""
        digest = hashlib.sha256()
        for corpus in self._train:
            for utterance in corpus:
                digest.update(f"{utterance.audio.name} {first_pronunciation(utterance.words)}".encode())
        return digest.hexdigest()

    def labels(self, known: Sequence[str]) -> tuple[str, ...]:
        """The first of TIMIT's, the `known` set and ARPAbet that the data keeps within, or else the data's own."""
        rows = [utterance for corpus in (*self._train, *self._dev.values(), self._scored) for utterance in corpus]
        uses = Counter(label for row in rows for word in row.words for way in word.pronunciations for label in way)
        for labels in (TIMIT_PHONES, known, ARPABET) if self._phones else (known, ARPABET):
            strays = {label for label in uses if label not in labels}
            if all(uses[label] == 1 for label in strays) and len(strays) <= _SLIPS * uses.total():
                slips = [(row, strays.intersection(first_pronunciation(row.words))) for row in rows if strays]
                refuse(
                    [
                        f"{row.origin}: {min(odd)!r} is no phoneme, and no other row has it: correct it."
                        for row, odd in slips
                        if odd
                    ]
                )
                return tuple(labels)
        return tuple(sorted(uses))

    def store(
        self, store: Callable[[Sequence[Utterance]], list[Clip]], model: Description, most_held: int | None
    ) -> Clips:
        train = [clip for corpus in self._train for clip in store(corpus)]
        dev = {name: store(corpus) for name, corpus in self._dev.items()}
        scored = store(self._scored)
        every = [clip for clips in (train, *dev.values(), scored) for clip in clips]
        refuse([f"{clip.utterance.origin}: {problem}" for clip in every if (problem := _misfit(clip, model))])
        if not dev:
            held = held_out([clip.utterance for clip in train], most_held)
            dev = {"held out": [clip for clip in train if clip.utterance.audio in held]}
            train = [clip for clip in train if clip.utterance.audio not in held]
        return Clips(train, dev, [clip for corpus in self._noise for clip in store(corpus)], scored)


def held_out(utterances: Sequence[Utterance], most: int | None) -> set[Path]:
    """The recordings that stand in for a dev set: a twentieth of them, or `most` if that is fewer."""
    files = list(dict.fromkeys(utterance.audio for utterance in utterances))
    if len(files) < 2:
        raise PhonecastError("One recording cannot be split into training and dev sets: give more, or --dev.")
    return {files[number] for number in np.random.default_rng(0).permutation(len(files))[::_HELD_OUT][:most]}


def _misfit(clip: Clip, model: Description) -> str | None:
    seconds = clip.frames * model.features.frame_seconds
    if seconds > _LONGEST_SECONDS:
        return f"The recording lasts {seconds:.0f} s: cut it into pieces of at most {_LONGEST_SECONDS} s."
    if clip.frames < model.frames_per_step * fewest_steps(clip.utterance.words):
        return f"The transcript is too long for {seconds:.2f} s of audio: correct it, or remove the row."
    return None


def spread(clips: Sequence[Clip], frames: int) -> list[Clip]:
    """An evenly spaced sample of about that many frames."""
    return list(clips[:: max(1, round(sum(clip.frames for clip in clips) / frames))])
