"""Each feature through each interface, on one core beside hama. Client and server share that core."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

import numpy as np
import typer
from scipy.special import log_softmax

import decoders
from benchmarks import peers
from benchmarks.serving import PHONECAST, Running, pinned, serving, stream_finals
from benchmarks.speech import RATE, clips_of, encoded, opened, row, scorable_rows, seconds_for
from models.choices import Device
from models.features import Floats
from models.folder import BUNDLED
from models.recognizer import Recognizer
from models.transcriber import decode

Work = Callable[[], object]

_CODECS = {
    "FLAC": "flac",
    "mu-law at 8 kHz": "wav -ar 8000 -c:a pcm_mulaw",
    "WAV, stereo at 44.1 kHz": "wav -ar 44100 -ac 2",
    "MP3 at 44.1 kHz": "mp3 -ar 44100",
    "AAC at 44.1 kHz": "ipod -ar 44100 -aac_coder fast",
    "Opus at 48 kHz": "webm -ar 48000 -b:a 32k -compression_level 0",
}
_MOST_CLIPS = 20
_LONGEST_AT_ONCE = 120  # seconds, for hama and for the likelihood, whose costs grow faster than the length
_NETWORK, _SEARCH, _REQUEST = "The network alone", "Prefix search alone", "HTTP, recognise"


def _transcoded(wav: Path, options: str) -> bytes:
    out = wav.with_suffix(".out")
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", wav, "-f", *options.split(), out], check=True)
    return out.read_bytes()


def _network_calls(recognizer: Recognizer, wav: bytes) -> Work:
    """The runs of the graph that recognising this file makes, to be made again with nothing around them."""
    with patch.object(recognizer.network, "run", wraps=recognizer.network.run) as spy:
        recognizer.lattice(opened(wav))
    return partial(_each, [partial(recognizer.network.run, *call.args) for call in spy.call_args_list])


def _ways(samples: Floats, file: Path, recognizer: Recognizer, server: Running, keywords: list[str]) -> dict[str, Work]:
    def post(route: str, audio: bytes, **fields: object) -> Work:
        # Given bytes, httpx takes time as the square of their length.
        return lambda: server.client.post(route, files={"file": BytesIO(audio)}, data=fields).raise_for_status()

    def stream(query: str) -> Work:
        return partial(stream_finals, server.stream_url(query), pcm, piece=2**16)

    wav, pcm = encoded(samples), encoded(samples, format="RAW", subtype="PCM_16")
    file.write_bytes(wav)
    log_probs = recognizer.lattice(opened(wav)).log_probs
    said = " ".join(phoneme.label for phoneme in recognizer.recognize(opened(wav))) or "AH"
    labels = decoders.best_path(log_probs).labels
    ways: dict[str, Work] = {
        _NETWORK: _network_calls(recognizer, wav),
        _SEARCH: partial(decode, log_probs, "prefix_search", recognizer.model),
        "WAV bytes to phonemes, in process": lambda: recognizer.recognize(opened(wav)),
        _REQUEST: post("/v1/phonemes", wav),
        "HTTP, best path": post("/v1/phonemes", wav, decoder="best_path"),
        "HTTP, align and score": post("/v1/align", wav, phonemes=said),
        "HTTP, 1 keyword": post("/v1/keywords", wav, keyword=keywords[0]),
        f"HTTP, {len(keywords)} keywords": post("/v1/keywords", wav, keyword=keywords),
        **{
            f"HTTP, as `{name}`": post("/v1/phonemes", wav, format=name)
            for name in ("text", "textgrid", "ctm", "csv", "visemes")
        },
        **{f"HTTP, {name}": post("/v1/phonemes", _transcoded(file, options)) for name, options in _CODECS.items()},
        "WebSocket": stream(""),
        "WebSocket, `pace=file`": stream("pace=file"),
        "WebSocket, `pace=file`, 1 keyword": stream(f"pace=file&keyword={quote(keywords[0])}"),
        "`decoders.best_path`": partial(decoders.best_path, log_probs),
        "`decoders.prefix_search`": partial(decoders.prefix_search, log_probs),
    }
    if len(samples) <= _LONGEST_AT_ONCE * RATE:
        ways["`decoders.log_likelihood`"] = partial(decoders.log_likelihood, log_probs, labels)
    return ways


def _each(works: Sequence[Work]) -> None:
    for work in works:
        work()


def _medians(groups: dict[str, list[Work]], rounds: int) -> dict[str, float]:
    """Seconds for one work of each group. The groups take turns, so that a slow spell of the machine meets them all."""
    times = [[seconds_for(partial(_each, works)) / len(works) for works in groups.values()] for _ in range(rounds)]
    return dict(zip(groups, np.median(times, axis=0).tolist(), strict=True))


def _column(
    clips: list[Floats], recognizer: Recognizer, server: Running, options: list[str], keywords: list[str]
) -> dict[str, str]:
    seconds, hama = len(clips[0]) / RATE, peers.hama()
    rounds = 5 if seconds <= _LONGEST_AT_ONCE else 1
    with tempfile.TemporaryDirectory() as folder:
        ways = [_ways(clip, file := Path(folder, "clip.wav"), recognizer, server, keywords) for clip in clips]
        heard = [clip[: _LONGEST_AT_ONCE * RATE] for clip in clips[: max(1, int(20 / seconds))]]
        groups: dict[str, list[Work]] = {"hama": [partial(hama, encoded(clip)) for clip in heard]}
        took = _medians(groups | {name: [way[name] for way in ways] for name in ways[0]}, rounds)
        peer = took.pop("hama") * len(clips[0]) / len(heard[0])
        cells = {"hama, in process": f"{seconds / peer:.1f}"}
        cells |= {name: f"{seconds / time:,.0f} ({peer / time:,.0f})" for name, time in took.items()}
        cells["A request's speed, % of the network's"] = f"{100 * took[_NETWORK] / took[_REQUEST]:.0f}"
        cells["A request outside the network, % of hama's time"] = (
            f"{100 * (took[_REQUEST] - took[_NETWORK]) / peer:.2f}"
        )
        cells["Prefix search, % of a request"] = f"{100 * took[_SEARCH] / took[_REQUEST]:.1f}"
        file.with_suffix(".txt").write_text(
            " ".join(f"a/{p.label}/" for p in recognizer.recognize(opened(file.read_bytes()))) or "a"
        )
        for words in (["recognize"], ["align"], ["keywords", "--keyword", keywords[0]]):
            cells[f"`phonecast {words[0]}`, seconds"] = f"{_command([*words, str(file), *options], rounds):.2f}"
    return cells


def _command(words: list[str], rounds: int) -> float:
    return seconds_for(partial(subprocess.run, [*PHONECAST, *words], capture_output=True, check=True), rounds)


def main(data: Path, lengths: list[int] = [1, 3, 10, 60, 3600], model: Path = BUNDLED, device: Device = "cpu") -> None:  # noqa: B006
    words = (word.pronunciations[0] for said in scorable_rows(data) for word in said.words)
    keywords = [f"/{' '.join(word)}/" for word in dict.fromkeys(words) if len(word) > 4][:100]
    options = ["--model", str(model), "--device", device]
    # An hour of stereo at 44.1 kHz is over the default limit.
    with pinned(1), serving(model=model, device=device, max_upload_mb=1000) as server:
        recognizer = Recognizer(model, device)
        columns = [
            _column(clips_of(data, length)[:_MOST_CLIPS], recognizer, server, options, keywords) for length in lengths
        ]
        row("Times real time (times hama)", *(f"{length:,} s" for length in lengths))
        for name in columns[0]:
            row(name, *(column.get(name, "") for column in columns))
        print(f"Ready after {server.start_seconds:.2f} s; {server.megabytes():.0f} MB resident after all of the above")
        print(f"phonecast --help: {_command(['--help'], 5):.2f} s")
        flat = log_softmax(np.random.default_rng(0).normal(0, 0.01, (2000, 40)), axis=1)
        print(f"Prefix search on 2,000 flat frames of 40: {seconds_for(lambda: decoders.prefix_search(flat)):.2f} s")


if __name__ == "__main__":
    typer.run(main)
