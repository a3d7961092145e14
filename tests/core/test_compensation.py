"""The papers' equations, against values worked out by hand or by a plain, slow formula."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from clearline.acoustic.classic.mixtures import Gaussians, Mixtures
from clearline.acoustic.classic.pmc import NoiseModel, combine
from clearline.compensation.floors import Floors, SoftDecision
from clearline.compensation.frc import Reconstructor
from clearline.compensation.noise_hmm import most_likely_states
from clearline.frontend.cepstra import cosine_transform, deltas
from clearline.frontend.context import Context

PAPER = Floors(high=(-16.8, -32.0), low=(-25.0, -45.0))
LOG_2PI = np.log(2 * np.pi)


def floats(values):
    return np.array(values, np.float32)


def random_gaussians(rng, components=3, states=7):
    log_weights = np.log(rng.dirichlet(np.ones(components), states).T)
    shape = (components, states, 26)
    return Gaussians(
        floats(log_weights).copy(), floats(rng.normal(0, 3, shape)), floats(rng.uniform(1, 9, shape))
    )


def log_densities(gaussians, features):
    """[frames, components, states, features]"""
    return norm.logpdf(features[:, None, None], gaussians.means, np.sqrt(gaussians.variances))


def test_soft_decision_is_the_papers_sigmoid():
    damage = SoftDecision(alpha=2, beta=-12).damage(floats([-12, -11, -13, -1e6, 1e6]))
    assert damage == pytest.approx([0.5, 0.119203, 0.880797, 1, 0], abs=1e-6)


def test_adaptive_floor_moves_between_the_papers_thresholds():
    expected = [[-25, -45], [-22.95, -41.75], [-16.8, -32]]
    assert PAPER.at(floats([0, 0.25, 1])) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("damage", "floored"), [(0, -25 - 45), (0.5, -20.9 - 38.5), (1, -16.8 - 32)])
def test_floors_bound_two_sub_vectors_and_leave_the_third(damage, floored):
    unit = Mixtures(
        Gaussians(floats([[0]]), np.zeros((1, 1, 26), np.float32), np.ones((1, 1, 26), np.float32))
    )
    far, near = unit.scores(floats([[10] * 26, [0] * 26]), PAPER.at(floats([damage] * 2)))[:, 0]
    assert far == pytest.approx(floored + 9 * (-50 - LOG_2PI / 2), abs=1e-3)
    assert near == pytest.approx(-13 * LOG_2PI, abs=1e-3)


@pytest.mark.parametrize("frames", [0, 1, 300])
def test_floors_and_trust_apply_inside_each_gaussian(frames):
    rng = np.random.default_rng(0)
    gaussians, features = random_gaussians(rng), floats(rng.normal(0, 4, (frames, 26)))
    floors, trust = PAPER.at(floats(rng.random(frames))), floats(rng.random((frames, 2)))
    first, second, third = (
        part.sum(-1) for part in np.split(log_densities(gaussians, features), [4, 13], -1)
    )
    statics = np.maximum(first, floors[:, 0, None, None]) + second
    slopes = np.maximum(third, floors[:, 1, None, None])
    mixtures = Mixtures(gaussians)
    for found, terms in (
        (mixtures.scores(features), first + second + third),
        (mixtures.scores(features, floors), statics + slopes),
        (
            mixtures.scores(features, floors, trust),
            trust[:, :1, None] * statics + trust[:, 1:, None] * slopes,
        ),
    ):
        assert found == pytest.approx(np.logaddexp.reduce(gaussians.log_weights + terms, 1), abs=1e-3)


def test_d_is_the_best_sensitive_likelihood_among_active_states():
    rng = np.random.default_rng(1)
    gaussians, features = random_gaussians(rng), floats(rng.normal(0, 6, (40, 26)))
    states = logsumexp(gaussians.log_weights + log_densities(gaussians, features)[..., :4].sum(-1), 1)
    active = np.arange(7) % 3 == 0
    mixtures = Mixtures(gaussians)
    assert mixtures.best_sensitive(features) == pytest.approx(states.max(1), abs=1e-3)
    assert mixtures.best_sensitive(features, active) == pytest.approx(states[:, active].max(1), abs=1e-3)


def test_frc_mixes_in_the_nearest_clean_frame_within_reach():
    values = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110]
    damage = [0.01, 0.8, 0, 0.5, 0.6, 1, 0.02, 0.75, 0.0, 0.9, 0.3]
    expected = [
        10,
        0.2 * 20 + 0.8 * 10,  # a tie goes to the earlier frame
        30,
        40,  # 0.5 is not above the threshold
        0.4 * 50 + 0.6 * 30,
        60,  # 0.02 is not clean, and the clean frames are three away
        70,
        0.25 * 80 + 0.75 * 90,
        90,
        0.1 * 100 + 0.9 * 90,
        110,
    ]
    rows = Reconstructor(2, 2).push(floats([values, damage]).T.copy(), width=1, last=True)
    assert pytest.approx(np.array([expected, damage])) == rows.T


def test_frc_does_not_depend_on_chunking():
    rng = np.random.default_rng(2)
    rows = floats(np.column_stack((rng.normal(size=(200, 5)), rng.choice([0, 0.3, 0.9, 1], 200))))
    stream, cuts = Reconstructor(4, 3), [0, *sorted(rng.integers(0, 200, 80)), 200, 201]
    pieces = [stream.push(rows[start:end], 5, last=end == 201) for start, end in pairwise(cuts)]
    assert np.array_equal(np.concatenate(pieces), Reconstructor(4, 3).push(rows, 5, last=True))


def test_deltas_are_the_regression_slope():
    context = Context(2, 2)
    slopes = deltas(context, context.push(floats([[0], [3], [6], [9], [12]]), last=True))
    assert slopes[:, 0] == pytest.approx([1.5, 2.4, 3, 2.4, 1.5])


def test_noise_hmm_path_is_the_most_likely_of_all():
    transitions = np.log([[0.9, 0.1], [0.3, 0.7]])
    for odds in np.random.default_rng(3).normal(0, 3, (10, 8)):
        paths = np.array(list(product((0, 1), repeat=8)))
        scores = paths @ odds + transitions[np.pad(paths, ((0, 0), (1, 0)))[:, :-1], paths].sum(1)
        assert np.array_equal(most_likely_states(odds, 0.1, 0.3), paths[scores.argmax()])


@pytest.mark.parametrize("speech_share", [0.5, 1 - 1e-9, 1e-9])
def test_pmc_adds_powers(speech_share):
    """Noise of the speech's own spectrum takes the same share of each band, so the answer is closed."""
    transform = cosine_transform(23, 13)
    one_nat = transform.sum(0)
    speech = random_gaussians(np.random.default_rng(4), 1, 1)
    (mean, delta_mean), (variance, delta_variance) = (array.reshape(2, 13) for array in speech[1:])
    louder = np.log((1 - speech_share) / speech_share)
    noise = NoiseModel(
        floats([0.7, 0.1, 0.2]),
        floats(mean + louder * one_nat),
        floats([2] * 13),
        floats([[3] * 13, [5] * 13]),
    )
    log_weights, means, variances = (array[:, 0] for array in combine(speech, noise, transform))
    assert np.exp(log_weights) == pytest.approx([0.7, 0.1, 0.2])
    assert means[0] == pytest.approx(means[1]) == speech.means[0, 0]
    assert variances[:2] == pytest.approx(
        np.array([[*variance, *delta_variance], [*variance, *delta_variance + 3]])
    )
    expected = [*mean - np.log(speech_share) * one_nat, *speech_share * delta_mean]
    assert means[2] == pytest.approx(expected, abs=1e-3)
    statics = speech_share**2 * variance + (1 - speech_share) ** 2 * 2
    assert variances[2] == pytest.approx([*statics, *speech_share**2 * delta_variance + 5], abs=1e-3)
