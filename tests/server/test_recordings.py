"""Two parties, cut files and long grammars, through each way of handing in a recording."""

import json

import pytest

from clearline.sample import SAMPLE_TEXT
from clearline_cli.main import main
from tests.core.recordings import FIRST, WHOLE, conversation, saved
from tests.server.support import WAV, http

CALL = saved(conversation())
CUT = saved(WHOLE)[: 44 + 2 * len(FIRST)]
TURNS = [(1, "four one five nine"), (0, "two six zero eight")]
ROUTES = ["/v1/recognize", "/v1/audio/transcriptions"]


def post(server, route, audio=WAV, **fields):
    parts = {name: (None, value) for name, value in fields.items()}
    return http.post(server.http + route, files={"file": ("a.wav", audio), **parts})


def turns(items):
    return [(item["track"], item["text"]) for item in items]


def test_uploads_keep_parties_apart(server):
    assert turns(post(server, ROUTES[0], CALL).json()["results"][0]["finals"]) == TURNS
    reply = post(server, ROUTES[1], CALL, response_format="verbose_json").json()
    assert turns(reply["segments"]) == TURNS
    assert reply["text"].splitlines() == [text for _, text in TURNS]


def test_an_upload_that_was_cut_short_is_no_match(server):
    assert [f["status"] for f in post(server, ROUTES[0], CUT).json()["results"][0]["finals"]] == ["no-match"]
    reply = post(server, ROUTES[1], CUT, response_format="verbose_json").json()
    assert (reply["text"], reply["duration"]) == ("[unclear]", len(FIRST) / 8000)


@pytest.mark.parametrize("command", ["transcribe", "send"])
def test_commands_keep_parties_apart_and_reject_a_cut(server, command, tmp_path, capsys):
    (call := tmp_path / "call.wav").write_bytes(CALL)
    (cut := tmp_path / "cut.wav").write_bytes(CUT)
    with pytest.raises(SystemExit):
        main([command, str(call), str(cut), *(["--url", server.ws, "--fast"] if command == "send" else [])])
    first, second = capsys.readouterr().out.splitlines()
    assert first == f"{call}: [track 1] {TURNS[0][1]} [track 0] {TURNS[1][1]}"
    assert second.startswith(f"{cut}: [no-match")


def test_evaluate_keeps_parties_apart_and_rejects_a_cut(tmp_path, capsys):
    (tmp_path / "call.wav").write_bytes(saved(conversation(8000)))
    (tmp_path / "cut.wav").write_bytes(CUT)
    rows = [json.dumps({"audio_filepath": name, "text": SAMPLE_TEXT}) for name in ("call.wav", "cut.wav")]
    (corpus := tmp_path / "corpus.jsonl").write_text("\n".join(rows))
    with pytest.raises(SystemExit):
        main(["evaluate", str(corpus), "--condition", "clean", "--json"])
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert (result["accepted_right"]["percent"], result["rejected"]["percent"]) == (50, 50)


@pytest.mark.parametrize("route", ROUTES)
def test_a_long_grammar_is_read_to_its_end_or_refused(server, route):
    reply = post(server, route, grammar=f"\ufeff{('yes'.ljust(700) + '|') * 100}{SAMPLE_TEXT}")
    assert reply.status_code == 200 and "no-match" not in reply.text and SAMPLE_TEXT in reply.text
    assert post(server, route, grammar="yes|no" + " " * (5 << 20)).status_code == 413
    assert "UTF-8" in post(server, route, grammar="yes|no".encode("utf-16")).json()["error"]["message"]


def test_a_grammar_given_twice_is_refused(server):
    assert "both" in post(server, f"{ROUTES[0]}?grammar=digits", grammar="boolean").text
