import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest
import soundfile

import clearline
from clearline.audio.files import encode_audio
from clearline.audio.resampling import resample
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from tests.server.support import SPEECH, WAV, http, metric, silence, upload, wait_for

FORM = {"Content-Type": "multipart/form-data; boundary=x"}
PART = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n' + WAV + b"\r\n"


def test_results_keep_their_order_and_a_bad_file_spoils_no_other(server):
    files = [
        ("ä <b>.wav", WAV),
        ("notes.txt", b"hello"),
        ("x.ulaw", encode_audio(SPEECH, ".ulaw")),
        ("e", b""),
    ]
    response = upload(server, *files)
    results = response.json()["results"]
    assert response.status_code == 200
    assert [result["file"] for result in results] == [name for name, _ in files]
    assert [result.get("text") for result in results] == [SAMPLE_TEXT, None, SAMPLE_TEXT, None]
    assert results[1]["error"]["code"] == "unreadable-audio"


def test_an_upload_gives_what_python_gives(server):
    (result,) = upload(server, WAV, query={"model": "classic"}).json()["results"]
    assert result["finals"] == clearline.transcribe(SAMPLE_PATH, model="classic").model_dump()["finals"]


def test_many_files_over_several_groups_keep_their_own_answers(server):
    quiet = encode_audio(silence(40))
    texts = [result["text"] for result in upload(server, *[quiet, WAV] * 8).json()["results"]]
    assert texts == ["", SAMPLE_TEXT] * 8


def test_sample_rates_give_the_same_digits_and_a_nonsense_rate_is_named(server):
    files = []
    for rate in (16000, 44100, 48000, 7):
        soundfile.write(file := io.BytesIO(), resample(SPEECH, 8000, max(rate, 8000)), rate, format="WAV")
        files.append(file.getvalue())
    *good, bad = upload(server, *files).json()["results"]
    assert [result["text"] for result in good] == [SAMPLE_TEXT] * 3
    assert "7 Hz" in bad["error"]["message"]


def test_a_playlist_opens_nothing(server):
    playlists = [
        ("a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:6,\n{SAMPLE_PATH}\n#EXT-X-ENDLIST\n".encode()),
        ("a.wav", f"ffconcat version 1.0\nfile {SAMPLE_PATH}\n".encode()),
        (str(SAMPLE_PATH), b""),
    ]
    response = upload(server, *playlists)
    assert response.status_code == 422 and response.json()["error"]["code"] == "unreadable-audio"
    assert all("error" in result for result in response.json()["results"])


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": WAV}, 415, "multipart"),
        ({"content": PART, "headers": FORM}, 400, "closing boundary"),
        ({"content": b"--x\r\n:\0\r\n", "headers": FORM}, 400, "malformed"),
        ({"content": b"--x--\r\n", "headers": FORM}, 400, "'file'"),
        ({"files": {"audio": WAV}}, 400, "'file'"),
        ({"files": {"file": WAV}, "data": {"threshold": "0.5"}}, 400, "query string"),
        ({"files": {"file": WAV}, "params": {"grammar": "builtin:grammar/banana"}}, 400, "banana"),
        ({"files": {"file": WAV}, "params": {"compensation": "magic"}}, 400, "frc-afop"),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_one_line_with_its_cause(server, request_, status, cause):
    response = http.post(f"{server.http}/v1/recognize", **request_)
    message = response.json()["error"]["message"]
    assert response.status_code == status and cause in message and "\n" not in message


def test_a_body_may_be_cut_anywhere(server):
    body = PART * 2 + b"--x--\r\n"
    cuts = [*range(90), *range(len(PART) - 10, len(PART) + 90), len(body) - 3, len(body)]
    pieces = (body[start:end] for start, end in zip(cuts, np.roll(cuts, -1), strict=True) if start < end)
    results = http.post(f"{server.http}/v1/recognize", content=pieces, headers=FORM).json()["results"]
    assert [(result["file"], result["text"]) for result in results] == [("a.wav", SAMPLE_TEXT)] * 2


def test_wrong_routes_and_methods_are_json_errors(server):
    assert http.get(f"{server.http}/v2").json()["error"]["code"] == "not-found"
    response = http.get(f"{server.http}/v1/recognize")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


def test_the_openapi_document_lists_every_option(server):
    operation = http.get(f"{server.http}/openapi.json").json()["paths"]["/v1/recognize"]["post"]
    assert [parameter["name"] for parameter in operation["parameters"]] == list(
        clearline.Options.model_fields
    )
    assert http.get(f"{server.http}/docs").status_code == 200


def test_more_uploads_than_are_decoded_at_once_each_get_their_own_answer(server):
    files = [encode_audio(np.concatenate([silence(seconds), SPEECH])) for seconds in range(9)]
    with ThreadPoolExecutor(len(files)) as pool:
        responses = list(pool.map(lambda file: upload(server, file), files))
    starts = [response.json()["results"][0]["finals"][0]["words"][0]["start"] for response in responses]
    assert np.diff(starts) == pytest.approx([1] * 8, abs=0.3)


def test_an_abandoned_upload_is_dropped(server):
    def count(name, **labels):
        return metric(server, f"clearline_{name}_total", **labels)

    read, dropped = count("files", outcome="read"), count("refusals", code="disconnected")
    body = PART.replace(WAV, encode_audio(silence(1800), ".flac")) + b"--x--\r\n"
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", "/v1/recognize", body, FORM)
        wait_for(lambda: count("files", outcome="read") > read)
    wait_for(lambda: count("refusals", code="disconnected") > dropped)
