"""Where a run starts: random weights, or another model's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from models.folder import FLOAT_GRAPH, Description, Run, read_description
from models.training.data import spread
from models.training.network import CONTEXT_FRAMES, FRAMES_PER_STEP, Network, TimingHead
from models.training.nodes import read_weights
from models.training.recipe import Recipe
from models.training.store import Clip

_STATISTICS_FRAMES = 200_000


def new_description(
    name: str, labels: tuple[str, ...], recipe: Recipe, origin: Description | None, run: Run
) -> Description:
    if origin:
        weights = origin.score_weights if labels == origin.labels else ()  # there is one for each label
        return origin.model_copy(update={"name": name, "labels": labels, "score_weights": weights, "run": run})
    return Description(
        name=name,
        labels=labels,
        features=recipe.features,
        frames_per_step=FRAMES_PER_STEP,
        context_frames=CONTEXT_FRAMES,
        shape=recipe.shape,
        run=run,
    )


def new_network(model: Description, clips: Sequence[Clip]) -> Network:
    network = Network(model.shape, model.features.filters, len(model.labels) + 1)
    log_mel = np.log(np.concatenate([clip.energies() for clip in spread(clips, _STATISTICS_FRAMES)]))
    network.mean.copy_(torch.from_numpy(log_mel.mean(axis=0, dtype=np.float64)))
    network.scale.fill_(1 / max(1.0, float(log_mel.std())))  # one for all bands, which keeps a gain a plain shift
    return network


def continued_network(model: Description, source: Path) -> Network:
    """With another label set, the output layers are new but for the labels that both sets have."""
    network = Network(model.shape, model.features.filters, len(model.labels) + 1)
    weights = read_weights(source / FLOAT_GRAPH)
    if "timing.output.weight" in weights:
        network.timing = TimingHead(model.features.filters, len(model.labels) + 1)
    known = {label: row for row, label in enumerate((None, *read_description(source).labels))}
    shared = {row: known[label] for row, label in enumerate((None, *model.labels)) if label in known}
    for name, fresh in network.state_dict().items():
        if "output" in name.split("."):
            fresh[list(shared)] = weights[name][list(shared.values())]
            weights[name] = fresh
    network.load_state_dict(weights)
    return network
