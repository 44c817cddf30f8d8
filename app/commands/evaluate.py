"""`evaluate`: prints a model's errors on transcribed speech, and writes or draws them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from app.commands.terminal import progress_bar
from app.machine import usable_cores
from models.choices import Decoder
from models.corpora import TIMIT_PHONES, read_corpus
from models.errors import InvalidOption, PhonecastError
from models.evaluation import Report, recognize_and_mark, report, scorable
from models.recognizer import Recognizer
from models.scoring import first_pronunciation
from models.windows import FILE, LIVE

_SPEAKERS_SHOWN, _CONFUSIONS_SHOWN = 5, 10
_NOTHING = "-"


def evaluate(
    recognizer: Recognizer,
    data: Path,
    decoder: Decoder,
    streamed: bool,
    json: Path | None,
    plot: Path | None,
    threads: int | None,
) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidOption(f"Cannot draw {plot}: end its name with .png, .svg or .pdf.")
    utterances = read_corpus(data, "test", phones=recognizer.model.labels == TIMIT_PHONES)
    if not (scored := scorable(utterances)):
        raise PhonecastError(f"Every row of {data} has a word that the dictionary lacks: give their `phonemes`.")
    said = {label for utterance in scored for label in first_pronunciation(utterance.words)}
    if said.isdisjoint(recognizer.model.labels):
        raise PhonecastError(f"{data} has none of this model's labels: give a manifest with `phonemes` in its own set.")
    jobs = (threads or usable_cores()) * recognizer.network.jobs_a_core
    with progress_bar() as progress, ThreadPoolExecutor(jobs) as pool:
        marks = pool.map(
            partial(recognize_and_mark, recognizer, decoder=decoder, pace=LIVE if streamed else FILE), scored
        )
        result = report(
            list(progress.track(marks, len(scored), description="Listening")), len(utterances) - len(scored)
        )
    print(_summary(result))
    if json:
        json.write_text(result.model_dump_json(indent=1) + "\n", encoding="utf-8")
    if plot:
        _draw(result, plot)


def _summary(result: Report) -> str:
    low, high = result.interval
    speakers = (f"{speaker.speaker[:16]} {speaker.error_rate:.1%}" for speaker in result.speakers[:_SPEAKERS_SHOWN])
    confusions = (
        f"{c.expected or _NOTHING}>{c.heard or _NOTHING} {c.count}" for c in result.confusions[:_CONFUSIONS_SHOWN]
    )
    return "\n".join(
        [
            f"Phoneme error rate: {result.error_rate:.2%} (95% interval {low:.2%} to {high:.2%})",
            f"Substitutions: {result.substitutions}, insertions: {result.insertions}, deletions: {result.deletions}",
            f"Scored: {result.phonemes} phonemes in {result.utterances} utterances",
            f"Left out: {result.left_out} utterances with a word that the dictionary lacks",
            f"Expected calibration error: {result.calibration_error:.3f}",
            f"Worst speakers: {', '.join(speakers) or 'none named'}",
            f"Commonest confusions (expected>heard): {', '.join(confusions) or 'none'}",
        ]
    )


def _draw(result: Report, path: Path) -> None:
    from matplotlib.colors import PowerNorm
    from matplotlib.figure import Figure

    counts = {(c.expected or _NOTHING, c.heard or _NOTHING): c.count for c in result.confusions}
    labels = [*sorted({label for pair in counts for label in pair} - {_NOTHING}), _NOTHING]
    figure = Figure((10, 9), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(
        [[counts.get((row, column), 0) for column in labels] for row in labels], "Blues", PowerNorm(0.5)
    )
    axes.set_xticks(range(len(labels)), labels, rotation=90, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel=f"Heard ({_NOTHING}: deleted)", ylabel=f"Expected ({_NOTHING}: inserted)")
    axes.set_title(f"Phoneme error rate {result.error_rate:.1%}")
    figure.colorbar(image, label="Errors", shrink=0.7)
    figure.savefig(path)
