import json

import numpy as np
import pytest
import soundfile

from clearline import transcribe
from clearline.audio.files import encode_audio, read_audio
from clearline.audio.resampling import resample
from clearline.redaction import redact
from tests.core.recordings import WHOLE, muxed, saved
from tests.core.test_tones import dialled, on_a_line

DIGITS = WHOLE[:11200]
PAUSE = np.zeros(16000, np.float32)


def power(samples):
    return np.square(samples, dtype=float).sum()


def redacted(folder, data, suffix=".wav"):
    (source := folder / f"in{suffix}").write_bytes(data)
    return source, (target := folder / f"out{suffix}"), redact(source, target)


def test_each_channel_loses_its_own_numbers_and_nothing_else(tmp_path, clearline, say):
    talk, keys = say("please send me the blue shirt"), dialled("4159#")
    left, right = np.concatenate([WHOLE, PAUSE, talk]), np.concatenate([talk, PAUSE, keys])
    both = resample(left, 8000, 16000), resample(np.pad(right, (0, len(left) - len(right))), 8000, 16000)
    (source := tmp_path / "in.flac").write_bytes(saved(np.stack(both, 1), 16000, "FLAC", "PCM_24"))
    status, out, _ = clearline("redact", source, target := tmp_path / "out.flac", "--json")
    silences = list(map(json.loads, out.splitlines()))
    assert status == 0 and {(s["channel"], s["kind"]) for s in silences} == {(0, "spoken"), (1, "keyed")}

    before, after = (soundfile.read(path, dtype="int32")[0] for path in (source, target))
    assert power(after[: 2 * len(WHOLE), 0]) < 1e-4 * power(before[: 2 * len(WHOLE), 0])
    assert power(after[2 * len(talk) :, 1]) < 1e-6 * power(before[2 * len(talk) :, 1])
    assert power(after[-2 * len(talk) :, 0]) > 0.9 * power(before[-2 * len(talk) :, 0])
    for s in silences:
        before[round(s["start"] * 16000) : round(s["end"] * 16000), s["channel"]] = 0
    np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("number", ["seven five nine one", "sixty seven thousand and fifteen"])
def test_numbers_inside_a_sentence(tmp_path, say, number):
    opening, own = say("my account is"), say(number)
    _, target, _ = redacted(tmp_path, saved(whole := say(f"my account is {number} and it is blocked")))
    after, margin = read_audio(target), 2400
    inside = slice(len(opening) - margin // 2, len(opening) + len(own) - 3 * margin)
    assert power(after[inside]) < 0.01 * power(whole[inside])
    assert after[:4000].any() and after[-4000:].any()


def test_digits_that_leak_under_the_other_party_go_too(tmp_path, say):
    talk = np.resize(say("please send me the blue shirt"), len(WHOLE))
    talk[len(talk) // 2 :] = 0
    _, target, silences = redacted(tmp_path, saved(np.stack([WHOLE, talk + 0.03 * WHOLE], 1)))
    assert any(silence.kind == "crosstalk" for silence in silences)
    assert not soundfile.read(target)[0][4000:-4000].any()


@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        (".wav", saved(DIGITS, subtype="ALAW")),
        (".wav", saved(DIGITS, subtype="FLOAT")),
        (".wav", saved(DIGITS, subtype="GSM610")),
        (".ulaw", encode_audio(DIGITS, ".ulaw")),
        (".sln16", encode_audio(DIGITS, ".sln16")),
        (".gsm", saved(DIGITS, format="RAW", subtype="GSM610")),
        (".g722", muxed("g722", "g722", 16000, DIGITS)),
        (".mp3", muxed("mp3", "libmp3lame", 16000, DIGITS)),
        (".ogg", muxed("ogg", "libopus", 48000, DIGITS)),
        (".m4a", muxed("mp4", "aac", 16000, DIGITS)),
        (".webm", muxed("webm", "libopus", 48000, DIGITS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_copy_has_the_same_format_and_length(tmp_path, suffix, data):
    source, target, _ = redacted(tmp_path, data, suffix)
    before, after = read_audio(source), read_audio(target)
    assert len(after) == len(before) and power(after) < 1e-3 * power(before)
    if suffix == ".wav":
        assert soundfile.info(target).subtype == soundfile.info(source).subtype
    elif suffix in (".ogg", ".webm"):
        assert target.read_bytes()[:4] == data[:4]


def test_a_key_at_either_end_and_a_header_that_claims_too_little(tmp_path):
    data = bytearray(saved(on_a_line(dialled("7"), PAUSE, DIGITS, PAUSE, dialled("9", off=0))))
    data[40:44] = bytes(4)
    _, target, silences = redacted(tmp_path, bytes(data))
    assert [silence.kind for silence in silences] == ["keyed", "spoken", "keyed"]
    assert [final.status for final in transcribe(target, model="neural").finals] == ["no-input"]


def test_what_cannot_be_done_is_refused_and_writes_nothing(tmp_path, clearline):
    (source := tmp_path / "in.wav").write_bytes(data := saved(DIGITS))
    for arguments, cause in (
        ([source, source], "is an input"),
        ([source, tmp_path / "absent" / "out.wav"], "in an existing folder"),
        ([source, tmp_path / "out.mp3"], "must be named .wav"),
        ([source, tmp_path / "out.wav", "--model", "neural"], "hears any word"),
        ([__file__, tmp_path / "out.wav"], "not a readable audio file"),
    ):
        status, _, err = clearline("redact", *arguments)
        assert status == 2 and cause in err
    assert list(tmp_path.iterdir()) == [source] and source.read_bytes() == data
