"""The manual's examples run. Blocks marked `console` cannot: they need a microphone, a host or a corpus."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from app.settings import Settings
from models.phonemes import IPA
from tests.recordings import ROOT, SAMPLE, SAMPLES, error_rate, s16le
from tests.running import needs


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs("curl")
def test_the_readme_shows_real_output(server):
    (command,), (shown,) = blocks("README.md", "sh"), blocks("README.md", "text")
    heard = shell(command.replace(":8000", f":{server.port}"), ROOT).split()
    assert error_rate(heard, f"/{shown.strip()}/") < 0.07  # other processors round int8 differently


@needs("curl")
def test_the_api_examples(server):
    for command, field in zip(blocks("docs/api.md", "sh"), ["viseme", "heard", "keyword"], strict=True):
        assert f'"{field}":' in shell(command.replace(":8000", f":{server.port}"), ROOT)


def test_the_command_line_examples(tmp_path):
    for name in ("docs", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    assert "Phoneme error rate" in shell("".join(blocks("docs/commands.md", "sh")), tmp_path)
    assert (tmp_path / "cues/sample.visemes.json").exists()


def test_the_decoders_example():
    assert subprocess.run([sys.executable, "-c", *blocks("docs/decoders.md", "python")]).returncode == 0


def test_the_python_client(server):
    command = [sys.executable, "-c", *blocks("docs/streaming.md", "python"), f"ws://127.0.0.1:{server.port}", SAMPLE]
    assert error_rate(subprocess.check_output(command, text=True).split()) < 0.15


@needs("node")
def test_the_javascript_client(server, tmp_path):
    (tmp_path / "client.mjs").write_text(*blocks("docs/streaming.md", "js"))
    node = ["node", "--experimental-websocket"]  # Node.js 20 needs the flag
    if subprocess.run([*node, "-e", "WebSocket"], capture_output=True).returncode:
        pytest.skip("this Node.js has no WebSocket")
    printed = subprocess.check_output(
        [*node, tmp_path / "client.mjs", f"ws://127.0.0.1:{server.port}"], input=s16le(SAMPLES)
    )
    assert error_rate(printed.decode().split()) < 0.15


@needs("ffmpeg")
def test_the_microphone_line_with_a_file_for_a_microphone():
    line = re.search(r"\$ (ffmpeg .*?)   #", blocks("docs/streaming.md", "console")[0])[1]
    assert error_rate(shell(line.replace("-f avfoundation -i :default", f"-i {SAMPLE}"), ROOT).split()) < 0.15


def test_every_setting_and_phoneme_is_listed():
    listed = re.findall(r"^\| `PHONECAST_(\w+)`", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)
    assert listed == [name.upper() for name in Settings.model_fields]
    assert all(f"{name} {symbol}" in (ROOT / "docs/api.md").read_text() for name, symbol in IPA.items())
