"""From the search's hypotheses to an answer, and the probability that it is right.

A hypothesis's probability is its share of all of them, in the grammar or not, so a grammar can favour an
answer but never make a poor one certain. A model's calibration (a, b, c) then gives
sigmoid(a + b logit(probability) + c damage), with one triple for answers and one for words.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from clearline.acoustic.interface import Topology
from clearline.results import Alternative, Word
from clearline.search.grammar import value_of
from clearline.search.graph import OTHER_LABEL, OTHER_SPEECH_COST, Graph
from clearline.search.viterbi import Hypothesis
from clearline.units import RATE, Floats

_UNSEEN = 1e-5  # the share of what the beam dropped
_MOST_OTHER_SPEECH = (
    1.5  # times the answer's own length: "yes please" is a yes, a sentence with "for" is no 4
)
_SAFE_GAP, _WORD_GAP = 0.16, 0.36  # seconds of loss that hide nothing, and that hide a word as likely as not
_GAP_REACH = 1.0  # seconds before the first word in which a gap counts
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
    alternatives: int,
) -> Decision:
    """`damage` and `lost` hold a value for each frame of the search, which began at `origin` seconds."""
    readings = _readings(hypotheses, graph)
    best, seconds = readings[0], topology.step / RATE
    if not best.words:
        return Decision([], False, 0.0, [])
    total = sum(reading.weight for reading in readings) * (1 + _UNSEEN)
    inferred = set(_disputed(best, max(readings, key=lambda reading: reading.heard))) if best.fits else set()
    hidden = 0.0
    for first, last, length in _gaps(
        lost, best.words[0][1] - round(_GAP_REACH / seconds), _SAFE_GAP / seconds
    ):
        odds = ((length * seconds - _SAFE_GAP) / (_WORD_GAP - _SAFE_GAP)) ** 2
        hidden += odds
        if odds > 0.25:
            distances = [max(start - last, first - end) for _, start, end in best.words]
            inferred.add(distances.index(min(distances)))
    node = graph.grammar.walk([topology.words[word] for word, _, _ in best.words])
    if graph.grammar.checksummed or (node is not None and graph.complete[node]):
        hidden *= math.exp(-graph.grammar.misfit)  # one more word would not have been an answer
    damages, losses = _word_means(best.words, damage), _word_means(best.words, lost)
    whole = _calibrated(best.weight / total / (1 + hidden), fmean(damages), topology.calibration[:3])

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
                confidence=max(whole, _calibrated(support[position], own, topology.calibration[3:])),
                damage=round(own, 3),
                inferred=position in inferred or losses[position] > _MOSTLY_LOST,
            )
        )
    # Runners-up share what calibration leaves, as they shared what the best left.
    spare = (1 - whole) / (total * (1 + hidden) - best.weight)
    others = []
    for rival in sorted((r for r in readings[1:] if r.fits), key=lambda r: -r.weight)[:alternatives]:
        text = [topology.words[word] for word, _, _ in rival.words]
        others.append(
            Alternative(text=" ".join(text), value=value_of(text), confidence=round(rival.weight * spare, 6))
        )
    return Decision(words, best.fits, whole if best.fits else 0.0, others)


def _readings(hypotheses: Sequence[Hypothesis], graph: Graph) -> list[_Reading]:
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
        reading = readings.setdefault((fits, *labels), _Reading(words, labels, fits))
        relative = math.exp(odds - hypotheses[0].odds)
        rank = relative * math.exp(-graph.final_cost.item(node))
        reading.rank += rank
        reading.weight += rank * math.exp(OTHER_SPEECH_COST * min(asides, 3))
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


def _gaps(lost: Floats, since: int, shortest: float) -> list[tuple[int, int, float]]:
    """Start, end and frames lost of each run of loss longer than `shortest` that ends after `since`."""
    if not lost.any():
        return []
    runs = np.flatnonzero(np.diff(lost > 0.7, prepend=False, append=False)).reshape(-1, 2).tolist()
    gaps = [
        (start, end, float(lost[start:end].sum()))
        for start, end in runs
        if end > since and end - start > shortest
    ]
    return [gap for gap in gaps if gap[2] > shortest]


def _calibrated(probability: float, damage: float, calibration: Sequence[float]) -> float:
    offset, slope, per_damage = calibration
    probability = min(max(probability, _UNSEEN), 1 - _UNSEEN)
    logit = offset + slope * math.log(probability / (1 - probability)) + per_damage * damage
    return round(0.5 + 0.5 * math.tanh(logit / 2), 6)
