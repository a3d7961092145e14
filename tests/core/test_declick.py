from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from clearline.compensation.declick import Declicker, interpolate
from clearline.compensation.predictor import ORDER, autocorrelate, fit_inverse_filter
from clearline.units import Audio


def vowel(length=8000):
    """Glottal pulses and breath through three formants."""
    poles = np.array([0.95, 0.93, 0.9]) * np.exp(2j * np.pi * np.array([500, 1500, 2500]) / 8000)
    source = lfilter([1], [1, -0.9], np.arange(length) % 67 == 0)
    source += np.random.default_rng(0).normal(0, 0.03, length)
    voice = lfilter([1], np.poly([*poles, *poles.conj()]).real, source - source.mean())
    return (0.05 * voice / voice.std()).astype(np.float32)


def with_clicks(clean, rate):
    rng = np.random.default_rng(1)
    clicks = (rng.random(len(clean)) < rate) * rng.normal(0, clean.std() / rate**0.5, len(clean))
    return (clean + clicks).astype(np.float32)


def declick(samples, lost=None):
    return Declicker().push(Audio(samples, np.zeros(len(samples), bool) if lost is None else lost, True))


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.1])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.05, 0), (1, 0.2)])
def test_clicks_at_0_db_are_mostly_removed(rate, gain, offset):
    clean = gain * vowel()
    repaired = declick(with_clicks(clean, rate) + np.float32(offset)).samples - offset
    assert np.mean((repaired - clean) ** 2) < 0.1 * clean.var()


@pytest.mark.parametrize("samples", [vowel(), np.zeros(3000, np.float32), np.zeros(0, np.float32)])
def test_clean_audio_passes_bit_for_bit(samples):
    assert np.array_equal(declick(samples).samples, samples)


def test_lost_samples_stay_zero_and_their_neighbours_are_repaired():
    clean, lost = vowel(), np.arange(8000) // 160 % 5 == 2
    out = declick(with_clicks(clean, 0.03) * ~lost, lost)
    assert np.array_equal(out.lost, lost)
    assert not out.samples[lost].any()
    assert np.mean((out.samples - clean)[~lost] ** 2) < 0.1 * clean.var()


def test_chunking_changes_nothing_and_the_lag_is_bounded():
    noisy, lost = with_clicks(vowel(), 0.05), np.arange(8000) // 160 % 9 == 4
    cuts = [0, *sorted(np.random.default_rng(2).integers(0, 8000, 60)), 8000]
    declicker, out = Declicker(), []
    for start, end in pairwise(cuts):
        out.append(declicker.push(Audio(noisy[start:end], lost[start:end], end == 8000)).samples)
        assert end - sum(map(len, out)) <= 288
    assert np.array_equal(np.concatenate(out), declick(noisy, lost).samples)


def test_predictor_solves_the_normal_equations():
    x = np.random.default_rng(3).normal(size=400).astype(np.float32).cumsum()
    x = np.diff(x, prepend=np.float32(0)) + 0.05 * x
    r, taps = np.correlate(x, x, "full")[399 : 400 + ORDER], np.empty(ORDER + 1, np.float32)
    fit_inverse_filter(x, taps)
    assert taps[1:] == pytest.approx(-np.linalg.solve(toeplitz(r[:-1]), r[1:]), abs=2e-3)


def test_interpolation_is_the_least_squares_answer_for_a_5_ms_gap():
    x, taps, coupling = vowel(300), np.empty(ORDER + 1, np.float32), np.empty(ORDER + 1, np.float32)
    fit_inverse_filter(x * np.hamming(300).astype(np.float32), taps)
    autocorrelate(taps, coupling)
    unknown = np.array([20, 25, *range(100, 140), 150], np.int32)
    error = toeplitz(np.pad(taps, (0, 299)), np.zeros(300))
    known = np.delete(np.arange(300), unknown)
    expected = np.linalg.lstsq(error[:, unknown], -error[:, known] @ x[known])[0]
    padded = np.pad(x, ORDER)
    interpolate(padded, unknown, coupling, np.empty((len(unknown), ORDER + 2)))
    assert padded[ORDER + unknown] == pytest.approx(expected, abs=1e-3)
