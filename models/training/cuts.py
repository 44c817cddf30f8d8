"""Where a clip can be cut between two words, by a network that is already trained."""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import accumulate

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from decoders.checks import Indices
from decoders.paths import collapse
from models.features import Floats
from models.folder import Description
from models.intervals import place
from models.lexicon import Word
from models.scoring import first_pronunciation
from models.training.batches import Cut, with_context
from models.training.hardware import fast_precision
from models.training.network import FRAMES_PER_STEP, Network
from models.training.store import Clip

_BATCH_FRAMES = 10_000


def find_cuts(network: Network, model: Description, pool: Executor, clips: Sequence[Clip]) -> dict[Clip, list[Cut]]:
    """The boundaries between words at which the network hears the phonemes on both sides rightly."""
    sentences = sorted((clip for clip in clips if len(clip.utterance.words) > 1), key=lambda clip: clip.frames)
    batches: list[list[Clip]] = []
    for clip in sentences:
        if not batches or len(batches[-1]) * clip.frames > _BATCH_FRAMES:
            batches.append([])
        batches[-1].append(clip)
    found = pool.map(lambda batch: _batch_cuts(network, model, batch), batches)
    return dict(zip(sentences, (cuts for batch in found for cuts in batch), strict=True))


@torch.no_grad()
def _batch_cuts(network: Network, model: Description, clips: list[Clip]) -> list[list[Cut]]:
    assert network.timing
    frames, device = np.arange(clips[-1].frames), network.mean.device
    energies = np.stack([clip.energies().take(frames, axis=0, mode="clip") for clip in clips])
    mfcc = torch.from_numpy(with_context(energies, model.features)).to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=fast_precision(device) == torch.bfloat16):
        paths = network(mfcc).log_probs.argmax(2).T.cpu().numpy()
    timings = network.timing(network.spectra(mfcc)[:, 0]).unflatten(1, (-1, FRAMES_PER_STEP)).cpu().numpy()
    return [_cuts(clip.utterance.words, paths[row], timings[row], model) for row, clip in enumerate(clips)]


def _cuts(words: Sequence[Word], path: Indices, timing: Floats, model: Description) -> list[Cut]:
    heard = collapse(path, 0)
    firsts, ends = place(timing, heard.labels, heard.starts, heard.ends)
    agreed = Levenshtein.opcodes(model.classes(first_pronunciation(words)), heard.labels).as_matching_blocks()
    following = {run.a + step: run.b + step for run in agreed for step in range(1, run.size)}
    openings = enumerate(accumulate(len(word.pronunciations[0]) for word in words), start=1)
    return [(count, int(ends[at - 1] + firsts[at]) // 2) for count, first in openings if (at := following.get(first))]
