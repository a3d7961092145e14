"""From the search's hypotheses to an answer, and the probability that it is right.

A hypothesis's probability is its share of all of them, in the grammar or not, so a grammar can favour an
answer but never make a poor one certain. A model's calibration (a, b, c) then gives
sigmoid(a + b logit(probability) + c damage), with one triple for words, one for answers, and one each for
a known length and a checksum, which rule out many errors. Last, the answer loses the odds that a word went
unheard.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median_low
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from clearline.acoustic.interface import Topology
from clearline.options import Options
from clearline.results import Alternative, Word
from clearline.search.gaps import find_gaps, word_hiding
from clearline.search.grammar import USUAL_CARD_LENGTH, Grammar, value_of
from clearline.search.graph import OTHER_LABEL, Graph
from clearline.search.viterbi import Hypothesis
from clearline.units import RATE, Floats

_UNSEEN = 1e-5  # the share of what the beam dropped
_MOST_OTHER_SPEECH = (
    1.5  # times the answer's own length: "yes please" is a yes, a sentence with "for" is no 4
)
_MISHEARD_ASIDE = 0.15  # odds that other speech beside an answer was really one more word of it
_WORTH_MARKING = 0.25  # odds of a hidden word at which its neighbour is marked
_MOSTLY_LOST = 0.75


class Decision(NamedTuple):
    words: list[Word]
    fits: bool  # the words are an answer of the grammar
    confidence: float
    alternatives: list[Alternative]


@dataclass
class _Reading:
    """Hypotheses that mean the same; `words` are those of the best."""

    words: list[list[int]]
    labels: list[int]
    fits: bool
    asides: int  # stretches of other speech
    rank: float = 0.0  # odds as the search weighs them, leaning away from other speech
    weight: float = 0.0  # odds without that lean
    heard: float = 0.0  # odds without the grammar


def decide(
    hypotheses: Sequence[Hypothesis],
    topology: Topology,
    graph: Graph,
    damage: Floats,
    lost: Floats,
    origin: float,
    options: Options,
) -> Decision:
    """`damage` holds a value for each frame of the search, which began at `origin` seconds. So does `lost`,
    after any number of earlier frames."""
    earlier = len(lost) - len(damage)
    readings = _readings(hypotheses, graph, topology.other_speech_cost)
    best, seconds = readings[0], topology.step / RATE
    if not best.words:
        return Decision([], False, 0.0, [])
    total = sum(reading.weight for reading in readings) * (1 + _UNSEEN)
    inferred = set(_disputed(best, max(readings, key=lambda reading: reading.heard))) if best.fits else set()
    hidden = _MISHEARD_ASIDE * best.asides
    marks = [*(start for _, start, _ in best.words), best.words[-1][2]]
    pace = seconds * median_low(after - before for before, after in pairwise(marks))
    for gap in find_gaps(lost, seconds, word_hiding(pace)):
        # An earlier gap is too far from the answer to have held its start.
        if gap.end - earlier > best.words[0][1] - topology.frames(options.incomplete_ms):
            hidden += gap.odds
            if gap.odds > _WORTH_MARKING:
                distances = [
                    max(start + earlier - gap.end, gap.start - earlier - end) for _, start, end in best.words
                ]
                inferred.add(distances.index(min(distances)))
    if hidden:
        hidden *= graph.grammar.room_for_more([topology.words[word] for word, _, _ in best.words])
    damages, losses = _word_means(best.words, damage), _word_means(best.words, lost[earlier:])
    heard = _calibrated_answer(best, total, fmean(damages), topology, graph.grammar)
    whole = round(heard / (1 + hidden), 6)

    support = [1 / (1 + _UNSEEN)] * len(best.words)
    for rival in readings[1:]:
        for position in _disputed(best, rival):
            support[position] -= rival.weight / total
    words = []
    for position, (word, start, end) in enumerate(best.words):
        own = damages[position]
        words.append(
            Word(
                word=topology.words[word],
                start=round(origin + start * seconds, 3),
                end=round(origin + end * seconds, 3),
                confidence=max(heard, _calibrated(support[position], own, topology.calibration[3:])),
                damage=round(own, 3),
                inferred=position in inferred or losses[position] > _MOSTLY_LOST,
            )
        )
    # Runners-up share what calibration leaves, as they shared what the best left.
    spare = (1 - heard) / (1 + hidden) / (total - best.weight)
    others = []
    for rival in sorted((r for r in readings[1:] if r.fits), key=lambda r: -r.weight)[: options.alternatives]:
        text = [topology.words[word] for word, _, _ in rival.words]
        others.append(
            Alternative(text=" ".join(text), value=value_of(text), confidence=round(rival.weight * spare, 6))
        )
    return Decision(words, best.fits, whole if best.fits else 0.0, others)


def _readings(hypotheses: Sequence[Hypothesis], graph: Graph, lean: float) -> list[_Reading]:
    """Best first."""
    label_of, grammar = graph.labels.tolist(), graph.grammar
    readings: dict[tuple[int, ...], _Reading] = {}
    for odds, node, everything in hypotheses:
        words = [word for word in everything if label_of[word[0]] != OTHER_LABEL]
        fits, asides = node in grammar.accepting, len(everything) - len(words)
        if asides:
            own = sum(end - start for _, start, end in words)
            fits &= sum(end - start for _, start, end in everything) - own <= _MOST_OTHER_SPEECH * own
        labels = [label_of[word[0]] for word in words]
        reading = readings.setdefault((fits, *labels), _Reading(words, labels, fits, asides))
        relative = math.exp(odds - hypotheses[0].odds)
        rank = relative * math.exp(-graph.final_cost.item(node))
        reading.rank += rank
        reading.weight += rank * math.exp(lean * min(asides, 3))
        reading.heard += relative * (math.exp(grammar.misfit) if node == len(grammar.arcs) else 1)
    return sorted(readings.values(), key=lambda reading: -reading.rank)


def _disputed(best: _Reading, rival: _Reading) -> set[int]:
    """Positions in `best` that `rival` changes, drops, or puts a word beside."""
    return {
        min(edit[1], len(best.labels) - 1)
        for edit in Levenshtein.editops(best.labels, rival.labels).as_list()
    }


def _word_means(words: list[list[int]], values: Floats) -> list[float]:
    each = values.tolist()
    return [sum(each[start:end]) / (end - start) for _, start, end in words]


def _calibrated_answer(
    best: _Reading, total: float, damage: float, topology: Topology, grammar: Grammar
) -> float:
    share = best.weight / total
    # A card of another length is too often a usual one, less a digit.
    usual_card = grammar.checksummed and len(best.words) == USUAL_CARD_LENGTH
    if best.fits and usual_card and topology.card_calibration:
        # Nearly all cards that pass are right, which draws the curve too high for the doubtful few.
        return min(round(share, 6), _calibrated(share, damage, topology.card_calibration))
    if best.fits and grammar.one_length and topology.length_calibration:
        return _calibrated(share, damage, topology.length_calibration)
    return _calibrated(share, damage, topology.calibration[:3])


def _calibrated(probability: float, damage: float, calibration: Sequence[float]) -> float:
    offset, slope, per_damage = calibration
    probability = min(max(probability, _UNSEEN), 1 - _UNSEEN)
    logit = offset + slope * math.log(probability / (1 - probability)) + per_damage * damage
    return round(0.5 + 0.5 * math.tanh(logit / 2), 6)
