import numpy as np
import pytest

from clearline.frontend.mel import MelSettings, MelStream, filter_bank, log_mel
from clearline.units import Audio

NOISE = np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)
LOST = np.arange(8000) // 160 % 7 == 3


def frames(samples, cuts=(), settings=MelSettings()):  # noqa: B008
    stream, pieces = MelStream(settings), zip(np.split(samples, cuts), np.split(LOST, cuts), strict=True)
    parts = [log_mel([stream], [Audio(x, lost, i == len(cuts))])[0] for i, (x, lost) in enumerate(pieces)]
    return [np.concatenate(field) for field in zip(*parts, strict=True)]


@pytest.mark.parametrize("settings", [MelSettings(), MelSettings(32, 256, 128)])
def test_it_is_the_textbook_front_end(settings):
    windows = np.lib.stride_tricks.sliding_window_view(NOISE, settings.window)[:: settings.hop].astype(float)
    windows -= windows.mean(axis=1, keepdims=True)
    emphasised = windows - 0.97 * np.column_stack((windows[:, 0], windows[:, :-1]))
    powers = np.abs(np.fft.rfft(emphasised * np.hamming(settings.window), 256)) ** 2 @ filter_bank(settings).T
    np.testing.assert_allclose(frames(NOISE, settings=settings)[0][: len(powers)], np.log(powers), atol=1e-3)


def test_chunking_changes_nothing():
    cuts = np.sort(np.random.default_rng(1).integers(8000, size=60))
    for cut, whole in zip(frames(NOISE, cuts), frames(NOISE), strict=True):
        np.testing.assert_allclose(cut, whole, atol=1e-5)


def test_gain_and_offset_vanish_against_the_level():
    (mel, _, level, _), (quiet, _, quiet_level, _) = frames(NOISE), frames(NOISE / 20 + 0.1)
    np.testing.assert_allclose((mel - level[:, None])[:-3], (quiet - quiet_level[:, None])[:-3], atol=0.02)
