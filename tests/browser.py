"""Real Chromium, with a speech file for its microphone."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.recordings import SAMPLE

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OTHER_HOST = "phonecast.test"  # this machine, under a name that the browser does not trust as it does localhost
PATIENCE = 60_000  # milliseconds

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {OTHER_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-device-for-media-stream",
    f"--use-file-for-fake-audio-capture={SAMPLE}",  # over and over
    "--deny-permission-prompts",
]


@contextmanager
def launched():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
        yield browser


@contextmanager
def tab(browser, **options):
    """Fails if a script does, or if the page does anything that its policy forbids."""
    with browser.new_context(**{"permissions": ["microphone"], **options}) as context:
        context.set_default_timeout(PATIENCE)
        context.add_init_script(path=Path(__file__).with_name("spies.js"))
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
        assert not faults
