import json
import logging
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from clearline.audio.files import encode_audio
from clearline.sample import SAMPLE_TEXT
from clearline_server.logs import JsonFormatter
from tests.server import test_jambonz, test_twilio
from tests.server.support import (
    AUTHORIZED,
    END,
    KEY,
    SPEECH,
    TWILIO_TOKEN,
    WAV,
    converse,
    heard,
    http,
    refusal,
    rtp,
    upload,
    wait_until_idle,
)

SECRETS = [KEY, TWILIO_TOKEN, "guessed-key", "41592608", "five nine", "banana", "jane-doe"]


def test_digits_keys_and_names_reach_no_log_or_metric(strict, receiver):
    listen = json.dumps({"type": "listen", "grammar": "builtin:grammar/banana"})
    query = f"?api_key={KEY}&grammar={SAMPLE_TEXT.replace(' ', '+')}"
    assert heard(converse(strict, [*rtp(), "41592608", listen, END], f"/v1/stream{query}")) == SAMPLE_TEXT
    assert converse(strict, [WAV[:16000], SAMPLE_TEXT], f"/vosk{query}")[-1]["code"] == "bad-message"
    assert refusal(strict, "/v1/stream?api_key=guessed-key").status_code == 401
    assert upload(strict, ("jane-doe.wav", WAV), ("jane-doe", b"41592608"), headers=AUTHORIZED).is_success
    assert upload(
        strict, WAV, query={"grammar": "builtin:grammar/banana"}, headers=AUTHORIZED
    ).is_client_error
    assert http.get(f"{strict.http}/jane-doe?api_key={KEY}", headers=AUTHORIZED).is_client_error
    twilio = [
        *test_twilio.opening("jane-doe", api_key=KEY),
        *test_twilio.media(SPEECH),
        test_twilio.event("stop"),
    ]
    converse(strict, twilio, "/twilio", test_twilio.signed(strict))
    assert receiver.about("jane-doe")[0]["value"] == "41592608"
    assert len(test_jambonz.call(strict, test_jambonz.start(callSid="jane-doe"))) == 1
    assert http.post(f"{strict.http}/v1/listen?tag=jane-doe", content=WAV, headers=AUTHORIZED).is_success
    wait_until_idle(strict)

    metrics = http.get(f"{strict.http}/metrics", headers=AUTHORIZED).text
    labels = "\n".join(line.rpartition(" ")[0] for line in metrics.splitlines())
    assert [secret for secret in SECRETS if secret in strict.log() + labels] == []
    entries = [json.loads(line) for line in strict.log().splitlines()]
    assert {entry["event"] for entry in entries} == {"ready", "call", "upload", "refused"}
    fields = "time level pid event url models protocol outcome seconds files code"
    assert {name for entry in entries for name in entry} == set(fields.split())


def test_a_faults_log_line_says_where_but_quotes_nothing():
    try:
        int(SAMPLE_TEXT)
    except ValueError:
        record = logging.LogRecord("", logging.ERROR, "", 0, "got %s\nfrom five nine", (KEY,), sys.exc_info())
    line = JsonFormatter().format(record)
    assert "ValueError" in line and "test_privacy.py" in line
    assert not any(secret in line for secret in SECRETS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_upload_is_never_written_to_a_file(strict):
    def written():
        """Bytes given to write(), which a spooled file needs and a socket's reader does not."""
        return int(Path(f"/proc/{strict.pid}/io").read_text().split("wchar:")[1].split()[0])

    def open_files():
        targets = set()
        for descriptor in Path(f"/proc/{strict.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                targets.add(str(descriptor.readlink()))
        return {target for target in targets if target.startswith("/")}

    def body():
        yield b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
        for at in range(0, len(wav), 100_000):
            yield wav[at : at + 100_000]
            seen.update(open_files())
        yield b"\r\n--x--\r\n"

    wav = encode_audio(np.pad(SPEECH, (0, 1_400_000)))
    before, files, seen = written(), open_files(), set()
    headers = AUTHORIZED | {"Content-Type": "multipart/form-data; boundary=x"}
    response = http.post(f"{strict.http}/v1/recognize", content=body(), headers=headers)
    assert response.json()["results"][0]["text"] == SAMPLE_TEXT
    assert seen == files and written() - before < len(wav) / 100
