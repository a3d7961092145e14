"""Training whole-word HMMs: Viterbi training with growing mixtures, then boosted MMI."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from clearline.acoustic.classic.mixtures import Gaussians, Mixtures
from clearline.units import Floats, Ints
from clearline_lab.classic.alignment import align, flat_start, loop_posteriors
from clearline_lab.classic.estimation import Statistics, most_discriminating, most_likely, split

SCALE = 0.07  # frames are far from independent, so this much of a log likelihood counts as log odds
_BOOST = 0.1  # for each frame that a rival path spends in a wrong word
_VARIANCE_FLOOR = 0.02
_FAINTEST_RIVAL = 0.005


class Example(NamedTuple):
    features: Floats
    words: Ints

    @classmethod
    def of(cls, features: Floats, said: Sequence[str], words: Sequence[str]) -> Example:
        return cls(features, np.array([words.index(word) for word in said], np.int32))


class WordHmms:
    """The models, and the path that each example takes through them."""

    def __init__(
        self, examples: Sequence[Example], words: int, word_states: int, silence_states: int
    ) -> None:
        self.examples, self.word_states, self.silence = examples, word_states, words * word_states
        self.features = np.concatenate([example.features for example in examples])
        self.paths = [
            flat_start(x[:, 0], said, word_states, self.silence, silence_states) for x, said in examples
        ]
        self.stay = np.full(self.silence, 0.6, np.float32)
        mean, variance = self.features.mean(0, np.float64), self.features.var(0, np.float64) + 1e-3
        self._least_variance = (_VARIANCE_FLOOR * variance).astype(np.float32)
        shape = (1, self.silence + silence_states, 1)
        moments = (np.tile(moment.astype(np.float32), shape) for moment in (mean, variance))
        self.gaussians = Gaussians(np.zeros(shape[:2], np.float32), *moments)

    def grow(self, rng: np.random.Generator, word_gaussians: int, silence_gaussians: int) -> None:
        states = self.gaussians.log_weights.shape[1]
        wanted = np.where(np.arange(states) < self.silence, word_gaussians, silence_gaussians).astype(
            np.int32
        )
        frames = np.bincount(np.concatenate(self.paths), minlength=states).astype(np.float64)
        self.gaussians = split(rng, self.gaussians, frames, wanted)

    def estimate(self) -> None:
        """Fit the Gaussians and self-loops to the current paths."""
        states = np.concatenate(self.paths).astype(np.int64)
        statistics = Statistics(self.gaussians)
        for start in range(0, len(states), 4096):
            rows = slice(start, start + 4096)
            count = len(states[rows])
            statistics.add(self.features[rows], np.arange(count), states[rows], np.ones(count, np.float32))
        self.gaussians = most_likely(self.gaussians, statistics.sums, self._least_variance)
        frames = np.bincount(states, minlength=self.silence)[: self.silence]
        loops = np.bincount(states[1:][states[1:] == states[:-1]], minlength=self.silence)[: self.silence]
        self.stay = np.clip((loops + 1) / (frames + 2), 0.1, 0.95).astype(np.float32)

    def realign(self) -> None:
        mixtures = Mixtures(self.gaussians)
        self.paths = [self._align(mixtures.scores(features), words) for features, words in self.examples]

    def discriminate(self, chosen: Iterable[int]) -> None:
        """Move each Gaussian towards frames that rival words took from it, and from frames that it took."""
        mixtures = Mixtures(self.gaussians)
        right, rival = Statistics(self.gaussians), Statistics(self.gaussians)
        word_of = np.minimum(np.arange(self.gaussians.log_weights.shape[1]), self.silence) // self.word_states
        for index in chosen:
            features, words = self.examples[index]
            scores = mixtures.scores(features)
            path = self.paths[index] = self._align(scores, words)
            in_right_word = word_of == word_of[path, None]
            scores = np.float32(SCALE) * scores - np.float32(_BOOST) * in_right_word
            posteriors = loop_posteriors(scores, self.word_states, self.stay, 1 - self.stay)
            # What falls within the right word cancels, whichever of its states takes it.
            posteriors[in_right_word | (posteriors < _FAINTEST_RIVAL)] = 0
            frames, states = np.nonzero(posteriors)
            rival.add(features, frames, states, posteriors[frames, states])
            taken = posteriors.sum(1)
            frames = np.flatnonzero(taken)
            right.add(features, frames, path[frames].astype(np.int64), taken[frames])
        self.gaussians = most_discriminating(self.gaussians, right.sums, rival.sums, self._least_variance)

    def _align(self, scores: Floats, words: Ints) -> Ints:
        return align(scores, words, self.word_states, np.log(self.stay), np.log1p(-self.stay))
