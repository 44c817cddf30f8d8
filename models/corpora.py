"""Transcribed speech on disk: manifests, and LibriSpeech, Common Voice and TIMIT folders as published."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from models.audio.file import AudioFile
from models.errors import InvalidText, PhonecastError
from models.lexicon import Word, pronounce
from models.phonemes import without_stress
from models.textfiles import read_text, read_transcript

Split = Literal["train", "dev", "test"]

TIMIT_PHONES = (
    "aa", "ae", "ah", "ao", "aw", "ax", "ax-h", "axr", "ay", "b", "bcl", "ch", "d", "dcl", "dh", "dx", "eh", "el", "em",
    "en", "eng", "epi", "er", "ey", "f", "g", "gcl", "h#", "hh", "hv", "ih", "ix", "iy", "jh", "k", "kcl", "l", "m",
    "n", "ng", "nx", "ow", "oy", "p", "pau", "pcl", "q", "r", "s", "sh", "t", "tcl", "th", "uh", "uw", "ux", "v", "w",
    "y", "z", "zh",
)  # fmt: skip

_COLUMN_NAMES = {"path": "audio", "filename": "audio", "sentence": "text", "client_id": "speaker"}  # Common Voice's
_PROBLEMS_SHOWN = 10
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_PHONE_LINE = re.compile(r"\s*\d+\s+\d+\s+(\S+)\s*")
_SCORE = re.compile(r"0?\.\d+|0|1(\.0*)?")


@dataclass(frozen=True, slots=True)
class Utterance:
    audio: Path
    text: str
    words: tuple[Word, ...]  # a row's own `phonemes` are one word
    speaker: str
    origin: str  # the file and line to name in a message
    scores: tuple[float, ...] = ()  # from 0 to 1 for each of its `phonemes`, where listeners have judged them

    @contextmanager
    def open(self) -> Iterator[AudioFile]:
        """A failure to read the audio names the row."""
        try:
            with self.audio.open("rb") as file:
                yield AudioFile(file)
        except (PhonecastError, OSError) as problem:
            raise PhonecastError(f"{self.origin}: {problem}") from None


@dataclass(frozen=True, slots=True)
class _Row:
    origin: str
    audio: Path
    text: str = ""
    phonemes: str = ""
    speaker: str = ""
    scores: str = ""
    problem: str = ""


def read_corpus(path: Path, split: Split, transcribed: bool = True, phones: bool = False) -> list[Utterance]:
    """Every row is checked before any is used. `split` chooses the part of a folder that has several.

    With `phones`, a TIMIT folder is read by its annotators' 61 phones, not by its texts.
    """
    utterances, problems = [], []
    for row in _rows(path, split, phones):
        try:
            utterances.append(_utterance(row, transcribed))
        except PhonecastError as problem:
            problems.append(f"{row.origin}: {problem}")
    refuse(problems)
    if not utterances:
        raise PhonecastError(
            f"{path} lists no recordings: give a manifest, or a LibriSpeech, Common Voice or TIMIT folder."
        )
    return utterances


def refuse(problems: list[str]) -> None:
    """Raises the first few of `problems` together, if there are any."""
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise PhonecastError("\n".join(problems[:_PROBLEMS_SHOWN] + more))


def _utterance(row: _Row, transcribed: bool) -> Utterance:
    if row.problem:
        raise PhonecastError(row.problem)
    if not os.path.isfile(row.audio):  # unlike Path's, it is false for a name that is too long
        raise PhonecastError(f"There is no audio file at {row.audio}.")
    words = [Word((without_stress(row.phonemes.split()),))] if row.phonemes else [w for _, w in pronounce(row.text)]
    if transcribed and not words:
        raise InvalidText("The row has no words in a `text` column, and no `phonemes`: give one, or remove it.")
    return Utterance(row.audio, row.text, tuple(words), row.speaker, row.origin, _scores(row))


def _scores(row: _Row) -> tuple[float, ...]:
    scores = row.scores.split() if row.phonemes else []
    if scores and (len(scores) != len(row.phonemes.split()) or not all(map(_SCORE.fullmatch, scores))):
        raise PhonecastError("`scores` must hold one number from 0 to 1 for each phoneme.")
    return tuple(map(float, scores))


def _rows(path: Path, split: Split, phones: bool) -> Iterator[_Row]:
    if path.is_file():
        return _table(path)
    if not path.is_dir():
        raise PhonecastError(f"There is no file or folder at {path}.")
    for name in ("manifest.tsv", f"{split}.tsv", "validated.tsv", f"cv-valid-{split}.csv"):
        if (path / name).is_file():
            return _table(path / name)
    if transcripts := sorted(path.rglob("*.trans.txt")):
        return _librispeech(transcripts)
    return _timit(path, split, phones)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(path)), start=1):
        if len(line) >= csv.field_size_limit():
            raise PhonecastError(f"{path}, line {number}: The row has {len(line)} characters: split the recording.")
        if line.strip(" \t,;"):
            yield f"{path}, line {number}", line


def _cells(line: str, delimiter: str) -> list[str]:
    """A row is one line, and a tab always ends a cell, even if the text opens a quote and never closes it."""
    if delimiter != "\t":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def _table(path: Path) -> Iterator[_Row]:
    lines = _lines(path)
    for _, header in lines:  # a spreadsheet may have a title above it
        delimiter = next((mark for mark in "\t;," if mark in header), "\t")
        published = [name.lower() for name in _cells(header, delimiter)]
        columns = [
            name if _COLUMN_NAMES.get(name) in published else _COLUMN_NAMES.get(name, name) for name in published
        ]
        if "audio" in columns:
            break
    else:
        raise PhonecastError(
            f"{path}, line 1: A manifest starts with the column names `audio`, and `text` or `phonemes`."
        )
    clips = path.parent / "clips"
    folder = clips if "audio" not in published and clips.is_dir() else path.parent
    for origin, line in lines:
        cells = _cells(line, delimiter)
        row = dict(zip(columns, cells, strict=False))
        yield _Row(
            origin,
            folder / row.get("audio", "").replace("\\", "/"),
            row.get("text", ""),
            row.get("phonemes", ""),
            row.get("speaker", ""),
            row.get("scores", ""),
            f"The row has more cells than the {len(columns)} column names." if any(cells[len(columns) :]) else "",
        )


def _librispeech(transcripts: list[Path]) -> Iterator[_Row]:
    for transcript in transcripts:
        for origin, line in _lines(transcript):
            name, _, text = line.strip().partition(" ")
            yield _Row(origin, transcript.parent / f"{name}.flac", text, speaker=name.split("-")[0])


def _timit(folder: Path, split: Split, phones: bool) -> Iterator[_Row]:
    files = {Path(str(file.relative_to(folder)).lower()): file for file in sorted(folder.rglob("*"))}
    if not any(name.suffix == ".phn" for name in files):
        return
    # A second dot marks a converted copy (SA1.WAV.wav) or macOS's metadata (._SA1.WAV).
    names = dict.fromkeys(n.with_suffix("") for n in files if n.suffix in (".wav", ".phn") and "." not in n.stem)
    part = "train" if split == "train" else "test"
    for name in [name for name in names if part in name.parts] or names:
        audio, labels, prompt = (files.get(name.with_suffix(kind)) for kind in (".wav", ".phn", ".txt"))
        if audio and labels and phones:
            yield _timit_phones(audio, labels)
        elif audio and labels and prompt:
            yield _Row(str(prompt), audio, read_transcript(audio), speaker=audio.parent.name)
        else:
            present, kind = labels or audio, ".wav" if not audio else ".phn" if not labels else ".txt"
            assert present
            missing = present.with_suffix(kind.upper() if present.suffix.isupper() else kind)
            yield _Row(str(present), folder, problem=f"Its {missing.name} is missing: copy it from the corpus again.")


def _timit_phones(audio: Path, labels: Path) -> _Row:
    phones = []
    for origin, line in _lines(labels):
        if not (found := _PHONE_LINE.fullmatch(line)):
            return _Row(origin, audio, problem="The line is not a start, an end and a phone: correct it.")
        if found[1].lower() not in TIMIT_PHONES:
            return _Row(origin, audio, problem=f"{found[1][:20]!r} is not one of TIMIT's 61 phones: correct it.")
        phones.append(found[1].lower())
    problem = "" if phones else "The file is empty: copy it from the corpus again."
    return _Row(str(labels), audio, phonemes=" ".join(phones), speaker=audio.parent.name, problem=problem)
