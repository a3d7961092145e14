"""From a listener's verdict to an answer's words and confidence, less the odds that a word went unheard."""

from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from clearline.acoustic.interface import Topology
from clearline.answer.gaps import find_gaps, word_hiding
from clearline.answer.readings import Reading, Verdict, disputed, total_weight, word_means
from clearline.options import Options
from clearline.results import Alternative, Word
from clearline.units import RATE, Floats

_MISHEARD_ASIDE = 0.15  # odds that other speech beside an answer was really one more word of it
_AFTER_THE_END = 0.4  # the most odds that a gap hid a word, after an answer to which none can be added
_WORTH_MARKING = 0.25  # odds of a hidden word at which its neighbour is marked
_MOSTLY_LOST = 0.75


class Decision(NamedTuple):
    words: list[Word]
    confidence: float
    alternatives: list[Alternative]


def decide(
    verdict: Verdict, topology: Topology, damage: Floats, lost: Floats, origin: float, options: Options
) -> Decision:
    """`damage` holds a value for each frame of the search, which began at `origin` seconds.

    So does `lost`, after any number of earlier frames.
    """
    readings, seconds, earlier = verdict.readings, topology.step / RATE, len(lost) - len(damage)
    best = readings[0]
    if not best.words:
        return Decision([], 0.0, [])
    hidden, inferred = _hidden(best, lost, earlier, seconds, topology.frames(options.incomplete_ms))
    if best.meaning:
        inferred |= disputed(best, max(readings, key=lambda reading: reading.unaided))
    whole = round(verdict.confidence / (1 + hidden), 6)
    measures = zip(
        verdict.word_confidences,
        word_means(best.words, damage),
        word_means(best.words, lost[earlier:]),
        strict=True,
    )
    words = [
        Word(
            word=written(word),
            start=round(origin + start * seconds, 3),
            end=round(origin + end * seconds, 3),
            confidence=confidence,
            damage=round(own_damage, 3),
            inferred=position in inferred or own_loss > _MOSTLY_LOST,
        )
        for position, ((word, start, end), (confidence, own_damage, own_loss)) in enumerate(
            zip(best.words, measures, strict=True)
        )
    ]
    # Runners-up share what calibration leaves, as they shared what the best left, and none passes the best.
    spare = (1 - verdict.confidence) / (1 + hidden) / (total_weight(readings) - best.weight)
    confidence = whole if best.meaning else 0.0
    others = [
        Alternative(
            text=" ".join(map(written, rival.text)),
            value=rival.meaning.value,
            grammar=rival.meaning.grammar,
            confidence=min(round(rival.weight * spare, 6), confidence),
        )
        for rival in (
            sorted(readings[1:], key=lambda reading: -reading.weight) if options.alternatives else []
        )
        if rival.meaning
    ]
    return Decision(words, confidence, others[: options.alternatives])


def written(word: str) -> str:
    """The letter A has a dot only to tell it from the article."""
    return word.removesuffix(".")


def _hidden(best: Reading, lost: Floats, earlier: int, seconds: float, reach: int) -> tuple[float, set[int]]:
    """The odds that a word went unheard, and the words beside the gaps that could have held it."""
    hidden, beside = _MISHEARD_ASIDE * best.asides, set()
    marks = [*(start for _, start, _ in best.words), best.words[-1].end]
    pace = seconds * median_low(after - before for before, after in pairwise(marks))
    for gap in find_gaps(lost, seconds, word_hiding(pace)):
        start, end = gap.start - earlier, gap.end - earlier
        # An earlier gap is too far from the answer to have held its start.
        if end > marks[0] - reach:
            after_the_end = best.meaning and best.meaning.complete and start > marks[-1]
            hidden += min(gap.odds, _AFTER_THE_END) if after_the_end else gap.odds
            if gap.odds > _WORTH_MARKING:
                distances = [max(word.start - end, start - word.end) for word in best.words]
                beside.add(distances.index(min(distances)))
    return hidden * (best.meaning.more if best.meaning else 1.0), beside
