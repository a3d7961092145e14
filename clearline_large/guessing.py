"""The large model held to a grammar: the project's search, with words spelled in the model's tokens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clearline.answer.large.interface import Guess, Question, Reply, Said
from clearline.grammar import GARBAGE, Automaton
from clearline.grammar.lead_ins import HESITATIONS, LEAD_INS, SIGN_OFFS
from clearline.search.chains import likelihoods
from clearline.search.graph import ONCE, UNLABELLED, Arcs, Columns, expand
from clearline.search.viterbi import Limits, Search
from clearline.units import Doubles, Mask
from clearline_large.soundalikes import soundalikes
from clearline_large.tokens import Mark, Tokens, timed

_LIMITS = Limits(beam=45, alternative_beam=25, faintest=-30, certain=6, kept=4, kept_between=12, live=800)
_ASIDE, _GARBAGE_FRAME = 2.0, 0.3  # nats


class _Spelling(NamedTuple):
    word: str
    tokens: tuple[int, ...]
    cost: float
    aside: bool = False


def reply(tokens: Tokens, probabilities: Doubles, lost: Mask, question: Question | None) -> Reply:
    free = tokens.best_words(probabilities, lost)
    return Reply(
        free, _guesses(tokens, probabilities, lost, free, question) if question else (), float(lost.mean())
    )


def _guesses(
    tokens: Tokens, probabilities: Doubles, lost: Mask, free: Sequence[Said], question: Question
) -> list[Guess]:
    """Its own best answers, and then the question's texts unless they are hopeless."""
    path = probabilities.argmax(axis=1)
    best = [token for token in path[np.diff(path, prepend=-1) != 0].tolist() if token != tokens.blank]
    # The last column is for GARBAGE.
    probabilities = np.column_stack((probabilities, probabilities.max(axis=1) * np.exp(-_GARBAGE_FRAME)))
    unaided = likelihood(probabilities, best, tokens.blank)
    found: dict[tuple[str, ...], Guess] = {}
    for automaton in filter(None, (question.automaton, _listing(question.texts) if question.texts else None)):
        spelled = _spell(tokens, automaton, [said.word for said in free], question.pronunciations)
        for said in _search(tokens, probabilities, automaton, spelled):
            own = [token for spelling, _, _ in said for token in spelling.tokens]
            gap = unaided - likelihood(probabilities, own, tokens.blank) + sum(one.cost for one, _, _ in said)
            marks = [
                Mark(one.word, start, end - 1, float(probabilities[start:end, one.tokens].max(axis=0).min()))
                for one, start, end in said
                if not one.aside
            ]
            text = tuple(mark.word for mark in marks)
            if text not in found or gap < found[text].gap:
                found[text] = Guess(timed(marks, len(probabilities), lost), max(gap, 0.0))
    return list(found.values())


def _listing(texts: Sequence[Sequence[str]]) -> Automaton:
    arcs, final = [], [np.inf]
    for text in texts:
        for place, word in enumerate(text):
            arcs.append((len(final) - 1 if place else 0, word, len(final), 0.0))
            final.append(0 if place == len(text) - 1 else np.inf)
    return Automaton.of(arcs, final)


def _spell(tokens: Tokens, automaton: Automaton, heard: Sequence[str], own: str) -> list[list[_Spelling]]:
    """Ways to write each word: as the grammar does, and as the model did, if that sounds much the same."""
    alike = soundalikes([word for word in automaton.words if word != GARBAGE], heard, own)
    return [
        [_Spelling(word, (len(tokens.pieces),), 0)]
        if word == GARBAGE
        else [_Spelling(word, tokens.spell(text), cost) for text, cost in ((word, 0), *alike[word])]
        for word in automaton.words
    ]


def _search(
    tokens: Tokens, probabilities: Doubles, automaton: Automaton, spelled: list[list[_Spelling]]
) -> list[list[tuple[_Spelling, int, int]]]:
    """Whole answers, with each word's frames."""
    end, final = len(automaton.final), automaton.final.tolist()
    numbers: dict[_Spelling, int] = {}
    arcs = []
    for source, word, target, cost in automaton.arcs():
        number = automaton.numbers[word]
        for one in spelled[number]:
            own = numbers.setdefault(one, len(numbers))
            arcs.append((source, target, own, cost + one.cost, ONCE + 1 + number))
            if final[target] < np.inf:
                arcs.append((source, end, own, cost + one.cost + final[target], ONCE + 1 + number))
    for node, phrases in ((0, (*LEAD_INS, *HESITATIONS)), (end, SIGN_OFFS)):
        for one in (
            _Spelling(p, tokens.spell(p), _ASIDE, True) for p in phrases if p not in automaton.numbers
        ):
            arcs.append((node, node, numbers.setdefault(one, len(numbers)), _ASIDE, UNLABELLED))
    kinds = (np.int32, np.int32, np.int32, np.float32, np.int32)
    table = Arcs._make(
        np.array(part, kind) for part, kind in zip(zip(*arcs, strict=True), kinds, strict=True)
    )
    free, blank = np.zeros(probabilities.shape[1], np.float32), tokens.blank
    columns = Columns(free, free, np.arange(len(free)) == blank, slice(blank, blank + 1), True)
    spellings = list(numbers)
    search = Search(expand(table, end + 1, [one.tokens for one in spellings], columns), _LIMITS)
    scores = np.log(np.maximum(probabilities, np.exp(_LIMITS.faintest + 5))).astype(np.float32)
    search.advance(scores, np.zeros(len(scores), np.float32))
    return [
        [(spellings[table.spelling[arc]], start, stop) for arc, start, stop in found.arcs]
        for found in search.hypotheses(_LIMITS.kept_between, end)
    ]


def likelihood(probabilities: Doubles, said: Sequence[int], blank: int) -> float:
    columns, optional = np.full(2 * len(said) + 1, blank, np.int32), np.zeros(2 * len(said) + 1, np.bool_)
    columns[1::2], optional[::2] = said, [True, *(a != b for a, b in pairwise(said)), True][: len(said) + 1]
    return float(likelihoods(probabilities, columns, optional, np.array([0, len(columns)], np.int32))[0])
