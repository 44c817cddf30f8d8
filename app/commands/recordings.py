"""`recognize`, `align` and `keywords`: a job for each recording. One that fails does not stop the others."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from app.commands.inputs import STDIN, Recording, recordings
from app.forks import Forks
from app.formats import SUFFIXES
from app.jobs import Align, FindKeywords, Job, Recognize
from app.machine import usable_cores
from app.options import AlignOptions, FileOptions
from app.orders import Order, Progress
from models.audio.file import AudioFile
from models.choices import Format
from models.errors import InvalidOption, PhonecastError
from models.recognizer import Recognizer
from models.textfiles import read_transcript


def listen(
    recognizer: Recognizer,
    job: type[Recognize | FindKeywords],
    paths: Sequence[Path],
    options: Any,
    folder: Path | None,
    threads: int | None,
) -> int:
    """`recognize` and `keywords`, which print as they go when they read a pipe."""
    checked = job(recognizer, options)
    if list(paths) != [STDIN] or folder or options.format != "text":
        return _Batch(recognizer, paths, options.format, folder).run(job, lambda _: options, threads)
    audio = AudioFile(sys.stdin.buffer, options.channel)
    for text in checked.live_text(audio):
        _print(text.encode())
    _warn_if_cut(audio, STDIN)
    return 0


def align(
    recognizer: Recognizer, paths: Sequence[Path], options: AlignOptions, folder: Path | None, threads: int | None
) -> int:
    def own_options(recording: Recording) -> AlignOptions:
        return options if given else options.model_copy(update={"text": read_transcript(recording.path)})

    if given := options.text is not None or options.phonemes is not None:
        Align(recognizer, options)  # a bad text is refused once, not for each recording
    return _Batch(recognizer, paths, options.format, folder).run(Align, own_options, threads)


class _Batch:
    def __init__(self, recognizer: Recognizer, paths: Sequence[Path], format: Format, folder: Path | None) -> None:
        self._recordings, self._format, self._folder = recordings(paths), format, folder
        self._forks, self._jobs_a_core = Forks(recognizer), recognizer.network.jobs_a_core
        self._several = len(paths) > 1 or paths[0].is_dir()
        self._stems = Counter(str(r.relative.with_suffix("")).casefold() for r in self._recordings)
        self._watch: Callable[[Recording, float], None] = lambda *_: None
        self._interrupted = False
        if not folder and len(self._recordings) > 1 and format not in ("text", "json", "ctm"):
            raise InvalidOption(f"The format {format} holds one recording: add --output-dir.")
        for name, count in Counter(self._name(recording).casefold() for recording in self._recordings).items():
            if count > 1 and (folder or format == "ctm"):
                raise InvalidOption(f"{count} recordings are called {name}: name the folder that holds them all.")

    def run(
        self, job: Callable[[Recognizer, Any], Job], options: Callable[[Recording], FileOptions], threads: int | None
    ) -> int:
        """The exit status."""

        def order(recording: Recording) -> Order:
            return Order(job, options(recording), self._name(recording))

        failed, cores = False, min(threads or usable_cores(), len(self._recordings))
        if cores > 1:
            self._forks.start(cores)
        with self._progress() as done, ThreadPoolExecutor(cores * self._jobs_a_core) as pool:
            # Ctrl-C reaches only the main thread, and another could wait on a pipe for ever.
            each = map if any(recording.path == STDIN for recording in self._recordings) else pool.map
            try:
                for result in each(lambda recording: self._attempt(recording, order), self._recordings):
                    failed |= result is None
                    done(result or b"")
            finally:
                self._interrupted = True
        return int(failed)

    def _attempt(self, recording: Recording, order_for: Callable[[Recording], Order]) -> bytes | None:
        def watch(progress: Progress) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._watch(recording, progress.share_read)

        try:
            order = order_for(recording)
            with ExitStack() as stack:
                file = sys.stdin.buffer if recording.path == STDIN else stack.enter_context(recording.path.open("rb"))
                result, progress = self._forks.carry_out(order, file, watch)
            self._watch(recording, 1)
            _warn_if_cut(progress, recording.path)
            return self._deliver(recording, result)
        except (PhonecastError, OSError) as problem:
            cause = (
                f"{problem.strerror}: {problem.filename}."
                if isinstance(problem, OSError)
                else f"{recording.path}: {problem}"
            )
            print(f"phonecast: {cause}", file=sys.stderr)
            return None

    def _deliver(self, recording: Recording, result: bytes) -> bytes:
        """Writes a result to its file, or returns it as it should be printed."""
        if self._folder:
            output = self._folder / (self._name(recording) + SUFFIXES[self._format])
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(result)
            return b""
        if self._several and self._format == "text":
            return b"".join(os.fsencode(recording.path) + b"\t" + line for line in result.splitlines(keepends=True))
        if self._several and self._format == "json":
            result = b'{"path":' + json.dumps(str(recording.path)).encode() + b"," + result[1:]
        return result + b"\n" if self._format == "json" else result

    def _name(self, recording: Recording) -> str:
        """`a.wav` and `a.mp3` in one folder keep their suffixes."""
        stem = str(recording.relative.with_suffix(""))
        return stem if self._stems[stem.casefold()] == 1 else str(recording.relative)

    @contextmanager
    def _progress(self) -> Iterator[Callable[[bytes], None]]:
        """Gives the function that prints a finished recording's result."""
        if not sys.stderr.isatty():
            yield _print
            return
        from app.commands.terminal import progress_bar

        with progress_bar() as progress:
            task, shares = progress.add_task("Listening", total=len(self._recordings)), dict[Recording, float]()

            def watch(recording: Recording, share: float) -> None:
                progress.advance(task, share - shares.get(recording, 0))
                shares[recording] = share

            def show(result: bytes) -> None:
                if result and sys.stdout.isatty():
                    progress.console.print(result.decode(errors="replace"), end="")
                else:
                    _print(result)

            self._watch = watch
            yield show


def _print(result: bytes) -> None:
    sys.stdout.buffer.write(result)
    sys.stdout.buffer.flush()


def _warn_if_cut(audio: AudioFile | Progress, path: Path) -> None:
    if audio.truncated:
        print(
            f"phonecast: {path}: The file breaks off or is damaged; {audio.seconds:.2f} s could be read.",
            file=sys.stderr,
        )
