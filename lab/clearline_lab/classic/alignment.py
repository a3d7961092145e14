"""Which state each training frame belongs to: given the words, and given any words at all."""

import numpy as np

from clearline.acoustic.classic.mixtures import small_exp
from clearline.jit import kernel
from clearline.units import Floats, Ints


def flat_start(loudness: Floats, words: Ints, word_states: int, silence: int, silence_states: int) -> Ints:
    """Share the loud frames evenly among the words' states, and the rest, by loudness, among silence's."""
    chain = (words[:, None] * word_states + np.arange(word_states)).ravel()
    low, high = np.percentile(loudness, [5, 95])
    height = (loudness - low) / (high - low + 1e-6)
    states: Ints = (silence + np.clip(height / 0.3 * silence_states, 0, silence_states - 1)).astype(np.int32)
    loud = np.flatnonzero(height > 0.3) if len(chain) else np.zeros(0, np.int64)
    states[loud] = chain[np.arange(len(loud)) * len(chain) // max(len(loud), 1)]
    return states


@kernel
def align(scores: Floats, words: Ints, word_states: int, stay: Floats, leave: Floats) -> Ints:
    """The best path through `words`, with optional silence around each. There must be frames enough.

    Columns are each word's states in turn, as in `stay` and `leave`, and then silence's.
    """
    frames, silence, span = len(scores), len(stay), word_states + 1
    nodes = len(words) * span + 1
    columns = np.full(nodes, silence, np.int32)
    loops, exits = np.zeros(nodes, np.float32), np.zeros(nodes, np.float32)
    for node in range(nodes):
        if node % span:
            columns[node] = words[node // span] * word_states + node % span - 1
            loops[node], exits[node] = stay[columns[node]], leave[columns[node]]
    best, steps = np.full(nodes, -np.inf), np.zeros((frames, nodes), np.int8)
    best[0] = 0
    for t in range(frames):
        quiet = scores[t, silence:].max()
        for node in range(nodes - 1, -1, -1):
            score = best[node] + loops[node]
            if node and best[node - 1] + exits[node - 1] > score:
                score, steps[t, node] = best[node - 1] + exits[node - 1], 1
            if node > 1 and columns[node - 1] == silence and best[node - 2] + exits[node - 2] > score:
                score, steps[t, node] = best[node - 2] + exits[node - 2], 2
            best[node] = score + (quiet if columns[node] == silence else scores[t, columns[node]])
    node = nodes - 2 if nodes > 1 and best[-2] > best[-1] else nodes - 1
    path = np.empty(frames, np.int32)
    for t in range(frames - 1, -1, -1):
        path[t] = columns[node] + (scores[t, silence:].argmax() if columns[node] == silence else 0)
        node -= steps[t, node]
    return path


@kernel
def loop_posteriors(scores: Floats, word_states: int, stay: Floats, leave: Floats) -> Floats:
    """P(state at t | all frames) when any word may follow any other; forward-backward on scaled scores.

    `stay` and `leave` are probabilities, not logs. Silence takes its best state, as the search does.
    """
    frames, silence = len(scores), len(stay)
    emitted, forward = np.empty((frames, silence + 1)), np.zeros((frames + 1, silence + 1))
    forward[0, silence] = 1
    for t in range(frames):
        row, heard, old, new = scores[t], emitted[t], forward[t], forward[t + 1]
        peak = row.max()
        for j in range(silence):
            heard[j] = small_exp(row[j] - peak)
        heard[silence] = small_exp(row[silence:].max() - peak)
        between = old[silence]
        for j in range(word_states - 1, silence, word_states):
            between += old[j] * leave[j]
        for j in range(1, silence):
            new[j] = old[j] * stay[j] + old[j - 1] * leave[j - 1]
        for j in range(0, silence, word_states):
            new[j] = old[j] * stay[j] + between
        new[silence] = between
        _weigh(new, heard)
    posteriors = np.zeros(scores.shape, np.float32)
    backward, ahead = np.zeros(silence + 1), np.empty(silence + 1)
    backward[word_states - 1 : silence : word_states], backward[silence] = 1, 1
    for t in range(frames - 1, -1, -1):
        both, into = forward[t + 1], posteriors[t]
        _weigh(both, backward)
        for j in range(silence):
            into[j] = both[j]
        into[silence + scores[t, silence:].argmax()] = both[silence]
        ahead, backward = backward, ahead
        _weigh(ahead, emitted[t])
        between = ahead[silence] + ahead[0:silence:word_states].sum()
        for j in range(silence):
            backward[j] = stay[j] * ahead[j] + leave[j] * ahead[j + 1]
        for j in range(word_states - 1, silence, word_states):
            backward[j] = stay[j] * ahead[j] + leave[j] * between
        backward[silence] = between
    return posteriors


@kernel
def _weigh(values: np.ndarray, weights: np.ndarray) -> None:
    """Multiply in place, and scale to a sum of 1. The floor keeps every path alive."""
    total = 0.0
    for j in range(len(values)):
        values[j] = values[j] * weights[j] + 1e-100
        total += values[j]
    for j in range(len(values)):
        values[j] *= 1 / total
