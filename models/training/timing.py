"""Fits the timing head with no labelled boundaries: it learns its own, between the BLSTM's spikes.

Each round cuts the clips with the head as it stands, and trains it on those cuts. In the first rounds it sees one frame
at a time, so it cannot learn the spikes' lag and has to move the cuts to where the sound changes.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from decoders import Decoding
from models.features import FeatureSettings, Floats
from models.intervals import place
from models.training.augment import Augmenter
from models.training.batches import with_context
from models.training.network import CONTEXT_FRAMES, FRAMES_PER_STEP, Network, TimingHead
from models.training.store import Clip

MOST_FRAMES = 600_000

_ROUNDS = ((0, 1), (0, 1), (0, 1), (0, 1), (CONTEXT_FRAMES, 1), (CONTEXT_FRAMES, 4))  # (frames seen each side, passes)
_BATCH = 512
_FEWEST_STEPS = 20
_RATE, _RATE_FROM = 4e-3, 2e-4
_NO_TARGET = -1


def fit_timing(
    network: Network, clips: Sequence[Clip], spikes: Sequence[Decoding], augmenter: Augmenter, settings: FeatureSettings
) -> None:
    """A head that the network already has is adjusted by the last round alone, so a little data does not undo it."""
    random, device = np.random.default_rng(0), network.mean.device

    def spectrum(energies: Floats) -> Tensor:
        return network.spectra(torch.from_numpy(with_context(energies[None], settings)).to(device))[0, 0].clone()

    clean = [spectrum(clip.energies()) for clip in clips]
    rounds, rate = (_ROUNDS[-1:], _RATE_FROM) if network.timing else (_ROUNDS, _RATE)
    for reach, passes in rounds:
        targets = torch.cat([_targets(network.timing, *clip) for clip in zip(clean, spikes, strict=True)]).to(device)
        network.timing = network.timing or TimingHead(settings.filters, network.output.out_features).to(device)
        for done in range(passes):
            altered = [spectrum(augmenter.in_time(clip.energies(), random)) for clip in clips] if reach else []
            _learn(network.timing, torch.cat(altered or clean), targets, reach, rate * (1 - done / passes), random)


@torch.no_grad()
def _targets(head: TimingHead | None, spectrum: Tensor, spikes: Decoding) -> Tensor:
    steps = (len(spectrum) - 2 * CONTEXT_FRAMES) // FRAMES_PER_STEP
    timing = np.empty((steps, FRAMES_PER_STEP, 0), np.float32)
    if head:
        timing = head(spectrum[None]).reshape(steps, FRAMES_PER_STEP, -1).cpu().numpy()
    targets = np.zeros(steps * FRAMES_PER_STEP, np.int64)
    firsts, ends = place(timing, spikes.labels, spikes.starts, spikes.ends)
    for label, first, end in zip(spikes.labels, firsts, ends, strict=True):
        targets[first:end] = label
    return torch.from_numpy(np.pad(targets, CONTEXT_FRAMES, constant_values=_NO_TARGET))


def _learn(head: TimingHead, spectra: Tensor, targets: Tensor, reach: int, rate: float, random: Generator) -> None:
    frames = torch.nonzero(targets != _NO_TARGET)[:, 0]
    # With the classes' frequencies added here, the head learns likelihoods, and a common class gains no frames by it.
    log_priors = torch.bincount(targets[frames], minlength=head.output.out_features).log1p()
    nearby = torch.arange(-CONTEXT_FRAMES, CONTEXT_FRAMES + 1, device=spectra.device)
    seen = (nearby.abs() <= reach).float()
    optimiser = torch.optim.AdamW(head.parameters(), fused=True)
    steps = max(_FEWEST_STEPS, len(frames) // _BATCH)
    for step in range(steps):
        batch = frames[random.integers(len(frames), size=_BATCH)]
        scores = head(spectra[batch[:, None] + nearby] * seen[:, None])[:, 0]
        optimiser.zero_grad()
        functional.cross_entropy(scores + log_priors, targets[batch]).backward()  # type: ignore[no-untyped-call]
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.step()
    with torch.no_grad():
        head.first.weight *= seen.repeat_interleave(spectra.shape[1])
