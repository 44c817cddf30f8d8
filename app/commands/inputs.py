"""The recordings that a command line names."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.errors import NoAudio

STDIN = Path("-")

# Only for choosing among a folder's files: what a file holds is judged by its content.
_AUDIO_SUFFIXES = """3gp aac ac3 aif aifc aiff amr ape au avi caf flac flv m4a m4b m4v mka mkv mov mp2 mp3
mp4 mpeg mpg oga ogg opus rf64 sph w64 wav wave weba webm wma wmv wv"""


@dataclass(frozen=True)
class Recording:
    path: Path
    relative: Path  # to the folder that was named: where its result goes under --output-dir


def recordings(paths: Sequence[Path]) -> list[Recording]:
    return list(dict.fromkeys(recording for path in paths for recording in _expand(path)))


def _expand(path: Path) -> Iterator[Recording]:
    if not path.is_dir():
        yield Recording(path, Path("stdin" if path == STDIN else path.name))
        return
    suffixes = {f".{suffix}" for suffix in _AUDIO_SUFFIXES.split()}
    found = (Path(name) for name in sorted(glob.glob("**/*", root_dir=path, recursive=True)))  # skips hidden names
    files = [
        Recording(path / name, name) for name in found if name.suffix.lower() in suffixes and (path / name).is_file()
    ]
    if not files:
        raise NoAudio(f"There are no audio files in {path}.")
    yield from files
