import math
import random

import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar
from clearline.grammar.notations.phrase_list import Entry, parse_phrases, write_entry


@pytest.mark.parametrize(
    "text",
    ["one zero|yes", "\ufeffOne Zero\r\nYES\r\n\r\n", '"10",\n"yes",\n', "1-0 | yes.", "one\u00a0oh\ryes"],
)
def test_phrases_as_people_type_them(value, text):
    answers = ("one zero", "one oh", "yes", "one", "no", "yes yes")
    assert [bool(value(text, answer)) for answer in answers] == [True, True, True, False, False, False]


@pytest.mark.parametrize(
    ("grammar", "said", "expected"),
    [
        ("nine one one|no", "nine one one", "911"),
        ("911|no", "nine one one", "911"),
        ("Technical  Support|sales", "technical support", "Technical Support"),
        ("(one|two) three", "two three", "23"),
        ("(one|two) three", "one", None),
        ("# the menu (*)\n#1 meal\n", "number one meal", "#1 meal"),
        ("[main] menu|help", "menu", "menu"),
        ("sales|(agent|operator) [please] => human", "operator please", "human"),
        ("Portland (Oregon)|Salem", "portland oregon", "Portland (Oregon)"),
        ("help => first|/2/ help => second", "help", "second"),
    ],
)
def test_values(value, grammar, said, expected):
    assert value(grammar, said) == expected


def test_weights_are_odds_against_the_likeliest(path_cost):
    grammar = compile_grammar("/4/ new york|new jersey|/2/ new")
    for said, odds in (("new york", 1), ("new jersey", 4), ("new", 2)):
        assert grammar.meaning(said.split()).cost == pytest.approx(math.log(odds))
        assert path_cost(grammar.automaton, said.split()) == pytest.approx(math.log(odds))


def test_a_prefix_of_another_phrase_is_not_complete():
    grammar = compile_grammar("one|one two|no")
    meanings = [grammar.meaning(said.split()) for said in ("one", "one two", "no")]
    assert [(one.complete, one.more) for one in meanings] == [(False, 1), (True, math.exp(-1.5)), (True, 1)]


def test_any_entry_can_be_written_and_read_back():
    rng = random.Random(1)
    for _ in range(500):
        text, value = ("x" + "".join(rng.choices("ab|()[]=>/\\2", k=6)) for _ in range(2))
        assert parse_phrases(write_entry(text, value, 0.5)) == [Entry(text, value, 0.5, 0)]


def test_any_text_compiles_or_is_refused():
    rng, compiled = random.Random(2), 0
    pieces = [*"digits words builtin: ? length min = ; , | 4 ٣ ² yes => ( ) [ ] / \\ .".split(), *"\n \0"]
    for _ in range(3000):
        try:
            compiled += (
                len(compile_grammar("".join(rng.choices(pieces, k=rng.randint(0, 6)))).automaton.word) > 0
            )
        except ClearlineError as error:
            assert "\n" not in error.message
    assert compiled > 100
