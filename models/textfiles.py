"""Users' text files."""

import re
from pathlib import Path

import charset_normalizer

from models.errors import InvalidText, PhonecastError


def read_text(path: Path) -> str:
    """Text as editors and spreadsheets save it."""
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise PhonecastError(f"{path} is not text: save it as UTF-8.")
    return str(text)


def read_transcript(audio: Path) -> str:
    """What the `.txt` or `.lab` file beside a recording says."""
    for suffix in (".txt", ".lab", ".TXT", ".LAB"):
        if (path := audio.with_suffix(suffix)).is_file():
            timit = any(audio.with_suffix(labels).is_file() for labels in (".phn", ".PHN"))
            return (
                re.sub(r"^\s*\d+\s+\d+", "", read_text(path)) if timit else read_text(path)
            )  # TIMIT's give sample numbers first
    raise InvalidText(f"It has no transcript: write {audio.with_suffix('.txt').name} or a .lab file beside it.")
