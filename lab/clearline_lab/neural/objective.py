"""The sequence objective: maximum mutual information over the very HMMs that the search uses.

The loss is log Z(any words) - (1 + ANCHOR) log Z(the words said), where Z sums over all state paths. It
needs no alignments, and it makes a path's share of Z its probability, which confidence relies on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clearline.jit import kernel
from clearline.units import Doubles, Floats, Ints
from clearline_lab.neural.recipe import STEP, WORD_STATES

_ANCHOR = 0.25  # keeps each step's outputs a distribution over states on their own
_AGREEMENT = 0.3
_SILENCE_IN_SPEECH = 0.45  # weight of silence at a step where the clean speech was loud
_HOPELESS = 1.5  # loss a word past which a string, most likely mislabelled or drowned, counts for less
_EARLY, _LATE = 1, 2  # steps by which a word may stray outside its clip


class Span(NamedTuple):
    """A word, and the samples within which it lies."""

    word: int
    start: int
    end: int
    repeats: bool  # a filler stands for any number of its kind


class _Graph(NamedTuple):
    """State 0 is silence, and paths start there."""

    columns: Ints
    arcs: Ints
    final: Doubles


def _graph(words: Sequence[int], silence: int, follows: list[tuple[int, int]], pauses: list[int]) -> _Graph:
    """`follows` pairs word positions, -1 being the start; `pauses` names the silence after each word."""
    silences = max(pauses, default=0) + 1
    firsts = [silences + WORD_STATES * position for position in range(len(words))]
    columns = [silence] * silences + [word * WORD_STATES + k for word in words for k in range(WORD_STATES)]
    arcs = {(state, state) for state in range(len(columns))}
    for first, pause in zip(firsts, pauses, strict=True):
        arcs |= {(first + k, first + k + 1) for k in range(WORD_STATES - 1)} | {
            (first + WORD_STATES - 1, pause)
        }
    for before, after in follows:
        exits = (pauses[before], firsts[before] + WORD_STATES - 1) if before >= 0 else (0,)
        arcs |= {(state, firsts[after]) for state in exits}
    final = np.zeros(len(columns))
    final[silences - 1] = 1
    final[
        [
            first + WORD_STATES - 1
            for first, pause in zip(firsts, pauses, strict=True)
            if pause == silences - 1
        ]
    ] = 1
    return _Graph(np.array(columns, np.int32), np.array(sorted(arcs), np.int32), final)


class Objective:
    def __init__(self, words: int) -> None:
        self._silence = words * WORD_STATES
        pairs = [(before, after) for before in range(words) for after in range(words)]
        self._loop = _graph(range(words), self._silence, pairs, [0] * words)

    def __call__(
        self, log_probabilities: Floats, spans: Sequence[Span], loud: Floats
    ) -> tuple[float, Floats]:
        """-log P(words) and the loss's gradient, for one string's [steps, states] and its loud steps."""
        count = len(spans)
        follows = [(i - 1, i) for i in range(count)] + [(i, i) for i in range(count) if spans[i].repeats]
        said = _graph([span.word for span in spans], self._silence, follows, list(range(1, count + 1)))
        probabilities = np.exp(log_probabilities.astype(np.float64)) + 1e-12
        weights = probabilities.take(said.columns, axis=1)
        weights[loud > 0, : count + 1] *= _SILENCE_IN_SPEECH
        for position, span in enumerate(spans):
            states = weights[:, count + 1 + position * WORD_STATES :][:, :WORD_STATES]
            states[: max(0, span.start // STEP - _EARLY)] = states[span.end // STEP + 1 + _LATE :] = 0
        gradient = np.zeros_like(log_probabilities)
        right = _occupancy(weights, *said, -1 - _ANCHOR, gradient)
        if not np.isfinite(right):  # so much was cut out that the words no longer fit
            return 0.0, gradient
        every = _occupancy(probabilities.take(self._loop.columns, axis=1), *self._loop, 1.0, gradient)
        gradient /= max(1.0, (every - right) / (_HOPELESS * max(count, 4))) ** 0.7
        return every - right, gradient


def agreement(twin: Floats) -> Floats:
    """The gradient of a cross-entropy that draws each step's outputs towards `twin`'s log probabilities.

    The twin is the same string down another line. Without this the network learns its few speakers by heart.
    """
    gradient: Floats = np.float32(-_AGREEMENT) * np.exp(twin)
    return gradient


@kernel
def _occupancy(
    weights: Doubles, columns: Ints, arcs: Ints, final: Doubles, gain: float, out: Floats
) -> float:
    """Forward-backward. Adds `gain` times each column's posterior to `out`, and returns log Z."""
    steps, states = weights.shape
    alpha, log_z = np.zeros((steps + 1, states)), 0.0
    alpha[0, 0] = 1
    # alpha[t + 1, j] = weights[t, j] * sum of alpha[t, i] over arcs i -> j, rescaled to sum to 1
    for t in range(steps):
        for a in range(len(arcs)):
            alpha[t + 1, arcs[a, 1]] += alpha[t, arcs[a, 0]]
        total = 0.0
        for j in range(states):
            alpha[t + 1, j] *= weights[t, j] * (final[j] if t == steps - 1 else 1.0)
            total += alpha[t + 1, j]
        if total < 1e-280:
            return -np.inf
        alpha[t + 1] /= total
        log_z += np.log(total)
    beta, earlier = final.copy(), np.zeros(states)
    for t in range(steps - 1, -1, -1):
        total = 1e-300
        for j in range(states):
            total += alpha[t + 1, j] * beta[j]
        for j in range(states):
            out[t, columns[j]] += gain * (alpha[t + 1, j] * beta[j] / total)
            beta[j] = beta[j] * weights[t, j] / total if alpha[t + 1, j] > 0 else 0.0
        earlier[:] = 0
        for a in range(len(arcs)):
            earlier[arcs[a, 0]] += beta[arcs[a, 1]]
        beta[:] = earlier / (earlier.max() + 1e-300)
    return log_z
