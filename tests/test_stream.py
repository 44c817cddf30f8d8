import contextlib
import json
import random
import threading

import numpy as np
import pytest
import soxr
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from models.phonemes import ARPABET
from tests.recordings import JOINED, JOINED_TEXT, SAMPLE_TEXT, SAMPLES, assert_in_order, error_rate, s16le, saved
from tests.running import converse, eventually, finals, serving, until_closed

PCM = s16le(SAMPLES)
FLUSH = {"type": "flush"}


def cut(data, largest):
    seeded, pieces = random.Random(0), []
    while data:
        size = seeded.randint(1, largest)
        pieces.append(data[:size])
        data = data[size:]
    return pieces


@pytest.mark.parametrize("decoder", ["prefix_search", "best_path"])
def test_a_stream_gives_partials_then_finals_then_done(server, decoder):
    messages, code = converse(server, cut(s16le(JOINED), 4000), f"decoder={decoder}")
    assert error_rate(finals(messages), JOINED_TEXT) < 0.15
    assert (messages[-1], code) == ({"type": "done", "duration": pytest.approx(len(JOINED) / 16000)}, 1000)
    assert sum(message["type"] == "partial" for message in messages) > 20
    for count, message in enumerate(messages):
        if message["type"] == "partial":
            assert_in_order(finals(messages[:count]) + message["phonemes"], messages[-1]["duration"])


@pytest.mark.parametrize(
    ("encoding", "subtype", "rate", "channels"),
    [
        ("s16le", "PCM_16", 44100, 2),
        ("f32le", "FLOAT", 48000, 3),
        ("mulaw", "ULAW", 8000, 1),
        ("alaw", "ALAW", 8000, 2),
    ],
)
def test_finals_depend_on_the_samples_alone(server, encoding, subtype, rate, channels):
    data = saved(soxr.resample(SAMPLES, 16000, rate)[:, None].repeat(channels, 1), rate, "RAW", subtype)
    query = f"encoding={encoding}&sample_rate={rate}&channels={channels}"
    whole, small, large = (
        finals(converse(server, pieces, query)[0]) for pieces in ([data], cut(data, 999), cut(data, 30001))
    )
    assert whole == small == large
    assert error_rate(whole) < 0.2
    assert whole[-1]["end"] == pytest.approx(2.8, abs=0.2)


def test_at_the_pace_of_a_file_a_stream_is_heard_in_long_windows(server):
    pcm = s16le(np.tile(JOINED, 4))
    whole, pieces = (converse(server, sent, "pace=file")[0] for sent in ([pcm], cut(pcm, 30001)))
    assert finals(whole) == finals(pieces)
    assert sum(message["type"] == "final" for message in pieces) == 2
    assert error_rate(finals(whole), " ".join([JOINED_TEXT] * 4)) < 0.15


def test_flush_makes_all_final_and_the_stream_goes_on(server):
    messages, _ = converse(server, [FLUSH, PCM + PCM[:1], FLUSH, FLUSH, {"type": "keepalive"}, PCM[1:]])
    first, second, _ = (count for count, message in enumerate(messages) if message["type"] == "flushed")
    assert first == 0
    assert error_rate(finals(messages[:second])) < 0.15
    assert error_rate(finals(messages), f"{SAMPLE_TEXT} {SAMPLE_TEXT}") < 0.15
    assert_in_order(finals(messages), messages[-1]["duration"])


def test_finals_come_without_a_flush_before_and_after_long_silence(server):
    with connect(server.stream_url()) as socket:
        for spoken in (1, 2):
            socket.send(PCM + bytes(32000 * 60))
            heard = []
            while not heard or heard[-1]["end"] < (spoken - 1) * (len(PCM) / 32000 + 60) + 2.65:
                heard += finals([json.loads(socket.recv(30))])
            assert error_rate(heard) < 0.2


def test_an_empty_stream_ends_with_done(server):
    assert converse(server, []) == ([{"type": "done", "duration": 0}], 1000)


@pytest.mark.parametrize("query", ["encoding=mp3", "sample_rate=0", "channels=x", "rate=8000", "keyword=/QQ/"])
def test_a_bad_option_is_named(server, query):
    (message,), code = converse(server, [], query, finish=False)
    assert (message["type"], code) == ("error", 1008)
    assert any(part.strip("/") in message["detail"] for part in query.split("="))


@pytest.mark.parametrize(
    ("last", "cause"),
    [("{", "control"), ("[]", "control"), ({"type": "stop"}, "stop"), (np.float32("nan").tobytes(), "NaN")],
)
def test_bad_input_ends_a_stream_after_its_finals(server, last, cause):
    data = SAMPLES.astype("<f4").tobytes()
    messages, code = converse(
        server, [data + last + data] if isinstance(last, bytes) else [data, last], "encoding=f32le", False
    )
    assert finals(messages) == finals(converse(server, [data], "encoding=f32le")[0])
    assert (messages[-1]["type"], code) == ("error", 1008)
    assert cause in messages[-1]["detail"]


def test_keywords_on_a_stream(server):
    messages, _ = converse(server, cut(PCM, 4000), "keyword=the+yellow&keyword=crocodile")
    (match,) = (message for message in messages if message["type"] == "keyword")
    assert match["keyword"] == "the yellow"
    assert 0.6 < match["start"] < match["end"] < 1.5


def test_streams_are_limited_and_every_ending_frees_a_slot():
    with serving(max_streams=1, idle_timeout=1.5) as server:
        with connect(server.stream_url()) as idle:
            idle.send(PCM)
            idle.recv(30)
            (refusal,), code = converse(server, [], finish=False)
            assert (refusal["code"], code) == ("busy", 1013)
            messages, code = until_closed(idle)
            assert (messages[-1]["code"], code) == ("timeout", 1008)
        with connect(server.stream_url()) as dropped:
            dropped.send(PCM)
            dropped.recv(30)
            dropped.socket.shutdown(2)
        eventually(lambda: server.metric("phonecast_streams") == 0)
        assert converse(server, [PCM])[1] == 1000
        assert "Traceback" not in server.log.read_text()


def test_a_client_that_never_reads_is_held_back_and_then_dropped():
    chatty = "threshold=0&" + "&".join(f"keyword=/{a}+{b}/" for a in ARPABET for b in ARPABET[:12])
    pcm, rounds = s16le(JOINED), 60
    with serving(idle_timeout=1) as server, connect(server.stream_url(chatty), max_queue=1, close_timeout=0) as socket:

        def flood():
            with contextlib.suppress(ConnectionClosed):
                for _ in range(rounds):
                    socket.send(pcm)

        threading.Thread(target=flood, daemon=True).start()
        eventually(lambda: "/v1/stream" in server.log.read_text())
        assert server.metric("phonecast_streams") == 0
        assert server.metric("phonecast_audio_seconds_total") < rounds / 2 * len(JOINED) / 16000
        server.process.kill()
