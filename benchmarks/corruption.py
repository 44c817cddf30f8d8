"""The sample in every format that we read, and seeded damage to files. Needs the `ffmpeg` program."""

import random
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import soundfile

from benchmarks.speech import encoded

SAMPLE = Path(__file__).parent.parent / "docs/sample.wav"
UNCOMPRESSED = ("WAV", "WAVEX", "RF64", "W64", "FLAC", "AIFF", "CAF", "NIST", "AU")
FFMPEG_OPTIONS = {
    "mp3": "-ar 44100 -ac 2",
    "ogg": "-c:a libvorbis",
    "opus": "",
    "m4a": "",
    "wma": "",
    "aac": "",
    "mp4": "-f lavfi -i color=s=32x32:d=3 -c:v mpeg4",
    "pipe.mp3": "-f mp3 -q:a 4",
    "pipe.wav": "-f wav",
    "pipe.flac": "-f flac",
    "pipe.webm": "-f webm",
    "pipe.mp4": "-f mp4 -movflags frag_keyframe+empty_moov",
}


@cache
def every_format() -> dict[str, bytes]:
    files = {format: encoded(soundfile.read(SAMPLE)[0], format=format) for format in UNCOMPRESSED}
    with tempfile.TemporaryDirectory() as folder:
        for kind, options in FFMPEG_OPTIONS.items():
            path = Path(folder, f"sample.{kind}")
            command = [
                "ffmpeg",
                "-v",
                "error",
                "-i",
                str(SAMPLE),
                *options.split(),
                "-" if "pipe" in kind else str(path),
            ]
            files[kind] = subprocess.run(command, capture_output=True, check=True).stdout or path.read_bytes()
    return files


def corrupted(data: bytes, seeded: random.Random) -> bytes:
    """Overwrites bytes, most often in the header, and sometimes cuts the file short."""
    damaged = bytearray(data)
    for _ in range(seeded.choice([1, 2, 8, 40])):
        place = seeded.randrange(min(len(data), seeded.choice([64, 512, len(data)])))
        damaged[place : place + 4] = seeded.choice(
            [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", seeded.randbytes(4)]
        )
    return bytes(damaged[: seeded.randrange(len(data))] if seeded.random() < 0.25 else damaged)
