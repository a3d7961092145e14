import base64
import json
import re
import shutil
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from clearline.audio.files import encode_audio
from clearline.codecs.pcm import decode_pcm, encode_pcm
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT, SAMPLES
from clearline_channel import Channel
from tests.core.recordings import saved
from tests.server.support import END, KEY, PATIENCE, SPEECH, converse, needs, silence

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=PATIENCE * 1000)

LANES = ("baseline", "paper", "default")
SHORT = encode_audio(SPEECH[:11200], ".flac")


def test_the_pages_damage_is_the_channels(server):
    pcm = encode_pcm(SPEECH)
    chunks = [pcm[at : at + 1700] for at in range(0, len(pcm), 1700)]
    reports = converse(server, [*chunks, END], "/v1/compare?loss=0.2&burst=3&seed=4")
    channel = Channel(loss=0.2, burst=3, seed=4)
    expected = channel.degrade(SPEECH)
    np.testing.assert_array_equal(
        decode_pcm(b"".join(base64.b64decode(r["audio"]) for r in reports)), expected.samples
    )
    assert [flag for report in reports for flag in report["lost"]] == channel.lost_packets.tolist()
    for lane in ("paper", "default"):
        damage = np.concatenate([report["lanes"][lane]["damage"] for report in reports])
        step = round(reports[0]["lanes"][lane]["step"] * 8000)
        lost = expected.lost[step // 2 :: step][: len(damage)]
        assert damage[: len(lost)][lost].mean() > 2 * damage[: len(lost)][~lost].mean()


@pytest.fixture(scope="module")
def browser():
    microphone = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={SAMPLE_PATH}%noloop",
    ]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=microphone)


@contextmanager
def visit(browser, server, **context):
    """The page, set by keyboard to a clean line. It must raise no error, and load nothing from elsewhere."""
    page, faults, requests = browser.new_page(**context), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.http, timeout=PATIENCE * 1000)
    page.get_by_label("Packets lost").press("Home")
    page.get_by_label("Noise", exact=True).press("Home")
    yield page
    assert faults == [] and all(url.startswith((server.http, "data:")) for url in requests)
    page.context.close()


def drop(page, name, data):
    make = """([name, data]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(make, [name, base64.b64encode(data).decode()])
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


@needs("chromium")
def test_the_sample_by_keyboard_at_phone_width(browser, server):
    with visit(browser, server, viewport={"width": 360, "height": 700}) as page:
        page.get_by_role("button", name="Play the sample").press("Enter")
        expect(page.locator("#default .partial")).to_contain_text("four")
        expect(page.get_by_role("status").last).to_have_text(re.compile(r"Done: 0 of \d+ packets"))
        for lane in LANES:
            expect(page.locator(f"#{lane} .match")).to_have_text(SAMPLE_TEXT)
        expect(page.locator("#default .value")).to_have_text('"41592608"')
        expect(page.locator("#default .match")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Hear the damaged audio").press("Enter")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@needs("chromium")
def test_a_picked_grammar_brings_its_sample_and_shows_its_value(browser, server):
    with visit(browser, server) as page:
        page.get_by_label("Kind of answer").select_option("menu")
        expect(page.get_by_role("textbox", name="Grammar")).to_have_value(SAMPLES["menu"].grammar)
        expect(page.locator("#said")).to_contain_text(SAMPLES["menu"].text)
        page.get_by_role("button", name="Play the sample").click()
        expect(page.locator("#default .value")).to_have_text('"baggage"')
        expect(page.locator("#unrepaired .value")).to_have_text('"baggage"')
        expect(page.locator("#baseline")).to_be_hidden()


@needs("chromium")
def test_a_pasted_grammar_is_kept_its_value_stays_text_and_its_error_is_shown(browser, server):
    value = {"key": "<img src=x>"}
    pasted = f"#ABNF 1.0;\nroot $a;\n$a = four one {{out.key = {json.dumps(value['key'])};}};\n"
    with visit(browser, server) as page:
        (grammar := page.get_by_role("textbox", name="Grammar")).fill(pasted + "$b = (five;")
        drop(page, "two digits.flac", SHORT)
        expect(page.get_by_role("alert")).to_contain_text("line 4")
        grammar.fill(pasted)
        for kind in ("date", "digits"):
            page.get_by_label("Kind of answer").select_option(kind)
        drop(page, "two digits.flac", SHORT)
        assert json.loads(page.locator("#default .value").text_content(timeout=PATIENCE * 1000)) == value


@needs("chromium")
def test_a_grammar_too_large_for_the_server_is_named(browser, strict):
    with visit(browser, strict) as page:
        drop(page, "two digits.flac", SHORT)
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("textbox", name="Grammar").fill("one | " * 4000)
        drop(page, "two digits.flac", SHORT)
        expect(page.get_by_role("alert")).to_contain_text("--max-message-kb")


@needs("chromium")
def test_the_microphone(browser, server):
    with visit(browser, server, permissions=["microphone"]) as page:
        page.get_by_role("button", name="Speak").press("Enter")
        # A busy machine drops some of the fake microphone's audio, so ask for no particular word.
        some_digits = re.compile(rf"(({SAMPLE_TEXT.replace(' ', '|')}) ?){{4}}")
        expect(page.locator("#default .text")).to_contain_text(some_digits)
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("Done")


@needs("chromium")
def test_a_refused_microphone_and_a_bad_file_are_explained(browser, server):
    with visit(browser, server, permissions=[]) as page:
        page.get_by_role("button", name="Speak").click()
        expect(page.get_by_role("alert")).to_contain_text("microphone was refused")
        page.locator("#file").set_input_files(__file__)
        expect(page.get_by_role("alert")).to_contain_text("cannot decode")


@needs("chromium")
def test_a_dropped_file_on_a_server_that_asks_for_its_key(browser, strict):
    with visit(browser, strict) as page:
        drop(page, "two digits.flac", SHORT)
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.keyboard.type("wrong—key")
        drop(page, "two digits.flac", SHORT)
        expect(page.get_by_role("alert")).to_contain_text("key is wrong")
        page.get_by_label("API key").fill(f"{KEY} ")
        drop(page, "two digits.flac", SHORT)
        expect(page.locator("#default .match")).to_have_text("four one")


@needs("chromium")
def test_each_result_is_its_own_files(browser, server):
    with visit(browser, server) as page:
        drop(page, "opposite.wav", saved(np.stack([SPEECH[:11200], -SPEECH[:11200]], 1)))
        expect(page.locator("#default .match")).to_have_text("four one")
        drop(page, "notes.txt", b"no audio")
        expect(page.get_by_role("alert")).to_contain_text("cannot decode")
        expect(page.locator("#default .text")).to_be_empty()
        drop(page, "silence.wav", encode_audio(silence(0.3)))
        expect(page.locator(".text:visible")).to_have_text(["Nothing was heard."] * 3)


@needs("chromium")
def test_labels_agree_with_their_sliders_after_back(browser, server):
    with visit(browser, server) as page:
        page.goto(f"{server.http}/healthz")
        page.go_back()
        expect(page.locator("output[for=loss]")).to_have_text(f"{page.locator('#loss').input_value()} %")
        assert page.locator("#noise-rate").is_disabled() == (page.locator("#noise").input_value() == "none")


@needs("chromium")
def test_a_server_that_is_gone_is_named_and_speak_recovers(browser, server):
    with visit(browser, server, permissions=["microphone"]) as page:
        page.context.set_offline(True)
        for button in ("Play the sample", "Speak"):
            page.get_by_role("button", name=button).click()
            expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.context.set_offline(False)
        page.get_by_role("button", name="Speak").click()
        expect(page.locator("#status")).to_contain_text("Listening")


@needs("chromium")
def test_a_hung_server_is_named_and_stop_works(browser, server):
    with visit(browser, server) as page:
        page.clock.install()
        page.get_by_role("button", name="Play the sample").click()
        expect(page.locator("#default .partial")).to_contain_text("four")
        (process := psutil.Process(server.pid)).suspend()
        try:
            page.get_by_role("button", name="Stop").click()
            page.clock.fast_forward(4000)
            expect(page.locator("#status")).to_contain_text("Stopped")
            drop(page, "two digits.flac", SHORT)
            expect(page.locator("#status")).to_contain_text("Playing")
            page.clock.fast_forward(10_000)
            expect(page.get_by_role("alert")).to_contain_text("not answering")
        finally:
            process.resume()
        drop(page, "two digits.flac", SHORT)
        expect(page.locator("#default .match")).to_have_text("four one")


@needs("chromium")
def test_the_reference_asks_for_the_key_and_uses_it(browser, strict):
    with visit(browser, strict) as page:
        page.get_by_role("link", name="API reference").click()
        for message, key in (("needs an API key", "wrong"), ("key is wrong", KEY)):
            expect(page.get_by_role("alert")).to_contain_text(message)
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
        for control in ("/metrics", "Try it out", "Execute"):
            page.get_by_text(control, exact=True).click()
        expect(page.locator(".live-responses-table")).to_contain_text("clearline_in_use")
