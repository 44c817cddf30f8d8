import json
import os
import select
import shutil
import subprocess

import pytest

from tests.recordings import SAMPLE, SAMPLE_TEXT, SAMPLES, SPEECH, error_rate, s16le
from tests.running import PHONECAST, phonecast


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/deeper").mkdir(parents=True)
    for name in ("a.wav", "deeper/a.WAV"):
        shutil.copy(SAMPLE, tmp_path / "in" / name)
    (tmp_path / "in/a.txt").write_text(SAMPLE_TEXT, encoding="utf-16")
    (tmp_path / "in/bad.wav").write_text("not audio")
    return tmp_path / "in"


def test_one_file_gives_what_the_server_gives(server):
    reply = server.client.post("/v1/phonemes", content=SAMPLE.read_bytes()).json()
    assert phonecast("recognize", SAMPLE).stdout == reply["text"] + "\n"
    with SAMPLE.open("rb") as file:
        assert json.loads(phonecast("recognize", "-", "--format", "json", stdin=file).stdout) == reply


def test_a_bad_file_does_not_lose_the_others(server, folder):
    done = phonecast("recognize", folder, folder / "lost.wav")
    paths, texts = zip(*(line.split("\t") for line in done.stdout.splitlines()), strict=True)
    assert paths == (str(folder / "a.wav"), str(folder / "deeper/a.WAV"))
    assert error_rate(texts[1].split()) < 0.15
    assert done.returncode == 1
    assert server.client.post("/v1/phonemes", content=b"not audio").json()["detail"] in done.stderr
    assert "lost.wav" in done.stderr


def test_results_written_beside_recordings_replace_no_transcript_or_other_result(folder):
    shutil.copy(SPEECH / "1.flac", folder / "a.flac")
    phonecast("recognize", folder, "--output-dir", folder)
    assert (folder / "a.txt").read_text("utf-16") == SAMPLE_TEXT
    written = {str(path.relative_to(folder)) for path in folder.rglob("*.phonemes.txt")}
    assert written == {"a.wav.phonemes.txt", "a.flac.phonemes.txt", "deeper/a.phonemes.txt"}


def test_aligning_a_folder_reports_missing_transcripts(folder, tmp_path):
    done = phonecast("align", folder, "--output-dir", tmp_path / "out")
    assert 'text = "umbrella"' in (tmp_path / "out/a.TextGrid").read_text()
    assert done.returncode == 1
    assert "a.WAV: It has no transcript" in done.stderr


def test_ctm_tells_recordings_of_one_name_apart(folder):
    lines = phonecast("recognize", folder, "--format", "ctm").stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"a", "deeper_a"}


def test_keywords():
    start, end, _, keyword = phonecast(
        "keywords", SAMPLE, "--keyword", "station", "--keyword", "crocodile"
    ).stdout.split()
    assert keyword == "station"
    assert 1.9 < float(start) < float(end)


def test_a_pipe_is_answered_while_it_is_still_open():
    header = SAMPLE.read_bytes()[:40] + b"\xff\xff\xff\xff"
    with subprocess.Popen([*PHONECAST, "recognize", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(header + s16le(SAMPLES[:24000]))
        process.stdin.flush()
        answered = select.select([process.stdout], [], [], 30)[0]
        early = os.read(process.stdout.fileno(), 999) if answered else b""
        rest, _ = process.communicate(s16le(SAMPLES[24000:]))
    assert early
    assert error_rate((early + rest).decode().split()) < 0.15


def test_evaluate(tmp_path):
    done = phonecast("evaluate", SPEECH, "--json", tmp_path / "report.json", "--plot", tmp_path / "plot.png")
    report = json.loads((tmp_path / "report.json").read_text())
    assert f"{report['error_rate']:.2%}" in done.stdout
    assert report["utterances"] == 6
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["recognize", SAMPLE, "--decoder", "beam"], "best_path"),
        (["recognize", SAMPLE, "--model", "nowhere"], "not a model folder"),
        (["recognize", "-"], "empty"),
        (["align", SAMPLE, "--text", ""], "empty"),
        (["evaluate", "nowhere"], "nowhere"),
        (["serve", "--port", "99999"], "PHONECAST_PORT"),
        (["serve", "--device", "cuda"], "Cannot use CUDA"),
    ],
)
def test_failures_name_their_cause(words, cause):
    done = phonecast(*words, input="", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
