"""Users' text files."""

import re
from pathlib import Path

from models.errors import InvalidText


def decoded(data: bytes) -> str:
    """Text as editors and spreadsheets save it."""
    from bs4 import UnicodeDammit  # slow to import, and recognition needs no text

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(path: Path) -> str:
    return decoded(path.read_bytes())


def read_transcript(audio: Path) -> str:
    """What the `.txt` or `.lab` file beside a recording says."""
    for suffix in (".txt", ".lab", ".TXT", ".LAB"):
        if (path := audio.with_suffix(suffix)).is_file():
            text = read_text(path)
            if any(audio.with_suffix(labels).is_file() for labels in (".phn", ".PHN")):
                text = re.sub(r"^\s*\d+\s+\d+", "", text)  # TIMIT's start with sample numbers
            if not text.strip():
                raise InvalidText(f"Its transcript {path.name} is empty: write what was said.")
            return text
    raise InvalidText("It has no transcript: give --text, or write a .txt or .lab file of the same name beside it.")
