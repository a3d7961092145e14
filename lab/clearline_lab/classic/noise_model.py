"""Fitting the noise model that parallel model combination uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clearline.acoustic.classic.features import observe_whole
from clearline.acoustic.classic.parameters import FrontEnd, Parameters
from clearline.acoustic.classic.pmc import NoiseModel
from clearline.audio.files import read_audio
from clearline.frontend.cepstra import DELTA_REACH, cosine_transform
from clearline.sample import SAMPLE_PATH
from clearline.units import Floats
from clearline_channel.noise import add_shots
from clearline_lab.classic.detector import whole_frames

_SPREAD_DB = 4.0  # the user knows the noise's level only roughly
_MIXES = 60


def with_noise(parameters: Parameters, recording: Floats, rate: float, sinr_db: float) -> Parameters:
    """The model, with its noise model fitted to a recording. The bundled sample stands in for callers."""
    rng, speech = np.random.default_rng(0), [read_audio(SAMPLE_PATH)]
    return replace(parameters, noise=fit_noise(rng, parameters.front_end, recording, speech, rate, sinr_db))


def fit_noise(
    rng: np.random.Generator,
    front_end: FrontEnd,
    recording: Floats,
    speech: Sequence[Floats],
    rate: float,
    sinr_db: float,
) -> NoiseModel:
    """Mix the recording's loudest stretches into speech, which sets their level and shows their edges."""
    count = front_end.cepstra.count
    transform = cosine_transform(front_end.mel.bands, count)
    statics, slopes, places = [], [], []
    for index in rng.permutation(_MIXES * len(speech))[:_MIXES] % len(speech):
        clean = speech[index]
        noisy = add_shots(rng, clean, recording, rate, sinr_db + rng.normal(0, _SPREAD_DB))
        heard, alone = whole_frames(front_end.mel, clean), whole_frames(front_end.mel, noisy - clean)
        level = heard.level.max()
        within = (
            alone.energy > np.percentile(alone.energy, 99) - 5 if (noisy != clean).any() else heard.lost > 0
        )
        reached = np.convolve(within, np.ones(2 * DELTA_REACH + 1))[DELTA_REACH:-DELTA_REACH] > 0
        places.append(reached.astype(int) + within)
        statics.append(np.logaddexp(alone.mel[within] - level, -front_end.cepstra.depth) @ transform)
        slopes.append(observe_whole(front_end, noisy).features[:, count:])
    place, cepstra, slope = np.concatenate(places), np.concatenate(statics), np.concatenate(slopes)
    shares = (np.bincount(place, minlength=3) + 1) / (len(place) + 3)
    delta_variance = [(slope[place == i] ** 2).sum(0) / (1 + (place == i).sum()) + 0.01 for i in (1, 2)]
    moments = shares, cepstra.mean(0), cepstra.var(0) + 0.1, delta_variance
    return NoiseModel(*(np.array(moment, np.float32) for moment in moments))
