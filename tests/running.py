"""The product as users run it."""

import json
import shutil
import subprocess
import time

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.serving import PHONECAST, serving

__all__ = ["PHONECAST", "serving"]


def phonecast(*words, **options):
    return subprocess.run([*PHONECAST, *map(str, words)], capture_output=True, encoding="utf-8", timeout=300, **options)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def until_closed(socket):
    """Every remaining message, and the close code."""
    messages = []
    try:
        while True:
            messages.append(json.loads(socket.recv(60)))
    except ConnectionClosed as closed:
        return messages, closed.rcvd and closed.rcvd.code


def converse(server, pieces, query="", finish=True, **options):
    with connect(server.stream_url(query), max_queue=None, **options) as socket:
        try:
            for piece in [*pieces, *[{"type": "finish"}] * finish]:
                socket.send(json.dumps(piece) if isinstance(piece, dict) else piece)
        except ConnectionClosed:
            pass
        return until_closed(socket)


def finals(messages):
    return [phoneme for message in messages if message["type"] == "final" for phoneme in message["phonemes"]]
