"""The choices that users make by name. This module imports nothing heavy, so `--help` can list them at once."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Decoder = Literal["prefix_search", "best_path"]
Alphabet = Literal["arpabet", "ipa"]
Format = Literal["json", "text", "textgrid", "ctm", "csv", "visemes"]
StreamPace = Literal["live", "file"]
Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]

KEYWORD_THRESHOLD = 0.5
