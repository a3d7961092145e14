"""A grammar spelled in phones, with lead-ins before it, sign-offs after it, and other speech anywhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.interface import OTHER_SPEECH, Phones
from clearline.grammar import GARBAGE, Grammar
from clearline.grammar.lead_ins import HESITATIONS, LEAD_INS, NEGATIONS, SIGN_OFFS, STALLS
from clearline.lexicon import pronounce
from clearline.search.graph import ONCE, UNLABELLED, Arcs, Columns, Graph, expand
from clearline.units import Ints

# Costs, in nats.
_ASIDE = 3.0
_HESITATION = 2.0
_NEGATION = 1.5
_LATER_PRONUNCIATION = 0.7
_OTHER_PHONE = 5.0  # more than a phone of the right word loses to the likeliest one, as a rule
GARBAGE_PHONE = 1.5
PHONE_BONUS = 1.8  # in doubt the network says blank, which would favour short answers


class Spelling(NamedTuple):
    word: str
    columns: tuple[int, ...]
    aside: bool  # it is no part of the answer


class PhoneGraph(NamedTuple):
    graph: Graph
    spellings: list[Spelling]
    first_spelling: dict[str, int]  # of each word of the grammar
    end: int  # the node at which all whole answers meet
    choice: float  # the log of how many words may follow a word, on average


def phone_graph(grammar: Grammar, phones: Phones, pronunciations: str) -> PhoneGraph:
    automaton = grammar.automaton
    end, words = len(automaton.final), [*automaton.words]
    fanout = np.bincount(automaton.source, minlength=end)
    goes_on, may_end = fanout[automaton.target] > 0, np.isfinite(automaton.final[automaton.target])
    to_end = (
        np.full_like(automaton.target, end),
        automaton.word,
        automaton.cost + automaton.final[automaton.target],
    )
    parts: list[tuple[NDArray[Any], ...]] = [
        tuple(part[goes_on] for part in (automaton.source, automaton.target, automaton.word, automaton.cost)),
        tuple(part[may_end] for part in (automaton.source, *to_end)),
    ]

    def loop(nodes: Sequence[int] | Ints, phrases: Sequence[str], cost: float, to: int | None = None) -> None:
        numbers = np.tile(np.arange(len(words), len(words) + len(phrases)), len(nodes))
        at = np.repeat(nodes, len(phrases))
        parts.append((at, at if to is None else np.full_like(at, to), numbers, np.full(len(at), cost)))
        words.extend(phrases)

    loop([0], [stall for stall in STALLS if not grammar.meaning(stall.split())], 0, to=end)
    # These spoil an answer, so they must be heard and not passed over as other speech.
    loop([0, end], NEGATIONS, _NEGATION)
    own = len(words)
    loop([0], grammar.skippable(LEAD_INS), _ASIDE)
    loop([end], grammar.skippable(SIGN_OFFS), _ASIDE)
    # Callers hesitate where they have a choice.
    loop(np.union1d([0], np.flatnonzero(fanout > 1)), grammar.skippable(HESITATIONS), _HESITATION)
    loop(np.union1d([0, end], np.flatnonzero(fanout)), [OTHER_SPEECH], _OTHER_PHONE)
    if GARBAGE in automaton.numbers:
        after = np.unique(
            np.concatenate([target[word == words.index(GARBAGE)] for _, target, word, _ in parts])
        )
        parts.append((after, after, np.full(len(after), words.index(GARBAGE)), np.zeros(len(after))))
    source, target, word, cost = (np.concatenate(part) for part in zip(*parts, strict=True))
    spellings, counts = _spell(words, own, phones, pronunciations)
    firsts = np.cumsum(counts) - counts
    arcs = _each_pronunciation(Arcs(source, target, word, cost, _labels(words, own)[word]), firsts, counts)
    if GARBAGE in automaton.numbers:
        arcs.cost[arcs.spelling == firsts[words.index(GARBAGE)]] += GARBAGE_PHONE
    graph = expand(arcs, end + 1, [spelling.columns for spelling in spellings], _columns(phones))
    choice = float(np.log(fanout[1:].sum() / np.count_nonzero(fanout[1:]))) if fanout[1:].any() else 0.0
    first_spelling = dict(zip(automaton.words, firsts.tolist(), strict=False))
    return PhoneGraph(graph, spellings, first_spelling, end, choice)


def _labels(words: Sequence[str], own: int) -> Ints:
    labels = np.where(np.arange(len(words)) < own, ONCE + 1 + np.arange(len(words)), UNLABELLED).astype(
        np.int32
    )
    labels[[index for index, word in enumerate(words) if word == GARBAGE]] = ONCE
    return labels


def _spell(
    words: Sequence[str], own: int, phones: Phones, pronunciations: str
) -> tuple[list[Spelling], Ints]:
    """Every way to say each word, and how many each has. Those after the first `own` are asides."""
    column = {unit: phones.first + index for index, unit in enumerate(phones.units)}
    plain = list({part: 0 for word in words if word not in (GARBAGE, OTHER_SPEECH) for part in word.split()})
    ways = {
        word: [tuple(map(column.__getitem__, way)) for way in found]
        for word, found in zip(plain, pronounce(plain, pronunciations), strict=True)
    } | {word: [(phones.any_phone,)] for word in (GARBAGE, OTHER_SPEECH)}
    each = [ways.get(word) or [sum((ways[part][0] for part in word.split()), ())] for word in words]
    spellings = [Spelling(words[i], way, i >= own) for i, found in enumerate(each) for way in found]
    return spellings, np.array(list(map(len, each)), np.int32)


def _each_pronunciation(arcs: Arcs, firsts: Ints, counts: Ints) -> Arcs:
    """From arcs whose `spelling` is still a word."""
    copies = counts[arcs.spelling]
    each = np.repeat(np.arange(len(copies)), copies)
    way = np.arange(len(each)) - (np.cumsum(copies) - copies)[each]
    return Arcs(
        arcs.source[each].astype(np.int32),
        arcs.target[each].astype(np.int32),
        (firsts[arcs.spelling[each]] + way).astype(np.int32),
        (arcs.cost[each] + _LATER_PRONUNCIATION * (way > 0)).astype(np.float32),
        arcs.label[each],
    )


def _columns(phones: Phones) -> Columns:
    count = phones.any_phone + 1
    stay, leave = np.zeros((2, count), np.float32)
    # Any phone must pay for each frame, or it would run from one phone into the next for nothing.
    stay[phones.any_phone] = -GARBAGE_PHONE
    leave[phones.first + 1 : phones.any_phone] = PHONE_BONUS
    blank = slice(phones.first, phones.first + 1)
    return Columns(stay, leave, np.arange(count) == phones.first, blank, True)
