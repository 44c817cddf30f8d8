"""`phonecast train`: from lists of recordings to a model folder."""

import hashlib
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from rich.progress import Progress

from models.corpora import Utterance
from models.errors import PhonecastError
from models.evaluation import Marked, recognize_and_mark, report, scorable
from models.folder import DESCRIPTION, FLOAT_GRAPH, UNCALIBRATED, Description, Run, read_description
from models.recognizer import Recognizer
from models.training.augment import Augmenter
from models.training.batches import Batcher
from models.training.calibration import fit_confidence, fit_keyword_tolerance, fit_scores, listen
from models.training.data import Clips, Corpora, spread
from models.training.hardware import prepare_process
from models.training.learner import Learner
from models.training.recipe import Recipe
from models.training.schedule import run_schedule
from models.training.start import continued_network, new_description, new_network
from models.training.store import store_clips
from models.training.timing import MOST_FRAMES, fit_timing
from models.training.workspace import Workspace

_CALIBRATION_FRAMES = 90_000  # of each dev set
_HOURS_FOR_FULL_RATE = 10
_TIMING_FRAMES_A_STEP = 2000  # so that a short run is not followed by a long fit


def train(
    recipe: Recipe,
    corpora: Corpora,
    out: Path,
    source: Path | None,
    threads: int,
    progress: Progress,
) -> None:
    workspace = Workspace(out)
    origin = read_description(source) if source else None
    run = Run(fingerprint=_fingerprint(recipe, corpora, source))
    model = new_description(workspace.out.name, corpora.labels(origin.labels if origin else ()), recipe, origin, run)

    checkpoint = workspace.load_checkpoint()
    finished = read_description(workspace.out) if (workspace.out / DESCRIPTION).exists() else None
    earlier = Run(**checkpoint["run"]) if checkpoint else finished.run if finished else run
    if earlier.fingerprint != run.fingerprint:
        place = workspace.folder if checkpoint else out
        raise PhonecastError(
            f"{place} holds a run with other data, recipe or --from: choose another --out, or delete it."
        )
    if finished and not checkpoint and earlier.minutes >= recipe.minutes:
        progress.print(f"{out} has already trained for {earlier.minutes:.3g} minutes: raise --minutes to resume.")
        return

    workspace.open()
    prepare_process()
    store = partial(store_clips, settings=model.features, folder=workspace.folder, threads=threads, progress=progress)
    clips = corpora.store(store, model.features)
    torch.manual_seed(recipe.seed)
    start = workspace.out if finished else source
    network = continued_network(model, start) if start else new_network(model, clips.train)
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    hours = sum(clip.frames for clip in clips.train) * model.features.frame_seconds / 3600
    progress.print(
        f"{len(clips.train)} clips, {hours:.2f} hours, {len(model.labels)} labels, on the {network.mean.device}"
    )

    if not model.is_arpabet:
        progress.print(
            f"The labels are not ARPAbet, so the model will take no text. They are: {' '.join(model.labels)}"
        )

    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        learner = Learner(network, model, recipe, pool, threads)
        if checkpoint:
            network.load_state_dict(checkpoint["network"])
            learner.optimiser.load_state_dict(checkpoint["optimiser"])
        if earlier.steps:
            progress.print(f"Resuming at step {earlier.steps}, {earlier.minutes:.2f} minutes in")
        peak = recipe.optimiser.rate_from if origin else recipe.optimiser.rate
        if origin and origin.labels == model.labels:  # at the full rate, minutes of speech erase what the model knew
            peak *= min(1, hours / _HOURS_FOR_FULL_RATE) ** 0.5
        augmenter = Augmenter(recipe.augment, model.features, clips.noise)
        batcher = Batcher(clips.train, augmenter, recipe, model.features)
        run = run_schedule(learner, batcher, clips.dev, recipe, earlier, peak, source is not None, workspace, progress)
        if run.steps:
            progress.print("Fitting the timing, confidences, scores and keyword threshold")
            sample = spread(clips.train, min(MOST_FRAMES, run.steps * _TIMING_FRAMES_A_STEP))
            fit_timing(network, sample, learner.spikes(sample), augmenter, model.features)

        model = model.model_copy(update={"run": run})
        workspace.write_graphs(network)
        if run.steps:
            workspace.describe(model.model_copy(update={"calibration": UNCALIBRATED}))
            model = _calibrated(model, Recognizer(workspace.draft, "cpu"), clips, pool, progress)
    workspace.describe(model)
    workspace.publish()
    progress.print(f"Wrote {out}")


def _calibrated(
    model: Description, recognizer: Recognizer, clips: Clips, pool: Executor, progress: Progress
) -> Description:
    """Fits to the exported int8 graph, through the path that users' audio takes."""
    marked: list[Marked] = []
    dev: list[Utterance] = []
    for name, part in clips.dev.items():
        utterances = [clip.utterance for clip in spread(part, _CALIBRATION_FRAMES)]
        utterances = scorable(utterances) or utterances
        own = list(pool.map(partial(recognize_and_mark, recognizer), utterances))
        progress.print(f"Exported: dev error rate {report(own).error_rate:.1%} ({name})")
        marked += own
        dev += utterances
    plain, judged = (
        list(pool.map(partial(listen, recognizer), part)) for part in (dev, [c.utterance for c in clips.scored])
    )
    fitted = {
        "calibration": fit_confidence(marked),
        "score_weights": fit_scores(plain, judged, model),
        "keyword_tolerance": fit_keyword_tolerance(plain, model),
    }
    return model.model_copy(update=fitted)


def _fingerprint(recipe: Recipe, corpora: Corpora, source: Path | None) -> str:
    digest = hashlib.sha256((recipe.model_dump_json(exclude={"minutes"}) + corpora.fingerprint()).encode())
    digest.update((source / FLOAT_GRAPH).read_bytes() if source else b"")
    return digest.hexdigest()[:16]
