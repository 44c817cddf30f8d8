"""The command line: its arguments and help. Each command imports its work when it runs, so `--help` is quick."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from models.choices import KEYWORD_THRESHOLD, Alphabet, Decoder, Device, Format
from models.errors import PhonecastError

cli = typer.Typer(
    help="Speech in, timed phonemes out.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Audio = Annotated[list[Path], Argument(help="Files, folders, or - for standard input.", show_default=False)]
Model = Annotated[Path, Option(envvar="PHONECAST_MODEL", metavar="DIR", help="A model folder.")]
OnDevice = Annotated[Device, Option(envvar="PHONECAST_DEVICE")]
Threads = Annotated[int | None, Option(envvar="PHONECAST_THREADS", min=1, help="By default, one for each core.")]
Channel = Annotated[str, Option(help="One channel's number, from 1; or all, mixed.")]
OutputDir = Annotated[Path | None, Option(metavar="DIR", help="Write a file for each recording here.")]
BUNDLED = Path("bundled")


@cli.command()
def serve(
    host: Annotated[str | None, Option(help="By default 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(help="By default 8000.")] = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="A model folder.")] = None,
    device: Device | None = None,
    threads: Threads = None,
) -> None:
    """Serve HTTP and WebSockets. Every setting is also a variable, PHONECAST_<NAME>."""
    from app.server import Server
    from app.settings import read_settings

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("phonecast").setLevel(logging.INFO)
    Server(read_settings(host=host, port=port, model=model, device=device, threads=threads)).run()


@cli.command()
def recognize(
    audio: Audio,
    decoder: Decoder = "prefix_search",
    alphabet: Alphabet = "arpabet",
    format: Format = "text",
    channel: Channel = "all",
    output_dir: OutputDir = None,
    model: Model = BUNDLED,
    device: OnDevice = "auto",
    threads: Threads = None,
) -> None:
    """Print the phonemes in recordings. From a pipe, they appear as they become final."""
    from app.commands import recordings
    from app.jobs import Recognize
    from app.options import PhonemeOptions
    from models.recognizer import Recognizer

    options = PhonemeOptions.parse(dict(decoder=decoder, alphabet=alphabet, format=format, channel=channel).items())
    raise typer.Exit(recordings.listen(Recognizer(model, device), Recognize, audio, options, output_dir, threads))


@cli.command()
def align(
    audio: Audio,
    text: Annotated[str | None, Option(help="What was said. By default, the .txt or .lab file beside it.")] = None,
    phonemes: Annotated[str | None, Option(help="In place of --text: ARPAbet or IPA, between spaces.")] = None,
    alphabet: Alphabet = "arpabet",
    format: Annotated[Format | None, Option(help="By default json, or textgrid with --output-dir.")] = None,
    channel: Channel = "all",
    output_dir: OutputDir = None,
    model: Model = BUNDLED,
    device: OnDevice = "auto",
    threads: Threads = None,
) -> None:
    """Time and score each word and phoneme of a known text."""
    from app.commands import recordings
    from app.options import AlignOptions
    from models.recognizer import Recognizer

    format = format or ("textgrid" if output_dir else "json")
    options = AlignOptions.parse(
        dict(text=text, phonemes=phonemes, alphabet=alphabet, format=format, channel=channel).items()
    )
    raise typer.Exit(recordings.align(Recognizer(model, device), audio, options, output_dir, threads))


@cli.command()
def keywords(
    audio: Audio,
    keyword: Annotated[list[str], Option(help="A word, a phrase, or /K AE T/. Repeat it for several.")],
    threshold: Annotated[float, Option(help="The least confidence of a match.")] = KEYWORD_THRESHOLD,
    format: Literal["json", "text"] = "text",
    channel: Channel = "all",
    output_dir: OutputDir = None,
    model: Model = BUNDLED,
    device: OnDevice = "auto",
    threads: Threads = None,
) -> None:
    """Find words, phrases or strings of phonemes."""
    from app.commands import recordings
    from app.jobs import FindKeywords
    from app.options import KeywordOptions
    from models.recognizer import Recognizer

    pairs = [("threshold", threshold), ("format", format), ("channel", channel), *(("keyword", k) for k in keyword)]
    raise typer.Exit(
        recordings.listen(
            Recognizer(model, device), FindKeywords, audio, KeywordOptions.parse(pairs), output_dir, threads
        )
    )


@cli.command()
def evaluate(
    data: Annotated[Path, Argument(help="A manifest, or a LibriSpeech, Common Voice or TIMIT folder.")],
    decoder: Decoder = "prefix_search",
    streamed: Annotated[bool, Option("--streamed", help="Hear each recording as a live stream would.")] = False,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write the whole report here.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the confusions here: PNG, SVG or PDF.")] = None,
    model: Model = BUNDLED,
    device: OnDevice = "auto",
    threads: Threads = None,
) -> None:
    """Measure the phoneme error rate on transcribed speech."""
    from app.commands.evaluate import evaluate
    from models.recognizer import Recognizer

    evaluate(Recognizer(model, device), data, decoder, streamed, json, plot, threads)


@cli.command()
def train(
    recipe: Annotated[str, Argument(help="default, paper, or the path of a recipe file.")],
    data: Annotated[
        list[Path], Option(metavar="DATA...", help="Manifests or corpus folders. Name one twice to double it.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to make. Run again to resume.")],
    dev: Annotated[list[Path] | None, Option(metavar="DATA...", help="By default, a twentieth of the data.")] = None,
    noise: Annotated[list[Path] | None, Option(metavar="DATA...", help="Manifests of sounds without speech.")] = None,
    scored: Annotated[list[Path] | None, Option(metavar="DATA...", help="Manifests with listeners' scores.")] = None,
    minutes: Annotated[float | None, Option(min=0, help="The length of the whole schedule.")] = None,
    source: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Start from a model folder, or bundled.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Train a model, on the GPU if there is one."""
    from app.commands.terminal import progress_bar
    from app.machine import usable_cores
    from models.folder import locate
    from models.training.data import Corpora
    from models.training.recipe import read_recipe
    from models.training.train import train

    settings = read_recipe(recipe, minutes)
    corpora = Corpora(data, dev or [], noise or [], scored or [])
    with progress_bar(stderr=False) as progress:
        train(settings, corpora, out, source and locate(source), threads or usable_cores(), progress)


_LISTS = ("--data", "--dev", "--noise", "--scored")
_EXTRAS = {"torch": "train", "onnx": "train", "matplotlib": "plot"}


def _repeat_list_options(words: list[str]) -> list[str]:
    """`--data a b` as `--data a --data b`, the only form that the parser takes."""
    repeated, option = list[str](), None
    for word in words:
        if word.startswith("-"):
            option = word if word in _LISTS else None
        elif option and repeated[-1] != option:
            repeated.append(option)
        repeated.append(word)
    return repeated


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our own threads already fill the cores
    try:
        cli(_repeat_list_options(sys.argv[1:]), prog_name="phonecast")
    except (PhonecastError, OSError) as error:
        sys.exit(f"phonecast: {error}")
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name))):
            raise
        sys.exit(f"phonecast: This needs {error.name}: install the `{extra}` extra, as in `pip install '.[{extra}]'`.")
