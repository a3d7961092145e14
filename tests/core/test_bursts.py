"""Erasing bursts of white noise, and fading the edges of gaps."""

import numpy as np
import pytest

import clearline
from clearline.audio.files import read_audio
from clearline.codecs import round_trip
from clearline.compensation.bursts import BurstEraser
from clearline.compensation.cleaning import Cleaner
from clearline.compensation.edges import EdgeFader
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import Audio
from clearline_channel.noise import replace_bursts

_SAMPLE = read_audio(SAMPLE_PATH)
SPEECH = np.tile(_SAMPLE, 2) + np.random.default_rng(0).normal(0, 3e-4, 2 * len(_SAMPLE)).astype("f4")


def whole(stage, samples, lost=None):
    return stage().push(Audio(samples, np.zeros(len(samples), bool) if lost is None else lost, True))


@pytest.mark.parametrize(("rate", "width"), [(0.1, 200), (0.5, 200), (0.3, 333), (0.3, 501)])
@pytest.mark.parametrize("gain", [1, 0.01])
def test_bursts_are_found_at_any_level_width_and_offset(rate, width, gain):
    noisy = replace_bursts(np.random.default_rng(1), SPEECH, rate, width)[3:]
    hit = noisy != SPEECH[3:]
    erased = whole(BurstEraser, noisy * np.float32(gain))
    later = slice(len(hit) // 4, None)
    assert erased.lost[later][hit[later]].mean() > 0.93
    assert erased.lost[~hit].mean() < 0.04
    np.testing.assert_array_equal(erased.samples, noisy * np.float32(gain) * ~erased.lost)


@pytest.mark.parametrize("hiss", [0, 0.003, 0.05])
@pytest.mark.parametrize("codec", ["l16", "pcmu", "pcma"])
@pytest.mark.parametrize("zeroed", [0, 0.2])
def test_speech_and_steady_hiss_pass_bit_for_bit_even_with_zeroed_packets(hiss, codec, zeroed):
    rng = np.random.default_rng(2)
    kept = np.repeat(rng.random(len(SPEECH)) >= zeroed, 160)[: len(SPEECH)]
    samples = round_trip(((SPEECH + rng.normal(0, hiss, len(SPEECH))) * kept).astype("f4"), codec)
    passed = whole(BurstEraser, samples)
    np.testing.assert_array_equal(passed.samples, samples)
    assert not passed.lost.any()


def test_noise_that_stays_is_soon_heard_again():
    rng = np.random.default_rng(3)
    static = rng.normal(0, SPEECH.std(), 5 * 8000).astype("f4")
    lost = whole(BurstEraser, np.concatenate([replace_bursts(rng, SPEECH, 0.3), static])).lost[len(SPEECH) :]
    assert lost[100:600].all()
    assert not lost[1800:].any()


@pytest.mark.parametrize("hiss", [0.001, 0.01])
@pytest.mark.parametrize("dips", [[20, 23], [10, 14, 21, 26, 33, 40]])
def test_dips_in_hiss_neither_reject_an_answer_nor_delay_it(hiss, dips):
    samples = np.pad(_SAMPLE, 12_000)
    noise = np.random.default_rng(4).normal(0, hiss, (len(samples) // 160, 160))
    noise[dips] /= 10
    samples = (samples[: noise.size] + noise.ravel()).astype("f4")
    assert whole(BurstEraser, samples).lost.any()
    erasing, plain = (
        clearline.transcribe(samples, grammar="digits?length=8", compensation=method).finals[0]
        for method in ("auto", "declick")
    )
    assert (erasing.status, erasing.text) == ("match", SAMPLE_TEXT)
    assert erasing.time == pytest.approx(plain.time, abs=0.05)


def test_one_dip_in_hiss_is_not_the_end_of_a_burst():
    hiss = np.random.default_rng(5).normal(0, 0.01, 16_000).astype("f4")
    hiss[4000:4160] /= 10
    assert not whole(BurstEraser, hiss).lost.any()


def test_only_the_two_milliseconds_beside_a_gap_are_faded():
    lost = np.repeat([False, True, False], 100)
    faded = whole(EdgeFader, np.ones(300, "f4") * ~lost, lost).samples
    assert (faded[:84] == 1).all()
    assert (np.diff(faded[83:101]) < 0).all()
    np.testing.assert_array_equal(faded, faded[::-1])


@pytest.mark.parametrize("stage", [BurstEraser, EdgeFader, Cleaner])
@pytest.mark.parametrize("seed", range(6))
def test_cutting_the_audio_anywhere_gives_the_one_shot_answer(stage, seed):
    rng = np.random.default_rng(seed)
    length = [0, 1, 31, 200, 9001, len(SPEECH)][seed]
    lost = np.repeat(rng.random(length) < 0.1, rng.integers(1, 200, length))[:length]
    samples = replace_bursts(rng, SPEECH, 0.4)[:length] * ~lost
    before, cuts = samples.copy(), np.sort(rng.integers(length + 1, size=300))
    stream = stage()
    pieces = [stream.push(Audio(*p)) for p in zip(np.split(samples, cuts), np.split(lost, cuts), strict=True)]
    pieces.append(stream.push(Audio(samples[:0], lost[:0], True)))
    expected = whole(stage, samples, lost)
    assert len(expected.samples) == length
    np.testing.assert_array_equal(np.concatenate([piece.samples for piece in pieces]), expected.samples)
    np.testing.assert_array_equal(np.concatenate([piece.lost for piece in pieces]), expected.lost)
    np.testing.assert_array_equal(samples, before)
