"""The frame-synchronous, beam-pruned Viterbi kernel: token passing that keeps alternatives.

Each HMM state holds a short list of tokens, best first, no two with the same words behind them. One more
list, the boundary, holds the tokens that are between words; silence is its own score. For each frame t:

    state j   <- best of (state j + stay[j], state j - 1 + leave[j - 1]) + scores[t, j]
    boundary  <- best of (boundary + silence[t], each word's last state + leave)

where a word's first state takes the previous frame's boundary, through the graph's arcs, as state j - 1.
A token that leaves a word writes a word-end record, and the records are the traceback.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.search.graph import NO_LABEL, OTHER_LABEL
from clearline.units import Floats, Ints, Mask

Records = NDArray[Any]
TOKEN = np.dtype(
    [
        ("history", np.int64),  # a hash of the labels so far: 0 for none, odd after other speech
        ("score", np.float32),
        ("quiet", np.float32),  # frames heard since the last word
        ("node", np.int32),
        ("record", np.int32),
        ("start", np.int32),  # the frame at which this word began
        ("ending", np.int32),  # a word that has just ended and has no record yet, or -1
    ]
)
WORD_END = np.dtype([("word", np.int32), ("start", np.int32), ("end", np.int32), ("previous", np.int32)])
CURSOR = np.dtype(
    [
        ("frame", np.int32),  # since the search began
        ("records", np.int32),
        ("best", np.int32),  # the list that holds the best token
        ("began", np.int32),  # the frame at which speech became certain, or -1
    ]
)
RULES = np.dtype(
    [
        ("beam", np.float32),
        ("unit", np.float32),  # score units in one nat of odds
        ("word_penalty", np.float32),
        ("word_states", np.int32),
        ("kept", np.int32),  # tokens in a state
        ("complete", np.int32),  # this and the rest are in frames
        ("incomplete", np.int32),
        ("longest", np.int32),
        ("grace", np.int32),
        ("idle", np.int32),
    ]
)
GOING, SPEECH, SILENCE, TOO_LONG, IDLE = range(5)
_ALTERNATIVE_BEAM = 13.0  # nats
_CERTAIN = 4.0


@kernel
def advance(
    scores: Floats,
    lost: Floats,
    stay: Floats,
    leave: Floats,
    following: Ints,
    cost: Floats,
    labels: Ints,
    complete: Mask,
    settings: Records,
    tokens: Records,
    counts: Ints,
    records: Records,
    cursors: Records,
) -> tuple[int, int]:
    """Decode until the scores run out or something happens. Returns the frames used, and what happened.

    `tokens` has a row for each state, one for the boundary and one for scratch.
    """
    rules, cursor = settings[0], cursors[0]
    between, scratch, length = len(stay), len(stay) + 1, rules.word_states
    for t in range(len(scores)):
        silence = scores[t, between]
        for column in range(between + 1, scores.shape[1]):
            silence = max(silence, scores[t, column])
        # The best token is at 0 and can stay put, so this frame's best is at least that good.
        best = silence if cursor.best == between else scores[t, cursor.best] + stay[cursor.best]
        # States go last to first, so that each reads the one before it as it was; the boundary goes last.
        for order in range(between + 1):
            target = between - 1 - order if order < between else between
            word = target // length
            entering = target < between and target % length == 0
            if target < between and counts[target] + counts[between if entering else target - 1] == 0:
                continue
            room, filled = (rules.kept if target < between else tokens.shape[1]), 0
            for way in range(2 if target < between else 1 + len(labels)):
                if target == between:
                    source = between if way == 0 else way * length - 1
                    gain = silence if way == 0 else leave[source]
                elif way == 0:
                    source, gain = target, stay[target] + scores[t, target]
                elif entering:
                    source, gain = between, scores[t, target] - rules.word_penalty
                else:
                    source, gain = target - 1, leave[target - 1] + scores[t, target]
                for k in range(counts[source]):
                    token = tokens[source, k]
                    score, history, node = token.score + gain, token.history, token.node
                    least = best - rules.beam if target < between else np.float32(-np.inf)
                    if filled:
                        least = max(least, tokens[scratch, 0].score - _ALTERNATIVE_BEAM * rules.unit)
                    if score < least or (filled == room and score <= tokens[scratch, room - 1].score):
                        break
                    if entering and way == 1:
                        score, node = score - cost[node, word] * rules.unit, following[node, word]
                        history = _extend(history, labels[word])
                    # Take the place of the same history if there is one, else of the worst.
                    at = 0
                    while at < filled and tokens[scratch, at].history != history:
                        at += 1
                    at = min(at, room - 1)
                    if at < filled and tokens[scratch, at].score >= score:
                        continue
                    filled = max(filled, at + 1)
                    while at > 0 and tokens[scratch, at - 1].score < score:
                        tokens[scratch, at] = tokens[scratch, at - 1]
                        at -= 1
                    tokens[scratch, at] = token
                    moved = tokens[scratch, at]
                    moved.score, moved.history, moved.node = score, history, node
                    if entering and way == 1:
                        moved.start = cursor.frame
                    if target == between and way > 0:
                        moved.ending = way - 1 if labels[way - 1] != NO_LABEL else -1
                    elif target == between or labels[word] == NO_LABEL:
                        moved.quiet += 1 - lost[t]  # a lost packet is never silence
                    else:
                        moved.quiet = 0
                    best = max(best, score)
            for k in range(filled):
                tokens[target, k] = tokens[scratch, k]
            counts[target] = filled
        cursor.frame += 1
        for k in range(counts[between]):
            token = tokens[between, k]
            if token.ending >= 0:
                record = records[cursor.records]
                record.word, record.start, record.end = token.ending, token.start, cursor.frame
                record.previous, token.record, token.ending = token.record, cursor.records, -1
                cursor.records += 1
        wordless, worded = np.float32(-np.inf), np.float32(-np.inf)
        best, cursor.best = tokens[between, 0].score, between
        for state in range(between):
            if counts[state] and tokens[state, 0].score > best:
                best, cursor.best = tokens[state, 0].score, state
        for state in range(between + 1):
            for k in range(counts[state]):
                token = tokens[state, k]
                token.score -= best
                if token.score < -rules.beam and state < between:
                    counts[state] = k
                    break
                if token.history == 0:
                    wordless = max(wordless, token.score)
                else:
                    worded = max(worded, token.score)
        leader, certain = tokens[cursor.best, 0], _CERTAIN * rules.unit
        wait = rules.complete if complete[leader.node] else rules.incomplete
        if cursor.began < 0:
            if leader.history != 0 and (wordless < -certain or leader.quiet >= wait):
                cursor.began = cursor.frame
                return t + 1, SPEECH
            if cursor.frame >= (rules.idle if worded < -certain else 2 * rules.idle):
                return t + 1, IDLE
        elif leader.quiet >= wait and (leader.history != 0 or cursor.frame - cursor.began >= wait):
            return t + 1, SILENCE
        elif cursor.frame - cursor.began >= rules.longest + (rules.grace if cursor.best < between else 0):
            return t + 1, TOO_LONG
    return len(scores), GOING


@kernel
def _extend(history: int, label: int) -> int:
    if label == NO_LABEL or (label == OTHER_LABEL and history & 1):
        return history
    mixed = (history * 1_000_003 + label * 7919) * 6364136223846793005
    return (mixed ^ (mixed >> 29)) * 4 + 2 + (label == OTHER_LABEL)


@kernel
def trace(records: Records, last: int) -> Ints:
    """The word, start and end of each record up to `last`, in the order spoken."""
    count, at = 0, last
    while at >= 0:
        count, at = count + 1, records[at].previous
    words = np.empty((count, 3), np.int32)
    for i in range(count - 1, -1, -1):
        words[i, 0], words[i, 1], words[i, 2] = records[last].word, records[last].start, records[last].end
        last = records[last].previous
    return words
