import subprocess
import sys

import numpy as np
import pytest

from models.phonemes import ARPABET, IPA
from tests.recordings import SAMPLE, SAMPLES, assert_in_order, error_rate, saved

WAV = SAMPLE.read_bytes()


def test_phonemes(server):
    reply = server.client.post("/v1/phonemes", files={"file": WAV}).json()
    assert error_rate(reply["phonemes"]) < 0.15
    assert reply["text"].split() == [entry["phoneme"] for entry in reply["phonemes"]]
    assert_in_order(reply["phonemes"], reply["duration"])
    assert all(0 <= entry["confidence"] <= 1 and entry["viseme"] in "ABCDEFGH" for entry in reply["phonemes"])
    assert reply["duration"] == pytest.approx(len(SAMPLES) / 16000)
    assert (reply["truncated"], reply["decoder"]) == (False, "prefix_search")


@pytest.mark.parametrize("content_type", ["audio/mpeg", "application/x-www-form-urlencoded", ""])
def test_a_raw_body_is_judged_by_its_content(server, content_type):
    raw = server.client.post("/v1/phonemes", content=WAV, headers={"content-type": content_type})
    assert raw.json() == server.client.post("/v1/phonemes", files={"file": ("a.mp3", WAV)}).json()


def test_options_come_from_the_query_or_the_form(server):
    plain = server.client.post("/v1/phonemes?format=text&decoder=best_path&channel=all", content=WAV)
    ipa = server.client.post(
        "/v1/phonemes?format=text", files={"file": WAV}, data={"alphabet": "ipa", "decoder": "best_path"}
    )
    assert ipa.headers["content-type"] == "text/plain; charset=utf-8"
    assert ipa.text.split() == [IPA[name] for name in plain.text.split()] != []


@pytest.mark.parametrize("length", [1, 48000])
def test_no_speech_is_no_error(server, length):
    reply = server.client.post("/v1/phonemes", content=saved(np.zeros(length))).json()
    assert (reply["text"], reply["phonemes"]) == ("", [])
    assert reply["duration"] == pytest.approx(length / 16000, abs=1e-6)


@pytest.mark.parametrize(
    ("request_", "status", "code", "cause"),
    [
        ({}, 400, "no_audio", "no audio"),
        ({"files": {"file": b""}}, 400, "no_audio", "empty"),
        ({"files": {"audio": WAV}}, 400, "no_audio", "`file`"),
        ({"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=b"}}, 400, "no_audio", "form"),
        ({"content": b"%PDF-1.4" * 99}, 415, "unsupported_audio", "not audio"),
        ({"content": WAV, "params": {"decodr": "best_path"}}, 422, "invalid_option", "decodr"),
        ({"files": {"file": WAV}, "data": {"speed": "1"}}, 422, "invalid_option", "speed"),
        ({"content": WAV, "params": {"decoder": "beam"}}, 422, "invalid_option", "best_path"),
        ({"content": WAV, "params": {"channel": "2"}}, 422, "invalid_option", "channel 2"),
        ({"content": WAV, "params": {"format": ["csv", "ctm"]}}, 422, "invalid_option", "two values"),
        ({"files": [("file", WAV), ("file", WAV)]}, 422, "invalid_option", "several files"),
    ],
)
def test_bad_requests_name_their_cause(server, request_, status, code, cause):
    reply = server.client.post("/v1/phonemes", **request_)
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert cause in reply.json()["detail"]


def test_status_routes(server):
    model = server.client.get("/v1/model").json()
    assert model["labels"] == list(ARPABET)
    assert {"cpu": "Using the CPU", "cuda": "Using the GPU"}[model["device"]] in server.log.read_text()
    assert [server.client.get(path).status_code for path in ("/healthz", "/readyz", "/docs")] == [200] * 3
    assert server.client.get("/nowhere").json()["code"] == "not_found"
    described = server.client.get("/openapi.json").json()["paths"]["/v1/phonemes"]["post"]
    assert {parameter["name"] for parameter in described["parameters"]} == {"decoder", "alphabet", "format", "channel"}


def test_the_service_never_imports_torch_and_decoders_need_numpy_alone():
    script = """
import sys, decoders
assert not {"scipy", "pydantic", "models", "app"} & set(sys.modules)
import app.server, app.commands.recordings, app.commands.evaluate
assert not {"torch", "onnx"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
