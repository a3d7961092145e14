import re

import numpy as np
import pytest

from clearline.audio.files import encode_audio
from clearline.sample import SAMPLE_TEXT
from tests.server.support import KEY, SPEECH, WAV, http, silence

openai = pytest.importorskip("openai")

TWICE = encode_audio(np.concatenate([SPEECH, silence(60), SPEECH]))


def create(server, audio=WAV, key="unused", **fields):
    transport = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{server.http}/v1", api_key=key, http_client=transport) as client:
        return client.audio.transcriptions.create(file=("a.wav", audio), **{"model": "whisper-1"} | fields)


def test_json_and_text(server):
    assert create(server, language="en", prompt="digits", temperature=0.2).text == SAMPLE_TEXT
    assert create(server, response_format="text") == f"{SAMPLE_TEXT}\n"


@pytest.mark.parametrize(
    ("form", "layout"),
    [
        ("srt", "1\n00:00:00,# --> 00:00:0_,#\n@\n\n2\n00:01:06,# --> 00:01:1_,#\n@\n\n"),
        ("vtt", "WEBVTT\n\n00:00:00[.]# --> 00:00:0_[.]#\n@\n\n00:01:06[.]# --> 00:01:1_[.]#\n@\n\n"),
    ],
    ids=["srt", "vtt"],
)
def test_subtitles_have_a_cue_for_each_answer(server, form, layout):
    pattern = layout.replace("#", r"\d{3}").replace("_", r"\d").replace("@", SAMPLE_TEXT)
    assert re.fullmatch(pattern, create(server, TWICE, response_format=form))


@pytest.mark.parametrize("granularities", [None, ["word"], ["segment"], ["word", "segment"]], ids=str)
def test_verbose_json_fits_the_sdks_types(server, granularities):
    fields = {"timestamp_granularities": granularities} if granularities else {}
    result = create(server, response_format="verbose_json", **fields)
    type(result).model_validate(result.to_dict(), strict=True)
    assert (result.text, result.duration) == (SAMPLE_TEXT, len(SPEECH) / 8000)
    wanted = granularities or ["segment"]
    assert [word.word for word in result.words or []] == SAMPLE_TEXT.split() * ("word" in wanted)
    assert [segment.text for segment in result.segments or []] == [SAMPLE_TEXT] * ("segment" in wanted)


def test_silence_gives_no_text_and_a_rejected_answer_no_digits(server):
    assert create(server, encode_audio(silence(2)), response_format="verbose_json").segments == []
    assert create(server, extra_query={"grammar": "digits?length=12"}).text == "[unclear]"
    assert create(server, extra_body={"grammar": "digits?length=12"}).text == "[unclear]"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"audio": b"not audio"}, "not a readable audio file"),
        ({"response_format": "diarized_json"}, "response_format"),
        ({"stream": True}, "stream"),
        ({"model": "neural", "extra_query": {"compensation": "pmc"}}, "pmc"),
    ],
    ids=range(4),
)
def test_bad_input_is_a_400_which_the_sdk_does_not_retry(server, fields, cause):
    with pytest.raises(openai.BadRequestError) as error:
        create(server, **fields)
    assert cause in error.value.body["message"]
    assert (error.value.type, error.value.body["param"]) == ("invalid_request_error", None)


def test_the_sdks_key_is_ours_and_its_model_may_name_one(strict):
    assert create(strict, key=KEY, model="mine", extra_query={"compensation": "pmc"}).text == SAMPLE_TEXT
    with pytest.raises(openai.AuthenticationError):
        create(strict, key="wrong")


def test_each_grammar_field_is_active(server):
    for grammars in (["digits", "boolean"], ["boolean", "digits"]):
        fields = {"model": "neural", "grammar": grammars}
        assert create(server, extra_body=fields).text == SAMPLE_TEXT  # the SDK names them grammar[]
        reply = http.post(f"{server.http}/v1/audio/transcriptions", data=fields, files={"file": WAV})
        assert reply.json()["text"] == SAMPLE_TEXT
