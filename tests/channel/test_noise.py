from functools import partial

import numpy as np
import pytest

from clearline_channel import noise
from clearline_channel.noise import power

SIGNAL = (0.1 * np.sin(np.arange(400_000) / 7)).astype(np.float32)
RECORDING = np.random.default_rng(9).standard_normal(20_000).astype(np.float32)
SHAPE = noise.ringing(16, hertz=700)
ADDED = {
    "shots": partial(noise.add_shots, recording=RECORDING),
    "bernoulli": noise.add_impulses,
    "poisson": partial(noise.add_impulses, process="poisson"),
    "shaped-bernoulli": partial(noise.add_impulses, shape=SHAPE),
    "shaped-poisson": partial(noise.add_impulses, process="poisson", shape=SHAPE),
    "pulses": noise.add_pulses,
}


def rng():
    return np.random.default_rng(0)


def ratio_db(noisy):
    return 10 * np.log10(power(SIGNAL) / power(noisy - SIGNAL))


@pytest.mark.parametrize("model", ADDED)
@pytest.mark.parametrize(("rate", "sinr_db"), [(0.05, 10), (0.4, -10)])
def test_realised_rate_and_sinr(model, rate, sinr_db):
    noisy = ADDED[model](rng(), SIGNAL, rate=rate, sinr_db=sinr_db)
    assert noisy.dtype == np.float32
    assert np.mean(noisy != SIGNAL) == pytest.approx(rate, rel=0.12)
    assert ratio_db(noisy) == pytest.approx(sinr_db, abs=0.1)
    np.testing.assert_array_equal(noisy, ADDED[model](rng(), SIGNAL, rate=rate, sinr_db=sinr_db))


@pytest.mark.parametrize("model", ADDED)
@pytest.mark.parametrize("length", [0, 1, 700])
def test_extreme_rates_and_short_or_silent_audio(model, length):
    add = partial(ADDED[model], rng(), sinr_db=0)
    np.testing.assert_array_equal(add(SIGNAL[:length], rate=0), SIGNAL[:length])
    assert np.isfinite(add(SIGNAL[:length], rate=1)).all()
    assert not add(np.zeros(length, np.float32), rate=0.5).any()


def test_bursts_replace_whole_frames_at_the_signals_power():
    frames = noise.replace_bursts(rng(), SIGNAL, 0.2).reshape(-1, 200)
    changed = frames != SIGNAL.reshape(-1, 200)
    hit = changed.any(axis=1)
    assert hit.mean() == 0.2 and changed[hit].all()
    assert power(frames[hit].ravel()) == pytest.approx(power(SIGNAL), rel=0.03)
    assert abs(np.corrcoef(frames[hit].ravel(), SIGNAL.reshape(-1, 200)[hit].ravel())[0, 1]) < 0.02


def test_an_impulse_takes_the_shape_of_the_filter():
    added = noise.add_impulses(rng(), SIGNAL, 0.001, 0, shape=SHAPE) - SIGNAL
    first = np.flatnonzero(added)[0]
    np.testing.assert_allclose(added[first : first + 16] / added[first], SHAPE, atol=1e-4)


def test_shots_come_from_the_loud_part_of_a_recording():
    recording = np.concatenate([1e-3 * RECORDING, np.ones(500, np.float32)])
    assert (noise.add_shots(rng(), SIGNAL, recording, 0.2, 0) >= SIGNAL).all()


def test_a_background_is_looped_at_its_ratio():
    added = noise.add_background(rng(), SIGNAL, RECORDING, 10)
    assert ratio_db(added) == pytest.approx(10, abs=0.01)
    np.testing.assert_allclose((added - SIGNAL)[:20_000], (added - SIGNAL)[20_000:40_000], atol=1e-6)


def test_realised_bit_error_rate():
    flipped = noise.flip_bits(rng(), bytes(50_000), 0.01)
    assert int.from_bytes(flipped).bit_count() == pytest.approx(4000, rel=0.05)
