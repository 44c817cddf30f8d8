"""The web page, in Chromium. What it shows is compared with what the API answers, so any model's weights will do."""

import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soxr
import uvicorn
from playwright.sync_api import expect
from rapidfuzz.fuzz import partial_ratio
from starlette.applications import Starlette
from starlette.routing import Mount
from websockets.sync.client import connect

from app.formats import SUFFIXES
from app.main import create_app
from app.settings import Settings
from models.folder import BUNDLED, DESCRIPTION
from models.phonemes import IPA
from tests.browser import OTHER_HOST, launched, needs_chromium, tab
from tests.recordings import JOINED, SAMPLE, SAMPLE_TEXT, SAMPLES, saved
from tests.running import eventually, serving

WAV = SAMPLE.read_bytes()
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture(scope="module")
def guarded():
    with serving(api_keys="secret-1,with=sign", max_upload_mb=0.15, max_streams=1) as server:
        yield server


@pytest.fixture
def prefixed():
    """The address of a server that answers only under /speech/."""
    app = Starlette(routes=[Mount("/speech", create_app(Settings(device="cpu", threads=1)))])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(server.run, [listener])
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/speech/"
        server.should_exit = True


def visit(page, server, path=""):
    page.goto(f"http://127.0.0.1:{server.port}/{path}")


def ask(server, path, audio=WAV, **options):
    return server.client.post(f"/v1/{path}", files={"file": ("sample.wav", audio)}, data=options).raise_for_status()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, name, audio):
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": audio})


def opened(page, name="sample.wav"):
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#status")).to_be_empty()


def give_key(page, key):
    page.get_by_label("API key", exact=True).fill(key)
    page.keyboard.press("Enter")


def await_finals(page, number):
    expect(page.locator("#ribbon .final").nth(number - 1)).to_be_attached()


def spied(page, name):
    return page.evaluate("name => spied[name]", name)


def brightness(page):
    """Of each column of the spectrogram."""
    read = """chart => {
        const { data } = chart.getContext("2d").getImageData(0, 30, chart.width, 180);
        const columns = Array(chart.width).fill(0);
        for (let i = 0; i < data.length / 4; i++) columns[i % chart.width] += data[4 * i + 1] / 180;
        return columns;
    }"""
    return np.array(page.locator("#chart").evaluate(read))


def test_the_page_needs_no_key_and_only_it_has_a_policy(guarded):
    for path, kind in [("/", "text/html"), ("/static/main.js", "text/javascript")]:
        reply = guarded.client.get(path)
        assert reply.headers["content-type"].startswith(kind)
        assert reply.headers["content-security-policy"].startswith("default-src 'self';")
        assert guarded.client.get(path, headers={"if-none-match": reply.headers["etag"]}).status_code == 304
    assert guarded.client.get("/static/sample.wav").content == WAV
    assert "content-security-policy" not in guarded.client.get("/docs").raise_for_status().headers


def test_made_up_file_names_are_not_found_and_not_logged(server):
    for name in ("made-up.js", "%2e%2e/main.py", "views"):
        reply = server.client.get(f"/static/{name}")
        assert reply.json()["code"] == "not_found"
    eventually(lambda: f"{reply.headers['x-request-id']} GET /static/{{name:path}} 404" in server.log.read_text())
    assert "made-up" not in server.log.read_text() + server.client.get("/metrics").text


@needs_chromium
def test_speak_shows_the_stream_and_goes_on_across_features(page, server):
    messages = []
    page.on("websocket", lambda stream: stream.on("framereceived", lambda text: messages.append(json.loads(text))))
    visit(page, server)
    press(page, "Record")
    await_finals(page, 20)
    page.get_by_role("tab", name="Inspect").click()
    eventually(lambda: brightness(page).max() > 80)
    page.get_by_role("tab", name="Speak").click()
    await_finals(page, 40)
    press(page, "Stop")
    opened(page, "Your recording")
    heard = [entry["phoneme"] for message in messages if message["type"] == "final" for entry in message["phonemes"]]
    assert page.locator("#ribbon .chip").all_inner_texts() == heard
    assert partial_ratio(ask(server, "phonemes").json()["text"].split(), heard) > 50  # a busy machine drops samples
    assert spied(page, "partials") > 0
    assert len(set(spied(page, "visemes")) - {None, "X"}) > 2
    assert spied(page, "microphones") == ["ended"]


@needs_chromium
def test_a_click_plays_its_phoneme_and_the_view_zooms_and_moves(page, server):
    reply = ask(server, "phonemes").json()
    entry = max(reply["phonemes"], key=lambda entry: entry["end"] - entry["start"])
    visit(page, server)
    press(page, "Use the sample")
    opened(page)
    eventually(lambda: brightness(page)[-300:].max() > 80)
    width = page.locator("#chart").bounding_box()["width"]
    place = {"x": width * (entry["start"] + entry["end"]) / 2 / reply["duration"], "y": 100}
    page.locator("#chart").click(position=place)
    expect(page.locator("#selected .chip")).to_have_text(entry["phoneme"])
    expect(page.locator("#mouth")).to_have_attribute("data-viseme", entry["viseme"])
    eventually(lambda: spied(page, "played"))
    expected = SAMPLES[round(16000 * entry["start"]) : round(16000 * entry["end"])]
    assert spied(page, "played")[0][50:-50] == pytest.approx(expected[50:-50], abs=1e-3)

    page.get_by_label("IPA").check()
    expect(page.locator("#selected .chip")).to_have_text(IPA[entry["phoneme"]])
    press(page, "Zoom in")
    expect(page.get_by_label("Position")).to_be_enabled()
    assert float(page.get_by_label("Position").get_attribute("max")) == pytest.approx(reply["duration"] / 2)
    page.locator("#chart").click(position=place)
    eventually(lambda: len(spied(page, "played")) == 2)
    assert spied(page, "played")[1] == spied(page, "played")[0]

    page.locator("#chart").hover()
    page.mouse.wheel(2 * width, 0)
    eventually(lambda: float(page.input_value("#position")) == pytest.approx(reply["duration"] / 2))
    ends = {"source_position": {"x": 10, "y": 100}, "target_position": {"x": 10 + width / 2, "y": 100}}
    page.drag_and_drop("#chart", "#chart", **ends)
    eventually(lambda: float(page.input_value("#position")) == pytest.approx(reply["duration"] / 4, abs=0.01))
    assert len(spied(page, "played")) == 2


@needs_chromium
def test_play_joins_its_pieces_and_pauses_in_place(page, server):
    visit(page, server)
    choose(page, "minute.wav", saved(minute := np.tile(JOINED, 3)))
    press(page, "Play")
    eventually(lambda: page.evaluate("spied.played.length") > 1)
    press(page, "Pause")
    played = np.concatenate(spied(page, "played"))
    np.testing.assert_allclose(played[50:], minute[50 : len(played)], atol=1e-3)
    expect(page.locator("#selected .chip")).to_be_visible()


@needs_chromium
def test_each_download_is_the_apis(page, server):
    visit(page, server)
    press(page, "Use the sample")
    page.get_by_label("IPA").check()
    for format, suffix in SUFFIXES.items():
        with page.expect_download() as download:
            press(page, format)
        assert download.value.suggested_filename == f"sample{suffix}"
        assert (
            Path(download.value.path()).read_bytes() == ask(server, "phonemes", format=format, alphabet="ipa").content
        )


@needs_chromium
def test_the_keyboard_alone_is_enough(page, server):
    first, second, *_, last = (entry["phoneme"] for entry in ask(server, "phonemes").json()["phonemes"])
    visit(page, server)
    expect(page.locator("#model")).not_to_be_empty()
    for key in ["Tab", "Tab", "ArrowRight", "Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    opened(page)
    expect(page.get_by_role("button", name="Play")).to_be_enabled()
    for keys, phoneme in [(["Tab"] * 4 + ["ArrowRight"], first), (["ArrowRight"], second), (["End"], last)]:
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#selected .chip")).to_have_text(phoneme)


@needs_chromium
def test_an_hours_wav_is_decoded_only_where_it_is_seen(page, server, tmp_path):
    speech = soxr.resample(SAMPLES, 16000, 8000)
    (tmp_path / "hour.wav").write_bytes(saved(np.pad(speech, (3600 * 8000, 0)), 8000, subtype="ULAW"))
    reply = ask(server, "phonemes").json()
    reply["duration"] += 3600
    times = np.arange(0, reply["duration"] - 0.1, 0.1)
    reply["phonemes"] = [reply["phonemes"][0] | {"start": time, "end": time + 0.1} for time in times]
    page.route("**/v1/phonemes", lambda route: route.fulfill(json=reply))  # spares the server an hour's work
    visit(page, server)
    page.set_input_files("#file", tmp_path / "hour.wav")
    opened(page, "hour.wav")
    page.locator("#chart").press("End")
    expect(page.locator("#selected")).to_contain_text("1:00:0")
    eventually(lambda: brightness(page).max() > 60)
    page.get_by_role("tab", name="Speak").click()
    assert sum(spied(page, "decoded")) < 20 * 8000
    assert page.locator("*").count() < 1000


@needs_chromium
def test_compressed_files_are_drawn_and_others_say_why_not(page, server):
    visit(page, server)
    choose(page, "stereo.flac", saved(soxr.resample(np.c_[0 * SAMPLES, SAMPLES], 16000, 44100), 44100, "FLAC"))
    opened(page, "stereo.flac")
    eventually(lambda: brightness(page).max() > 80)

    choose(page, "timit.sph", sphere := saved(SAMPLES, format="NIST"))
    expect(page.locator("#soundless")).to_contain_text("cannot decode")
    page.locator("#chart").press("Home")
    expect(page.locator("#selected .chip")).to_have_text(ask(server, "phonemes", sphere).json()["text"].split()[0])

    choose(page, "long.flac", saved(np.zeros(8000 * 660, np.int16), 8000, "FLAC"))
    expect(page.locator("#soundless")).to_contain_text("GB of memory")
    expect(page.locator("#remark")).to_contain_text("No speech")
    press(page, "Decode it")
    expect(page.get_by_role("button", name="Play")).to_be_enabled()


@needs_chromium
def test_a_second_file_replaces_one_in_flight_and_a_bad_one_replaces_nothing(page, server):
    visit(page, server)
    page.route("**/v1/phonemes", lambda _: None, times=1)  # never answered
    with page.expect_request("**/v1/phonemes"):
        choose(page, "first.wav", saved(JOINED))
    dropped = page.evaluate_handle(
        """async (name) => {
            const dropped = new DataTransfer();
            dropped.items.add(new File([await (await fetch("static/sample.wav")).blob()], name));
            return dropped;
        }""",
        MARKUP,
    )
    with page.expect_event("requestfailed"):
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    opened(page, MARKUP)
    choose(page, "notes.wav", b"not audio")
    cause = server.client.post("/v1/phonemes", content=b"not audio").json()["detail"]
    expect(page.locator("#problem")).to_have_text(f"notes.wav: {cause}")
    opened(page, MARKUP)


@needs_chromium
def test_practise_marks_each_word_and_phoneme(page, server):
    text = SAMPLE_TEXT.replace("yellow", "<b>mushroom</b>")
    words = ask(server, "align", text=text).json()["words"]
    phonemes = [entry for word in words for entry in word["phonemes"]]
    visit(page, server, "#practise")
    page.fill("#sentence", text)
    press(page, "Use the sample")
    expect(page.locator(".word bdi")).to_have_text(text.split())
    expect(page.locator(".sound .symbol")).to_have_text([entry["phoneme"] for entry in phonemes])
    shown = [int(re.search(r"\d+", score)[0]) for score in page.locator(".sound .score").all_inner_texts()]
    assert shown == pytest.approx([100 * entry["score"] for entry in phonemes], abs=0.51)
    wrong = [entry["heard"] for entry in phonemes if entry["heard"] != entry["phoneme"]]
    expect(page.locator(".sound .heard")).to_have_text([f"heard {heard}" if heard else "not said" for heard in wrong])
    expect(page.locator(".word .heading").nth(3).get_by_role("img", name="poor")).to_be_visible()
    expect(page.locator(".word .heading").get_by_role("img", name="good").first).to_be_visible()


@needs_chromium
def test_practise_scores_a_recording_and_a_busy_server_does_not_lose_it(page, server):
    busy = {"code": "busy", "detail": "The server is full."}
    page.route("**/v1/align", lambda route: route.fulfill(status=503, json=busy), times=1)
    visit(page, server, "#practise")
    press(page, "Record")
    expect(page.locator("#length")).to_contain_text(re.compile(r"[3-9]\d phonemes"))
    press(page, "Stop")
    expect(page.locator("#problem")).to_have_text(busy["detail"])
    press(page, "Try again")
    expect(page.locator(".word bdi")).to_have_text(SAMPLE_TEXT.split())
    assert spied(page, "microphones") == ["ended"]


@needs_chromium
def test_find_marks_keywords_in_a_file_and_as_they_are_said(page, server):
    keywords = ["station", "please bring", MARKUP]
    found = [match["keyword"] for match in ask(server, "keywords", keyword=keywords).json()["matches"]]
    visit(page, server, "#find")
    page.fill("#keywords", ", ".join(keywords))
    press(page, "Use the sample")
    expect(page.locator("#found")).to_contain_text(MARKUP)
    expect(page.locator("#matches bdi")).to_have_text(found)
    eventually(lambda: found[0] in spied(page, "painted"))
    press(page, "Record")
    expect(page.locator("#found")).to_contain_text("Listening for")
    expect(page.locator("#matches bdi").first).to_have_text(re.compile("station|please bring"))
    expect(page.locator("#record")).to_have_text("Stop")


@needs_chromium
def test_a_missing_microphone_is_explained(browser, server):
    with tab(browser, permissions=[]) as page:
        visit(page, server)
        press(page, "Record")
        expect(page.locator("#problem")).to_contain_text("The microphone was refused")
        page.goto(f"http://{OTHER_HOST}:{server.port}/")
        press(page, "Use the sample")
        opened(page)
        press(page, "Record")
        expect(page.locator("#problem")).to_contain_text("https or localhost")
        opened(page)


@needs_chromium
def test_the_key_is_asked_for_and_kept_nowhere_and_limits_are_explained(page, guarded):
    urls = []
    for event in ("request", "websocket"):
        page.on(event, lambda sent: urls.append(sent.url))
    visit(page, guarded)
    give_key(page, "wrong")
    expect(page.locator("#key-refused")).to_contain_text("refused")
    press(page, "Not now")
    expect(page.locator("#problem")).to_contain_text("needs an API key")
    press(page, "Use the sample")
    give_key(page, "secret-1")
    opened(page)
    choose(page, "big.wav", bytes(150_001))
    expect(page.locator("#problem")).to_contain_text("limit of 0.15 MB")

    with connect(guarded.stream_url(), subprotocols=["bearer", "secret-1"]):
        eventually(lambda: guarded.metric("phonecast_streams") == 1)
        press(page, "Record")
        expect(page.locator("#problem")).to_contain_text("The server is full")
    opened(page)
    assert spied(page, "microphones") == ["ended"]
    eventually(lambda: guarded.metric("phonecast_streams") == 0)
    press(page, "Try again")
    expect(page.locator("#problem")).to_contain_text("stopped at this server’s limit")
    opened(page, "Your recording")
    kept = [
        urls,
        page.url,
        page.context.storage_state(),
        page.evaluate("({...sessionStorage})"),
        page.input_value("#key"),
    ]
    assert "secret" not in json.dumps(kept)

    page.reload()
    give_key(page, "with=sign")
    press(page, "Record")
    expect(page.locator("#problem")).to_contain_text("cannot stream with this API key")


@needs_chromium
def test_a_model_with_its_own_labels_and_then_a_lost_connection(page, tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    description = json.loads((folder / DESCRIPTION).read_text())
    description["labels"] = [f"<{label.lower()}>" for label in description["labels"]]
    (folder / DESCRIPTION).write_text(json.dumps(description))
    with serving(model=folder) as server:
        labels = ask(server, "phonemes").json()["text"]
        visit(page, server, "#practise")
        expect(page.locator("#sentence-hint")).to_contain_text(" ".join(description["labels"]))
        page.fill("#sentence", labels)
        press(page, "Use the sample")
        expect(page.locator(".sound .symbol")).to_have_text(labels.split())
        assert "visemes" not in page.locator("#formats button").all_text_contents()
        page.get_by_role("tab", name="Speak").click()
        expect(page.locator("#alphabet:visible, #mouth:visible")).to_have_count(0)
        press(page, "Record")
        expect(page.locator("#name")).to_have_text("Your recording")
        await_finals(page, 5)
    expect(page.locator("#problem")).to_have_text("The connection to the server was lost.")
    expect(page.locator("#ribbon .final").nth(4)).to_be_visible()
    assert spied(page, "microphones") == ["ended"]
    press(page, "Use the sample")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")


@needs_chromium
def test_it_fits_a_phone_and_works_behind_a_prefix(browser, prefixed):
    with tab(browser, viewport={"width": 320, "height": 640}, color_scheme="dark") as page:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(f"{prefixed}#practise")
        page.fill("#sentence", f"{SAMPLE_TEXT} Supercalifragilisticexpialidocious")
        choose(page, name := "long-name" * 20, WAV)
        opened(page, name)
        expect(page.locator(".word").first).to_be_visible()
        for feature in page.get_by_role("tab").all():
            feature.click()
            assert page.evaluate("document.documentElement.scrollWidth") == 320
        press(page, "Use the sample")
        opened(page)
        press(page, "Record")
        expect(page.locator("#status")).to_have_text("Listening…")
        assert all(url.startswith(prefixed) for url in urls)
