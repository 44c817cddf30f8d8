"""The formats other than our own JSON: one writer each, from a `Timeline`."""

from collections.abc import Callable

from app.formats import csv, ctm, textgrid, visemes
from app.formats.timeline import Timeline
from models.choices import Format

__all__ = ["MEDIA_TYPES", "SUFFIXES", "WRITERS", "Timeline"]


def _text(timeline: Timeline) -> str:
    return timeline.spelling.text(timeline.phonemes) + "\n"


WRITERS: dict[Format, Callable[[Timeline], str]] = {
    "text": _text,
    "textgrid": textgrid.write,
    "ctm": ctm.write,
    "csv": csv.write,
    "visemes": visemes.write,
}
MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "textgrid": "text/plain",
    "ctm": "text/plain",
    "csv": "text/csv",
    "visemes": "application/json",
}
SUFFIXES: dict[Format, str] = {
    "json": ".json",
    "text": ".phonemes.txt",  # a plain .txt would replace the transcript beside a recording
    "textgrid": ".TextGrid",
    "ctm": ".ctm",
    "csv": ".csv",
    "visemes": ".visemes.json",
}
