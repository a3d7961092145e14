"""Parallel model combination: each speech state with the impulse absent and present.

Vaseghi and Milner, section 6. As in their figure 2, an impulse is as likely after one state as after the
other, so the two combined states are components of one mixture and the search does not change.
"""

from typing import NamedTuple

import numpy as np

from clearline.acoustic.classic.mixtures import Gaussians
from clearline.units import Floats


class NoiseModel(NamedTuple):
    """An impulse in the recogniser's own features, so its level is against that of the speech."""

    shares: Floats  # of frames far from an impulse, of those whose deltas reach one, and of those within one
    mean: Floats  # [cepstra]
    variance: Floats  # [cepstra]
    delta_variance: Floats  # [2, cepstra] that an impulse adds beside itself, and within itself


def combine(speech: Gaussians, noise: NoiseModel, transform: Floats) -> Gaussians:
    """Three times the Gaussians: far from, beside and within an impulse. `transform` is log-mel to cepstra.

    Powers add, so a band's mean is log(e^speech + e^noise). Variances and deltas follow by its first
    derivatives, which are each source's share of the band's power.
    """
    back = np.linalg.pinv(transform)
    means, delta_means = np.split(speech.means, 2, -1)
    variances, delta_variances = np.split(speech.variances, 2, -1)
    bands = np.logaddexp(means @ back, noise.mean @ back)
    from_speech = (back * np.exp(means @ back - bands)[..., None, :]) @ transform
    from_noise = np.eye(len(noise.mean), dtype=np.float32) - from_speech

    def through(values: Floats, derivatives: Floats) -> Floats:
        mapped: Floats = (values[..., None, :] @ derivatives)[..., 0, :]
        return mapped

    noisy_means = [bands @ transform, through(delta_means, from_speech)]
    noisy_variances = [
        through(variances, from_speech**2) + through(noise.variance, from_noise**2),
        through(delta_variances, from_speech**2) + noise.delta_variance[1],
    ]
    beside = np.concatenate([variances, delta_variances + noise.delta_variance[0]], -1)
    return Gaussians(
        np.concatenate([speech.log_weights + np.log(share) for share in noise.shares]),
        np.concatenate([speech.means, speech.means, np.concatenate(noisy_means, -1)]),
        np.concatenate([speech.variances, beside, np.concatenate(noisy_variances, -1)]),
    )
