"""The frame-synchronous, beam-pruned Viterbi kernel: token passing that keeps alternatives.

Each live state holds a short list of tokens, best first, no two with the same labels behind them. At frame t:

    state j    <- best of (state i + weight of the move from i to j) + scores[t, column of j]
    junction j <- best of (junction j, and state i + weight of the exit from i to j)

A token that exits writes a word-end record, and the records are the traceback.
"""

import numpy as np

from clearline.jit import kernel
from clearline.search.graph import ONCE, UNLABELLED, UNRECORDED, Records
from clearline.units import Floats, Ints, Mask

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
_LIST = np.dtype([("state", np.int32), ("first", np.uint32), ("end", np.uint32), ("place", np.uint32)])
_HEADROOM = 8  # times the live states that one frame may try
_NEAR = 0.25  # of the beam
_at = np.uint64  # an unsigned index needs no test for counting from the end


@kernel
def advance(
    scores: Floats,
    lost: Floats,
    first: Ints,
    moves: Records,
    labels: Ints,
    quiet: Mask,
    settings: Records,
    tokens: Records,
    records: Records,
    cursors: Records,
) -> tuple[Records, Records]:
    """Decode these frames. Returns the new tokens, grouped by state, and the records, which may grow."""
    rules, cursor = settings[0], cursors[0]
    room, junctions = min(_HEADROOM * rules.live, len(first) // 2), rules.junctions
    # Between frames, `kept` holds the tokens. Within one, `offered` does, with room in each list for more.
    kept, offered = np.empty(room * rules.kept_between, TOKEN), np.empty(room * rules.kept_between, TOKEN)
    old, new = np.empty(room, _LIST), np.empty(room, _LIST)
    heard, tops = np.empty(len(quiet), np.float32), np.empty(room, np.float32)
    mask, live, count, leader, never = 1, 0, len(tokens), cursor.leader, np.float32(-np.inf)
    while mask < 2 * room:
        mask = 2 * mask + 1
    slots = np.empty(mask + 1, np.int32)  # a hash table from states to rows of `new`
    slots[:] = -1
    for i in range(count):
        if not live or tokens[i].state != old[live - 1].state:
            old[live].state, old[live].first, live = tokens[i].state, i, live + 1
        kept[i], old[live - 1].end = tokens[i], i + 1
    for t in range(len(scores)):
        for i in range(len(heard)):
            heard[i] = scores[t, i] if quiet[i] or scores[t, i] >= rules.faintest else never
        for i in range(rules.rest + 1, rules.rest_end):
            heard[rules.rest] = max(heard[rules.rest], scores[t, i])
        # The best moves of the best tokens bound this frame's best from below.
        best, beam, frame, filled, used = never, cursor.beam, cursor.frame, 0, 0
        for row in range(live):
            token = kept[old[row].first]
            if token.score > -_NEAR * beam:
                for m in range(first[2 * token.state], first[2 * token.state + 1]):
                    move = moves[_at(m)]
                    if not rules.ctc or token.state >= junctions or move.column != token.column:
                        best = max(best, token.score + (move.weight + heard[move.column]))
        for exiting in range(2):
            lists, source = (new, offered) if exiting else (old, kept)
            for row in range(filled if exiting else live):
                own = lists[_at(row)]
                state, begin, end = own.state, own.first, own.end
                top = source[begin].score if end > begin else never
                for m in range(first[_at(2 * state + exiting)], first[_at(2 * state + exiting + 1)]):
                    move = moves[_at(m)]
                    target, column = move.target, move.column
                    gain = move.weight if exiting else move.weight + heard[column]
                    # The start is never pruned, so there is always a way to end.
                    least = best - beam if target else never
                    if top + gain < least or gain == never:
                        continue
                    between = target < junctions
                    size = rules.kept_between if between else rules.kept
                    place = _at((target * 40503) & mask)
                    while slots[place] >= 0 and new[_at(slots[place])].state != target:
                        place = _at((place + 1) & mask)
                    if slots[place] < 0:
                        if filled == room:
                            continue
                        into = new[_at(filled)]
                        into.state, into.first, into.end, into.place = target, used, used, place
                        slots[place], filled, used = filled, filled + 1, used + size
                    into = new[_at(slots[place])]
                    head, tail = np.int64(into.first), np.int64(into.end)
                    # One list's histories all differ, so only those that came from others can be the same.
                    merging, entering = exiting or tail > head, state < junctions and not between
                    for k in range(begin, end):
                        token = source[_at(k)]
                        score, history = token.score + gain, token.history
                        if tail > head:
                            least = max(least, offered[_at(head)].score - rules.alternative_beam)
                        if score < least or (tail == head + size and score <= offered[_at(tail - 1)].score):
                            break
                        if entering and rules.ctc and token.column == column:
                            continue
                        at = tail
                        if merging:
                            if exiting:
                                history = _extend(history, labels[move.arc])
                            # Take the place of the same history if there is one, else of the worst.
                            at = head
                            while at < tail and offered[_at(at)].history != history:
                                at += 1
                            at = min(at, head + size - 1)
                            if at < tail and offered[_at(at)].score >= score:
                                continue
                        tail = max(tail, at + 1)
                        while at > head and offered[_at(at - 1)].score < score:
                            offered[_at(at)] = offered[_at(at - 1)]
                            at -= 1
                        offered[_at(at)] = token
                        moved = offered[_at(at)]
                        moved.score, moved.history, moved.state, moved.arc = score, history, target, move.arc
                        if not exiting:
                            moved.column, best = column, max(best, score)
                            # A lost packet is never silence.
                            moved.quiet = token.quiet + 1 - lost[t] if quiet[column] else 0
                            moved.start = frame if entering else token.start
                            moved.onset = frame if token.onset < 0 and not quiet[column] else token.onset
                    into.end = tail
        cursor.frame = frame + 1
        if cursor.records + used > len(records):
            shorter, records = records, np.empty(2 * len(records) + used, WORD_END)
            for i in range(cursor.records):
                records[i] = shorter[i]
        live, count, wordless, spoken, lead = 0, 0, never, never, never
        for row in range(filled):
            own, begin = new[_at(row)], count
            slots[own.place] = -1
            for k in range(own.first, own.end):
                score = offered[_at(k)].score - best
                if score < -beam and own.state:
                    break
                kept[_at(count)] = offered[_at(k)]
                token, count = kept[_at(count)], count + 1
                token.score = score
                if token.arc >= 0 and labels[token.arc] != UNRECORDED:
                    record = records[cursor.records]
                    record.arc, record.start, record.end = token.arc, token.start, frame + 1
                    record.previous, token.record = token.record, cursor.records
                    cursor.records += 1
                wordless = max(wordless, score if token.onset < 0 else never)
                spoken = max(spoken, never if token.onset < 0 else score)
            if count > begin:
                into, top = old[_at(live)], kept[_at(begin)].score
                into.state, into.first, into.end, tops[_at(live)] = own.state, begin, count, top
                live += 1
                # A junction wins a tie, as its token has its word.
                if top > lead or (top == lead and own.state < junctions):
                    leader, lead = begin, top
        if live > rules.live:
            cursor.beam = _beam_for(tops, live, rules.live, 0.25 * rules.beam, beam)
        else:
            cursor.beam = min(rules.beam, beam + np.float32(0.1) * rules.beam)
        cursor.spoken, cursor.leader = spoken, leader
        if cursor.began < 0 and wordless < -rules.certain:
            cursor.began, cursor.onset = cursor.frame, kept[leader].onset
    tokens = np.empty(count, TOKEN)
    for i in range(count):
        tokens[i] = kept[i]
    return tokens, records


@kernel
def _beam_for(scores: Floats, count: int, wanted: int, narrow: float, wide: float) -> float:
    """The beam between these two that holds the `wanted` best of the first `count` scores."""
    for _ in range(16):
        middle, within = np.float32(0.5 * (narrow + wide)), 0
        for i in range(count):
            within += scores[i] >= -middle
        narrow, wide = (float(middle), wide) if within < wanted else (narrow, float(middle))
    return wide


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
