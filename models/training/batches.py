"""Clips of like length, stretched to one length: packed sequences train eight times slower on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from models.features import FeatureSettings, Floats, cepstra
from models.lexicon import Word
from models.scoring import fewest_steps
from models.training.augment import Augmenter
from models.training.network import CONTEXT_FRAMES, FRAMES_PER_STEP
from models.training.recipe import DefaultRecipe
from models.training.store import Clip

_POOL = 1024  # clips held in memory and sorted together
_LARGEST_BATCH = 3  # times the recipe's seconds, however few clips that is
_WIDEST_SPREAD = 2  # times the shortest clip of a batch
_CUT_SHARE = (0.03, 0.35)  # of a clip's cuts that are made, drawn anew each time
_SHORTEST_EXCERPT = 35  # frames

Cut = tuple[int, int]  # how many words, and how many frames, come before it
FindCuts = Callable[[Sequence[Clip]], dict[Clip, list[Cut]]]
Piece = tuple[Floats, tuple[Word, ...]]  # mel energies, and what is said in them


@dataclass(frozen=True)
class Example:
    energies: Floats | None  # None for noise alone
    words: tuple[Word, ...]
    frames: int  # once stretched


@dataclass(frozen=True)
class Batch:
    mfcc: Floats  # (clips, frames with context, filters)
    keep: Floats  # the same shape
    words: list[tuple[Word, ...]]


def fewest_frames(words: Sequence[Word]) -> int:
    return FRAMES_PER_STEP * fewest_steps(words)


def with_context(energies: Floats, settings: FeatureSettings) -> Floats:
    """(clips, frames, filters) energies as the network's input: whole steps, with the edge frames repeated."""
    frames = energies.shape[1]
    places = np.arange(-CONTEXT_FRAMES, frames + -frames % FRAMES_PER_STEP + CONTEXT_FRAMES)
    return cepstra(energies.take(places, axis=1, mode="clip"), settings)


def excerpts(clip: Clip, cuts: Sequence[Cut], random: Generator) -> Iterator[Piece]:
    """The whole clip, as words and phrases with no silence around them, between some of its `cuts`."""
    share, made = random.uniform(*_CUT_SHARE), [(0, 0)]
    for count, frame in cuts:
        if random.random() < share and min(frame - made[-1][1], clip.frames - frame) >= _SHORTEST_EXCERPT:
            made.append((count, frame))
    energies, words = clip.energies(), clip.utterance.words
    for (first_word, first), (end_word, end) in pairwise([*made, (len(words), clip.frames)]):
        yield energies[first:end], words[first_word:end_word]


class Batcher:
    def __init__(
        self,
        clips: Sequence[Clip],
        find_cuts: FindCuts | None,
        augmenter: Augmenter,
        recipe: DefaultRecipe,
        settings: FeatureSettings,
    ) -> None:
        self._clips, self._recipe, self._settings = clips, recipe, settings
        self._augmenter, self._find_cuts = augmenter, find_cuts
        self._cuts: dict[Clip, list[Cut]] = {}

    def groups(self, random: Generator) -> Iterator[list[Example]]:
        """The examples of one batch after another, for ever, each clip once an epoch."""
        while True:
            order = random.permutation(len(self._clips))
            for pool in np.array_split(order, -(-len(order) // _POOL)):
                pieces = self._pieces([self._clips[number] for number in pool], random)
                groups = self._group([self._example(*piece, random) for piece in pieces], random)
                yield from (groups[number] for number in random.permutation(len(groups)))

    def seconds(self, examples: Sequence[Example]) -> float:
        return sum(example.frames for example in examples) * self._settings.frame_seconds

    def batch(self, examples: Sequence[Example], random: Generator) -> Batch:
        frames = max(round(np.mean([e.frames for e in examples])), *(int(0.92 * e.frames) for e in examples))
        frames = max(frames, *(fewest_frames(example.words) for example in examples))
        frames += -frames % FRAMES_PER_STEP
        energies = [
            self._augmenter.speechless(frames, random)
            if example.energies is None
            else self._augmenter.speech(example.energies, frames, random)
            for example in examples
        ]
        mfcc = with_context(np.stack(energies), self._settings)
        keep = np.stack([self._augmenter.mask(mfcc.shape[1], random) for _ in examples])
        return Batch(mfcc, keep, [example.words for example in examples])

    def _pieces(self, clips: list[Clip], random: Generator) -> Iterator[Piece]:
        chosen = {clip for clip in clips if random.random() < self._recipe.augment.excerpts}
        if self._find_cuts:
            self._cuts |= self._find_cuts([clip for clip in clips if clip in chosen and clip not in self._cuts])
        for clip in clips:
            yield from excerpts(clip, self._cuts.get(clip, []) if clip in chosen else [], random)

    def _example(self, whole: Floats, words: tuple[Word, ...], random: Generator) -> Example:
        trimmed = self._augmenter.trim(whole, random)
        energies = trimmed if len(trimmed) >= 1.5 * fewest_frames(words) else whole  # a bang is not speech
        frames = max(1, round(len(energies) * random.uniform(*self._recipe.augment.stretch)))
        return Example(energies, words, frames)

    def _group(self, examples: list[Example], random: Generator) -> list[list[Example]]:
        batching = self._recipe.batches
        examples += [Example(None, (), example.frames) for example in examples if random.random() < batching.speechless]
        budget = batching.seconds / self._settings.frame_seconds
        groups: list[list[Example]] = []
        for example in sorted(examples, key=lambda example: example.frames):
            group = groups[-1] if groups else []
            size = len(group) * example.frames
            full = size >= _LARGEST_BATCH * budget or (size >= budget and len(group) >= batching.clips)
            if not group or full or example.frames > _WIDEST_SPREAD * group[0].frames:
                groups.append([example])
            else:
                group.append(example)
        return groups
