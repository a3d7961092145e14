"""The frame-synchronous, beam-pruned Viterbi kernel: token passing that keeps alternatives.

Each live state holds a short list of tokens, best first, no two with the same labels behind them. At frame t:

    state j    <- best of (state i + weight of the move from i to j) + scores[t, column of j]
    junction j <- best of (junction j, and state i + weight of the exit from i to j)

A token that exits writes a word-end record, and the records are the traceback.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.search.graph import ONCE, UNLABELLED, UNRECORDED
from clearline.units import Floats, Ints, Mask

Records = NDArray[Any]
TOKEN = np.dtype(
    [
        ("history", np.int64),  # a hash of the labels so far: 0 for none, odd after ONCE
        ("score", np.float32),
        ("quiet", np.float32),  # frames heard since the last speech
        ("record", np.int32),
        ("start", np.int32),  # the frame at which this word began
        ("onset", np.int32),  # and the first one, or -1
        ("arc", np.int32),  # that it has just exited by, or -1
        ("column", np.int32),  # of the last frame
        ("state", np.int32),
    ]
)
WORD_END = np.dtype([("arc", np.int32), ("start", np.int32), ("end", np.int32), ("previous", np.int32)])
CURSOR = np.dtype(
    [
        ("frame", np.int32),  # since the search began
        ("records", np.int32),
        ("leader", np.int32),  # the best token
        ("began", np.int32),  # the frame at which speech became certain, or -1
        ("onset", np.int32),  # the leader's, then
        ("spoken", np.float32),  # the best score of a token that has heard speech
        ("beam", np.float32),  # narrowed while too many states are live
    ]
)
RULES = np.dtype(
    [
        ("beam", np.float32),
        ("alternative_beam", np.float32),  # within one state
        ("faintest", np.float32),  # no move enters a column that scores less
        ("certain", np.float32),  # the lead at which speech has begun
        ("kept", np.int32),  # tokens in a state
        ("kept_between", np.int32),  # and in a junction
        ("live", np.int32),  # states, as a rule
        ("junctions", np.int32),
        ("rest", np.int32),
        ("rest_end", np.int32),
        ("ctc", np.int32),
    ]
)
_HEADROOM = 8  # times the live states that one frame may try


@kernel
def advance(
    scores: Floats,
    lost: Floats,
    column: Ints,
    first: Ints,
    targets: Ints,
    weights: Floats,
    arcs: Ints,
    labels: Ints,
    quiet: Mask,
    settings: Records,
    tokens: Records,
    records: Records,
    cursors: Records,
) -> tuple[Records, Records]:
    """Decode these frames. Returns the new tokens, grouped by state, and the records, which may grow."""
    rules, cursor = settings[0], cursors[0]
    room = min(_HEADROOM * rules.live, len(column))
    # Rows from `old` hold the last frame's lists, and rows from `new` this frame's.
    lists, counts = np.empty((2 * room, rules.kept_between), TOKEN), np.zeros(2 * room, np.int32)
    states, slots = np.empty(2 * room, np.int32), np.full(1 << int(np.log2(3 * room) + 1), -1, np.int32)
    places, old, new, live = np.empty(room, np.int32), 0, room, 0
    for i in range(len(tokens)):
        if not live or tokens[i].state != states[live - 1]:
            states[live], live = tokens[i].state, live + 1
        lists[live - 1, counts[live - 1]] = tokens[i]
        counts[live - 1] += 1
    leader, never = 0, np.float32(-np.inf)
    for t in range(len(scores)):
        rest = scores[t, rules.rest]
        for other in range(rules.rest + 1, rules.rest_end):
            rest = max(rest, scores[t, other])
        # The leader's best move bounds this frame's best from below.
        best, filled = never, 0
        for row in range(old, old + live):
            if lists[row, 0].score == 0:
                for move in range(first[2 * states[row]], first[2 * states[row] + 1]):
                    target = targets[move]
                    if target < rules.junctions or not rules.ctc or target == states[row]:
                        heard = rest if target < rules.junctions else scores[t, column[target]]
                        best = max(best, weights[move] + heard)
        for exiting in range(2):
            for row in range(new, new + filled) if exiting else range(old, old + live):
                state = states[row]
                for move in range(first[2 * state + exiting], first[2 * state + exiting + 1]):
                    target, gain = targets[move], weights[move]
                    heard_in, between = column[target], target < rules.junctions
                    if not exiting:
                        gain += rest if between else scores[t, heard_in]
                        if scores[t, heard_in] < rules.faintest and not quiet[heard_in]:
                            continue
                    # The start is never pruned, so there is always a way to end.
                    least = best - cursor.beam if target else never
                    if not counts[row] or lists[row, 0].score + gain < least:
                        continue
                    place = (target * 40503) & (len(slots) - 1)
                    while slots[place] >= 0 and states[slots[place]] != target:
                        place = (place + 1) & (len(slots) - 1)
                    if slots[place] < 0:
                        if filled == room:
                            continue
                        slots[place], places[filled] = new + filled, place
                        states[new + filled], counts[new + filled], filled = target, 0, filled + 1
                    into, size = slots[place], rules.kept_between if between else rules.kept
                    entering = state < rules.junctions and not between
                    for k in range(counts[row]):
                        token, held = lists[row, k], counts[into]
                        score, history = token.score + gain, token.history
                        if held:
                            least = max(least, lists[into, 0].score - rules.alternative_beam)
                        if score < least or (held == size and score <= lists[into, size - 1].score):
                            break
                        if entering and rules.ctc and token.column == heard_in:
                            continue
                        if exiting:
                            history = _extend(history, labels[arcs[move]])
                        # Take the place of the same history if there is one, else of the worst.
                        at = 0
                        while at < held and lists[into, at].history != history:
                            at += 1
                        at = min(at, size - 1)
                        if at < held and lists[into, at].score >= score:
                            continue
                        counts[into] = max(held, at + 1)
                        while at > 0 and lists[into, at - 1].score < score:
                            lists[into, at] = lists[into, at - 1]
                            at -= 1
                        lists[into, at] = token
                        moved = lists[into, at]
                        moved.score, moved.history, moved.state, moved.arc = (
                            score,
                            history,
                            target,
                            arcs[move],
                        )
                        if not exiting:
                            moved.column, best = heard_in, max(best, score)
                            # A lost packet is never silence.
                            moved.quiet = moved.quiet + 1 - lost[t] if quiet[heard_in] else 0
                            if entering:
                                moved.start = cursor.frame
                            if moved.onset < 0 and not quiet[heard_in]:
                                moved.onset = cursor.frame
        cursor.frame += 1
        if cursor.records + filled * rules.kept_between > len(records):
            records = np.concatenate(
                (records, np.empty(len(records) + filled * rules.kept_between, WORD_END))
            )
        live, wordless, cursor.spoken = 0, never, never
        for row in range(new, new + filled):
            slots[places[row - new]], kept = -1, 0
            for k in range(counts[row]):
                token = lists[row, k]
                token.score -= best
                if token.score < -cursor.beam and states[row]:
                    break
                if token.arc >= 0 and labels[token.arc] != UNRECORDED:
                    record = records[cursor.records]
                    record.arc, record.start, record.end = token.arc, token.start, cursor.frame
                    record.previous, token.record = token.record, cursor.records
                    cursor.records += 1
                if token.onset < 0:
                    wordless = max(wordless, token.score)
                else:
                    cursor.spoken = max(cursor.spoken, token.score)
                lists[new + live, k], kept = token, k + 1
            if kept:
                states[new + live], counts[new + live] = states[row], kept
                # A junction wins a tie, as its token has its word.
                top = lists[new + live, 0].score
                ahead = lists[leader, 0].score if live else never
                if top > ahead or (top == ahead and states[row] < rules.junctions):
                    leader = new + live
                live += 1
        old, new = new, old
        if live > rules.live:
            cursor.beam = -np.partition(lists[old : old + live, 0].score, live - rules.live)[
                live - rules.live
            ]
            cursor.beam = max(cursor.beam, np.float32(0.25) * rules.beam)
        else:
            cursor.beam = min(rules.beam, cursor.beam + np.float32(0.1) * rules.beam)
        if cursor.began < 0 and wordless < -rules.certain:
            cursor.began, cursor.onset = cursor.frame, lists[leader, 0].onset
    flat, at = np.empty(counts[old : old + live].sum(), TOKEN), 0
    for row in range(old, old + live):
        if row == leader and len(scores):
            cursor.leader = at
        for k in range(counts[row]):
            flat[at], at = lists[row, k], at + 1
    return flat, records


@kernel
def _extend(history: int, label: int) -> int:
    if label <= UNLABELLED or (label == ONCE and history & 1):
        return history
    mixed = (history * 1_000_003 + label * 7919) * 6364136223846793005
    return (mixed ^ (mixed >> 29)) * 4 + 2 + (label == ONCE)


@kernel
def trace(records: Records, last: int) -> Ints:
    """The arc, start and end of each record up to `last`, in the order spoken."""
    count, at = 0, last
    while at >= 0:
        count, at = count + 1, records[at].previous
    words = np.empty((count, 3), np.int32)
    for i in range(count - 1, -1, -1):
        words[i, 0], words[i, 1], words[i, 2] = records[last].arc, records[last].start, records[last].end
        last = records[last].previous
    return words
