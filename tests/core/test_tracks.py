import numpy as np
import pytest

from clearline import ClearlineError, transcribe
from clearline.audio.files import read_audio, read_tracks
from clearline.audio.parties import separate
from tests.core.recordings import FIRST, SECOND, WHOLE, conversation, delayed, muxed, saved

HISS = np.random.default_rng(0).normal(0, 3e-4, (100_000, 2)).astype(np.float32)
LOSSY = [("mp3", "libmp3lame", 22050), ("ogg", "libopus", 48000), ("adts", "aac", 16000)]
BOTH = [(1, "match", "4159"), (0, "match", "2608")]


def answers(source):
    return [(final.track, final.status, final.value) for final in transcribe(source).finals]


@pytest.mark.parametrize("start", [None, 8000])
def test_each_party_has_its_own_finals_in_time_order(start, tmp_path):
    (path := tmp_path / "call.wav").write_bytes(saved(conversation(start)))
    assert answers(path) == BOTH
    assert transcribe(path).text == "four one five nine\ntwo six zero eight"


@pytest.mark.parametrize("start", [None, 8000])
@pytest.mark.parametrize(("gain", "delay"), [(0.3, 0), (-0.1, 40), (0.03, 1600)])
def test_crosstalk_and_echo_are_no_second_answer(start, gain, delay):
    call = conversation(start)
    heard = call + gain * np.stack([delayed(channel, delay) for channel in call.T[::-1]], 1)
    assert answers(heard + HISS[: len(heard)]) == BOTH


@pytest.mark.parametrize("kind", LOSSY)
def test_parties_stay_apart_in_lossy_stereo(kind, tmp_path):
    call = conversation()
    (path := tmp_path / "call").write_bytes(muxed(*kind, call + 0.1 * call[:, ::-1], bit_rate=32000))
    assert answers(path) == BOTH


def test_a_party_is_taken_out_of_a_channel_that_mixes_both():
    call = conversation()
    assert answers(np.stack([call.sum(axis=1), call[:, 1]], 1)) == BOTH


@pytest.mark.parametrize("gain", [1, -1, 0.9, 0.3, -0.02])
@pytest.mark.parametrize("delay", [0, 3, 240])
def test_the_same_voice_in_both_channels_is_one(gain, delay):
    copy = gain * delayed(WHOLE, delay) + HISS[: len(WHOLE), 0]
    assert list(separate([WHOLE, copy])) == [0]
    assert list(separate([copy, WHOLE])) == [0 if abs(gain) > 0.5 else 1]


@pytest.mark.parametrize("kind", LOSSY)
def test_the_same_voice_in_lossy_stereo_is_one(kind):
    data = muxed(*kind, np.stack([WHOLE, -0.5 * delayed(WHOLE, 11)], 1), bit_rate=24000)
    assert list(read_tracks(data).parties) == [0]


def test_opposite_polarity_does_not_cancel_in_the_mix():
    assert np.std(read_audio(saved(np.stack([WHOLE, -WHOLE], 1)))) == pytest.approx(np.std(WHOLE), 0.01)


def test_unrelated_channels_are_left_as_they_are():
    channels = [FIRST[:12000], SECOND[:12000]]
    np.testing.assert_array_equal(list(separate(channels).values()), channels)


@pytest.mark.parametrize("silence", [0, 0.01, HISS[: len(WHOLE), 0]], ids=["zeros", "offset", "hiss"])
def test_a_silent_channel_adds_nothing(silence):
    assert answers(np.stack([silence + 0 * WHOLE, WHOLE], 1)) == [(1, "match", "41592608")]


@pytest.mark.parametrize("samples", [HISS[:8000], HISS[:100], HISS[:0], np.zeros((8000, 2))], ids=len)
def test_a_silent_recording_gives_one_final(samples):
    assert answers(samples) == [(0, "no-input", None)]


def test_channels_are_bounded():
    with pytest.raises(ClearlineError, match="8000 channels"):
        transcribe(HISS[:8000].T)
    with pytest.raises(ClearlineError, match="17 channels"):
        read_tracks(saved(np.zeros((800, 17))))
    with pytest.raises(ClearlineError, match=r"longer than 0\.5 s"):
        read_tracks(saved(np.zeros((8000, 8))), max_seconds=2)


def test_a_soft_party_is_not_muted_under_loud_crosstalk():
    call = conversation(0) * np.float32([0.2, 1])
    left = separate(list((call + 0.3 * call[:, ::-1]).T))[0]
    assert np.std(left - 0.91 * call[:, 0]) < 0.2 * np.std(call[:, 0])
