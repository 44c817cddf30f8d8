"""Limits, keys, load and stopping."""

import asyncio
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from websockets.sync.client import connect

from app.cores import Cores
from app.machine import usable_cores
from tests.recordings import JOINED, SAMPLE, SAMPLES, error_rate, s16le, saved
from tests.running import converse, eventually, finals, serving, until_closed

WAV = SAMPLE.read_bytes()


def begin_upload(server, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(
        f"POST /v1/phonemes HTTP/1.1\r\nHost: x\r\nContent-Length: {length or len(body)}\r\n\r\n".encode() + body
    )
    return connection


@pytest.fixture(scope="module")
def limited():
    with serving(max_upload_mb=0.5, max_seconds=20, max_uploads=1, upload_timeout=2) as server:
        yield server


def test_size_and_length_limits(limited):
    with begin_upload(limited, b"", length=10**9) as connection:
        assert b" 413 " in connection.recv(999)
    chunked = limited.client.post("/v1/phonemes", content=iter([WAV] * 6))
    assert (chunked.status_code, "0.5 MB" in chunked.text) == (413, True)
    for format in ("FLAC", "OGG"):
        tiny = limited.client.post("/v1/phonemes", content=saved(np.zeros(16000 * 60), format=format))
        assert (tiny.status_code, "20 seconds" in tiny.text) == (413, True)


def test_a_full_server_refuses_at_once_and_a_stalled_upload_times_out(limited):
    with begin_upload(limited, WAV[:999], length=len(WAV)) as stalled:
        eventually(lambda: limited.metric("phonecast_uploads") == 1)
        refused = limited.client.post("/v1/phonemes", content=WAV)
        assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (503, "busy", "1")
        assert b" 408 " in stalled.recv(999)
    assert limited.client.post("/v1/phonemes", content=WAV).status_code == 200
    assert limited.metric("phonecast_queue_bytes") == 0


def test_a_burst_is_queued_and_every_reply_is_the_lone_reply(server):
    def post(body):
        return server.client.post("/v1/phonemes", content=body).content

    bodies = [saved(np.tile(JOINED, 7)), WAV, saved(SAMPLES[:9000], format="FLAC")]
    lone, order = list(map(post, bodies)), [0] * 5 + [1, 2] * 48
    with ThreadPoolExecutor(100) as pool:
        assert list(pool.map(post, [bodies[kind] for kind in order])) == [lone[kind] for kind in order]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_upload_starves_nobody_and_stops_when_its_client_leaves(threads):
    with serving(threads=threads) as server:
        with begin_upload(server, saved(np.zeros(16000 * 3 * 3600, np.int16), format="FLAC")):
            eventually(lambda: server.metric("phonecast_queue_bytes") > 0)
            assert server.client.post("/v1/phonemes", content=WAV).status_code == 200
            assert converse(server, [s16le(SAMPLES)])[1] == 1000
            assert server.metric("phonecast_uploads") == 1
        eventually(lambda: "/v1/phonemes 499" in server.log.read_text())
        assert server.metric("phonecast_audio_seconds_total") < 10
        assert error_rate(server.client.post("/v1/phonemes", content=WAV).json()["phonemes"]) < 0.15


@pytest.mark.skipif(sys.platform != "linux", reason="there are forks only on Linux")
def test_forks_answer_as_threads_do_may_die_and_end_with_the_server():
    def answers(server):
        bodies = [WAV, saved(np.tile(JOINED, 3)), b"junk" * 99]
        return [server.client.post("/v1/phonemes", content=body).content for body in bodies]

    with serving(threads=1, device="cpu") as alone, serving(threads=2, device="cpu") as forked:
        assert answers(forked) == answers(alone)
        *others, used = sorted(forked.processes()[1:], key=lambda fork: fork.cpu_times().user)
        used.kill()
        assert forked.client.post("/v1/phonemes", content=WAV).status_code == 500
        assert "ended with the status -9" in forked.log.read_text()
        assert answers(forked) == answers(alone)
    eventually(lambda: not any(fork.is_running() and fork.status() != "zombie" for fork in others))


def test_streams_that_never_pause_do_not_keep_an_upload_out():
    async def race():
        cores = Cores(1, 9)

        async def stream():
            while not upload.done():
                await cores.run(lambda: time.sleep(0.005), live=True)

        first = [cores.run(lambda: time.sleep(0.01), live=True) for _ in range(4)]
        upload = cores.run(lambda: "done")
        await asyncio.wait_for(asyncio.gather(*first, *(stream() for _ in range(4))), 30)
        return upload.result()

    assert asyncio.run(race()) == "done"


def test_keys_and_origins():
    with serving(api_keys="one, two", allowed_origins="https://tutor.example") as server:
        key = {"authorization": "Bearer two"}
        assert server.client.get("/healthz").status_code == 200
        for headers in ({}, {"authorization": "Bearer tw"}, {"authorization": "Bearer é".encode()}):
            assert server.client.get("/v1/model", headers=headers).status_code == 401
            assert server.client.post("/v1/phonemes", content=WAV, headers=headers).json()["code"] == "unauthorized"
        allowed = server.client.post("/v1/phonemes", content=WAV, headers=key | {"origin": "https://tutor.example"})
        assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, "https://tutor.example")
        assert converse(server, [], finish=False)[0][0]["code"] == "unauthorized"
        assert converse(server, [], additional_headers=key)[1] == 1000
        assert converse(server, [], subprotocols=["bearer", "one"])[1] == 1000


def test_other_origins_are_closed_by_default(server):
    assert (
        server.client.post("/v1/phonemes", content=WAV, headers={"origin": "https://other.example"}).status_code == 403
    )
    assert converse(server, [], finish=False, origin="https://other.example")[0][0]["code"] == "forbidden_origin"
    assert converse(server, [], origin=f"http://127.0.0.1:{server.port}")[1] == 1000


def test_a_request_is_logged_and_counted_without_its_words(server):
    before = server.metric('phonecast_audio_seconds_total{route="/v1/align"}')
    reply = server.client.post("/v1/align?text=confidential", files={"file": ("confidential.wav", WAV)})
    converse(server, [], "keyword=confidential")
    eventually(lambda: f"{reply.headers['x-request-id']} POST /v1/align 200" in server.log.read_text())
    assert "confidential" not in server.log.read_text() + server.client.get("/metrics").text
    assert server.metric('phonecast_audio_seconds_total{route="/v1/align"}') - before == pytest.approx(
        len(SAMPLES) / 16000
    )


def test_sigterm_finishes_accepted_work():
    with (
        serving() as server,
        begin_upload(server, WAV[:999], len(WAV)) as upload,
        connect(server.stream_url(), max_queue=None) as live,
    ):
        live.send(s16le(SAMPLES))
        eventually(lambda: server.metric("phonecast_audio_seconds_total") > 2)
        server.process.send_signal(signal.SIGTERM)
        messages, code = until_closed(live)
        assert error_rate(finals(messages)) < 0.15
        assert (messages[-1]["code"], code) == ("busy", 1013)
        assert server.client.get("/readyz").status_code == 503
        upload.sendall(WAV[999:])
        assert b" 200 " in upload.recv(99)
        server.process.wait(30)


@pytest.mark.parametrize(("quota", "cores"), [("50000 100000", 1), ("max 100000", None)])
def test_a_containers_quota_limits_the_cores(tmp_path, quota, cores):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu.max").write_text(quota + "\n")
    assert usable_cores(tmp_path) == (cores or unlimited)
