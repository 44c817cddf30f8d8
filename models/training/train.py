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
from models.training.calibration import fit_confidence, fit_keyword_tolerance, fit_scores, listen
from models.training.data import Clips, Corpora, Listing, spread
from models.training.hardware import prepare_process
from models.training.recipe import PaperRecipe, Recipe
from models.training.schedule import run_schedule
from models.training.start import new_description, new_learner
from models.training.store import store_clips
from models.training.workspace import Workspace

_CALIBRATION_FRAMES = 90_000  # of each dev set


def train(
    recipe: Recipe,
    corpora: Corpora,
    out: Path,
    source: Path | None,
    threads: int,
    progress: Progress,
) -> None:
    listing = Listing(corpora, phones=isinstance(recipe, PaperRecipe))
    workspace = Workspace(out)
    origin = read_description(source) if source else None
    run = Run(fingerprint=_fingerprint(recipe, listing, source))

    checkpoint = workspace.load_checkpoint()
    finished = read_description(workspace.out) if (workspace.out / DESCRIPTION).exists() else None
    earlier = Run(**checkpoint["run"]) if checkpoint else finished.run if finished else run
    if earlier.fingerprint != run.fingerprint:
        place = workspace.folder if checkpoint else out
        raise PhonecastError(
            f"{place} holds a run with other data, recipe or --from: choose another --out, or delete it."
        )
    if finished and not checkpoint and earlier.is_over(recipe.minutes):
        advice = "it stopped early, so more would not help" if earlier.stopped_early else "raise --minutes to resume"
        progress.print(f"{out} has already trained for {earlier.minutes:.3g} minutes: {advice}.")
        return

    labels = listing.labels(origin.labels if origin else ())
    model = new_description(workspace.out.name, labels, recipe, origin, earlier)
    workspace.open()
    prepare_process()
    store = partial(store_clips, settings=model.features, folder=workspace.folder, threads=threads, progress=progress)
    clips = listing.store(store, model, recipe.descent.held_out if isinstance(recipe, PaperRecipe) else None)
    torch.manual_seed(recipe.seed)
    if not model.is_arpabet:
        progress.print(
            f"The labels are not ARPAbet, so the model will take no text. They are: {' '.join(model.labels)}"
        )

    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        learner = new_learner(model, recipe, clips, workspace.out if finished else source, origin, pool, threads)
        progress.print(
            f"{len(clips.train)} clips, {clips.hours(model):.2f} hours, {len(labels)} labels, {learner.summary()}"
        )
        if checkpoint:
            learner.load_state_dict(checkpoint)
        if earlier.steps:
            progress.print(f"Resuming at step {earlier.steps}, {earlier.minutes:.2f} minutes in")
        run = run_schedule(learner, clips.dev, recipe.minutes, earlier, workspace, progress)
        if run.steps:
            progress.print("Fitting, exporting and calibrating")
            learner.finish(run)

        model = model.model_copy(update={"run": run})
        workspace.write_graphs(learner)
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


def _fingerprint(recipe: Recipe, listing: Listing, source: Path | None) -> str:
    digest = hashlib.sha256((recipe.model_dump_json(exclude={"minutes"}) + listing.fingerprint()).encode())
    digest.update((source / FLOAT_GRAPH).read_bytes() if source else b"")
    return digest.hexdigest()[:16]
