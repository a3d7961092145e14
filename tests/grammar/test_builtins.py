import datetime
import random

import numpy as np
import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar
from clearline.grammar.typed import meaning_of_text
from clearline.lexicon.numbers import cardinal, cardinals, in_pairs, ordinal
from clearline.text import DIGIT_WORDS

SPOKEN = {
    "date": {
        "march third nineteen sixty two": "19620303",
        "the third of march": "????0303",
        "three three sixty two": "??620303",
        "oh three oh three nineteen sixty two": "19620303",
        "oh six oh seven six six": "??660607",
        "may twenty two thousand and five": "20050520",
        "may twenty second twenty oh five": "20050522",
        "june first two thousand": "20000601",
        "march nineteen sixty two": "196203??",
        "twenty five twelve sixty two": "??621225",
        "the third of the fourth ninety": "??900403",
        "two thousand and five": "2005????",
        "february twenty ninth": "????0229",
        "saturday march third nineteen sixty two": "19620303",
        "friday march third nineteen sixty two": None,
        "february twenty ninth nineteen sixty two": None,
        "april thirty first": None,
        "one one one six two": None,
    },
    "date?order=dmy": {"three four sixty two": "??620403", "march fourth": "????0304"},
    "time": {
        "three thirty p m": "0330p",
        "nine oh five a. m": "0905a",
        "seven o'clock": "0700?",
        "half past six in the evening": "0630p",
        "half three": "0330?",
        "a quarter to one p m": "1245p",
        "ten to midnight": "1150p",
        "ten to twelve p m": "1150?",
        "two at night": "0200a",
        "noon": "1200p",
        "twelve midnight": "1200a",
        "twenty one thirty": "2130h",
        "oh nine hundred hours": "0900h",
        "three sixty": None,
        "fourteen thirty a. m": None,
    },
    "number": {
        "zero": "0",
        "a hundred and five": "105",
        "one forty two": "142",
        "one two three": "123",
        "nineteen hundred": "1900",
        "two million three hundred thousand and one": "2300001",
        "minus twelve point five oh": "-12.5",
        "point two five": "0.25",
        "two and a half million": "2500000",
        "one thousand two million": None,
        "two thousand fifteen hundred": None,
    },
    "currency": {
        "twelve dollars and fifty cents": "USD12.50",
        "a dollar five": "USD1.05",
        "fifty cents": "USD0.50",
        "three pounds twenty": "GBP3.20",
        "ninety nine p": "GBP0.99",
        "two euros ten cents": "EUR2.10",
        "one forty two dollars": "USD142.00",
        "one point five million dollars": "USD1500000.00",
        "twenty five": "25.00",
        "twelve ninety nine": "12.99",
        "two pounds ten cents": None,
        "one point two three four": None,
    },
    "phone": {
        "eight hundred five five five twelve twelve": "8005551212",
        "area code four one two two six eight four thousand extension twenty one": "4122684000x21",
        "oh two oh seven nine four six double oh double one": "02079460011",
        "plus four four two oh seven nine four six oh oh one one": "+442079460011",
        "five five five": None,
    },
    "alphanumeric": {
        "x i sixty one": "XI61",
        "a. double l zed": "ALLZ",
        "double u two": "W2",
        "b as in boy four d for david": "B4D",
        "alpha x ray nine dash zulu": "AX9Z",
        "d q five hundred eighty seven": "DQ587",
        "o u seven oh six": "OU706",
        "k o eight o": "KO80",
        "double oh seven": "007",
        "b as in david": None,
        "dash": None,
    },
    "alphanumeric?pattern=AA9{2},9[K-M]": {
        "b o o seven": "BO07",
        "two l": "2L",
        "two b": None,
        "b two two two": None,
    },
    "alphanumeric?length=3": {"b forty two": "B42", "b four": None},
}


@pytest.mark.parametrize("grammar", SPOKEN)
def test_spoken_forms(value, grammar):
    assert {said: value(grammar, said) for said in SPOKEN[grammar]} == SPOKEN[grammar]


@pytest.mark.parametrize(
    ("grammar", "values"),
    [
        ("date", {"19620304": "19620304", "03041962": "19620304", "030462": "??620304", "19620230": None}),
        ("date?order=dmy", {"20122012": "20121220", "20121220": "20121220", "0304": None}),
        ("time", {"930": "0930?", "2130": "2130h", "0000": "0000h", "2460": None}),
        ("number", {"012*50": "12.5", "*5": "0.5", "100": "100", "1**": None, "*": None}),
        ("currency", {"12*5": "12.50", "12": "12.00", "1*234": None}),
        ("phone", {"8005551212*34": "8005551212x34", "555": None, "5551212*": None}),
        ("alphanumeric", {"1042": "1042", "1*": None}),
    ],
)
def test_keys(grammar, values):
    keyed = compile_grammar(f"builtin:dtmf/{grammar}").keyed
    assert {keys: (meaning := keyed(keys)) and meaning.value for keys in values} == values


@pytest.mark.parametrize(
    ("grammar", "text", "expected"),
    [
        ("date", "March 3rd, 1962", "19620303"),
        ("time", "3:30 pm", "0330p"),
        ("currency", "$12.50", "USD12.50"),
        ("alphanumeric", "a b oh seven", "AB07"),
        ("alphanumeric", "b oh b a", "BOBA"),
    ],
)
def test_typed_answers(grammar, text, expected):
    assert meaning_of_text(compile_grammar(grammar), text).value == expected


def test_any_date_and_number_is_read_back(value):
    rng = random.Random(1)
    for _ in range(150):
        date = datetime.date(1901, 1, 1) + datetime.timedelta(rng.randrange(50_000))
        year = cardinal(date.year) if 2000 <= date.year < 2010 else in_pairs(date.year)
        month = rng.choice([(f"{date:%B}".lower(),), cardinal(date.month)])
        said = " ".join(month + rng.choice([ordinal, cardinal])(date.day) + year)
        assert value("date", said) == f"{date:%Y%m%d}", said
        number = rng.randrange(10 ** rng.randint(1, 12))
        assert value("number", " ".join(rng.choice(cardinals(number)))) == str(number)


@pytest.mark.parametrize(
    "name", ["digits", "boolean", "date", "time", "number", "currency", "phone", "alphanumeric"]
)
def test_any_path_of_the_automaton_has_a_meaning_or_none(name):
    rng, grammar, answers = random.Random(2), compile_grammar(name), 0
    automaton = grammar.automaton
    assert not (automaton.target == 0).any() and (automaton.cost >= 0).all()
    for _ in range(300):
        node, words = 0, []
        while len(arcs := np.flatnonzero(automaton.source == node)) and (
            automaton.final[node] == np.inf or rng.random() < 0.8
        ):
            arc = rng.choice(arcs)
            node = automaton.target[arc]
            words.append(automaton.words[automaton.word[arc]])
        assert automaton.final[node] < np.inf
        answers += grammar.meaning(words, strict=True) is not None
    assert answers > 20


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        ("date", "needs the word 'january'"),
        ("date?order=ymd", "mdy or dmy"),
        ("time?length=4", "no parameters"),
        ("alphanumeric?pattern=AB+", "a pattern is like"),
        ("alphanumeric?pattern=A;length=1", "cannot be given with"),
    ],
)
def test_faults(grammar, cause):
    with pytest.raises(ClearlineError, match=cause):
        compile_grammar(grammar).require(DIGIT_WORDS)
