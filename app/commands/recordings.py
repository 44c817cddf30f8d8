"""`recognize`, `align` and `keywords`: a job for each recording. One that fails does not stop the others."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.commands.inputs import STDIN, Recording, recordings
from app.formats import SUFFIXES
from app.jobs import Align, FindKeywords, Job, Recognize
from app.machine import usable_cores
from app.options import AlignOptions, KeywordOptions, PhonemeOptions
from models.audio.file import AudioFile
from models.choices import Format
from models.errors import InvalidOption, PhonecastError
from models.recognizer import Recognizer
from models.textfiles import read_transcript


def recognize(
    recognizer: Recognizer, paths: Sequence[Path], options: PhonemeOptions, folder: Path | None, threads: int | None
) -> int:
    job = Recognize(recognizer, options)
    return _live_or_batch(job, paths, options.channel, folder, _workers(recognizer, threads))


def align(
    recognizer: Recognizer, paths: Sequence[Path], options: AlignOptions, folder: Path | None, threads: int | None
) -> int:
    def beside(recording: Recording) -> Job:
        return Align(recognizer, options.model_copy(update={"text": read_transcript(recording.path)}))

    given = None if options.text is None and options.phonemes is None else Align(recognizer, options)
    return _Batch(paths, options.format, options.channel, folder).run(
        lambda recording: given or beside(recording), _workers(recognizer, threads)
    )


def keywords(
    recognizer: Recognizer, paths: Sequence[Path], options: KeywordOptions, folder: Path | None, threads: int | None
) -> int:
    job = FindKeywords(recognizer, options)
    return _live_or_batch(job, paths, options.channel, folder, _workers(recognizer, threads))


def _workers(recognizer: Recognizer, threads: int | None) -> int:
    return (threads or usable_cores()) * recognizer.network.jobs_a_core


def _live_or_batch(
    job: Recognize | FindKeywords, paths: Sequence[Path], channel: int | None, folder: Path | None, workers: int
) -> int:
    if list(paths) != [STDIN] or folder or job.format != "text":
        return _Batch(paths, job.format, channel, folder).run(lambda _: job, workers)
    audio = AudioFile(sys.stdin.buffer, channel)
    for text in job.live_text(audio):
        _print(text.encode())
    _warn_if_cut(audio, STDIN)
    return 0


class _Batch:
    def __init__(self, paths: Sequence[Path], format: Format, channel: int | None, folder: Path | None) -> None:
        self._recordings, self._format, self._channel, self._folder = recordings(paths), format, channel, folder
        self._several = len(paths) > 1 or paths[0].is_dir()
        self._stems = Counter(str(r.relative.with_suffix("")).casefold() for r in self._recordings)
        self._watch: Callable[[Recording, AudioFile], None] = lambda *_: None
        self._interrupted = False
        if not folder and len(self._recordings) > 1 and format not in ("text", "json", "ctm"):
            raise InvalidOption(f"The format {format} holds one recording: add --output-dir.")
        for name, count in Counter(self._name(recording).casefold() for recording in self._recordings).items():
            if count > 1 and (folder or format == "ctm"):
                raise InvalidOption(f"{count} recordings are called {name}: name the folder that holds them all.")

    def run(self, job_for: Callable[[Recording], Job], workers: int) -> int:
        """The exit status."""
        failed = False
        with self._progress() as done, ThreadPoolExecutor(workers) as pool:
            # Ctrl-C reaches only the main thread, and another could wait on a pipe for ever.
            each = map if any(recording.path == STDIN for recording in self._recordings) else pool.map
            try:
                for result in each(lambda recording: self._attempt(recording, job_for), self._recordings):
                    failed |= result is None
                    done(result or b"")
            finally:
                self._interrupted = True
        return int(failed)

    def _attempt(self, recording: Recording, job_for: Callable[[Recording], Job]) -> bytes | None:
        def watch(audio: AudioFile) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._watch(recording, audio)

        try:
            job = job_for(recording)
            with ExitStack() as stack:
                file = sys.stdin.buffer if recording.path == STDIN else stack.enter_context(recording.path.open("rb"))
                audio = AudioFile(file, self._channel, watch)
                result = job.run(audio, self._name(recording))
            _warn_if_cut(audio, recording.path)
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

            def watch(recording: Recording, audio: AudioFile) -> None:
                progress.advance(task, audio.share_read - shares.get(recording, 0))
                shares[recording] = audio.share_read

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


def _warn_if_cut(audio: AudioFile, path: Path) -> None:
    if audio.truncated:
        print(
            f"phonecast: {path}: The file breaks off or is damaged; {audio.seconds:.2f} s could be read.",
            file=sys.stderr,
        )
