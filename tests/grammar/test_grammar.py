import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar
from clearline.text import DIGIT_WORDS

VOCABULARY = (*DIGIT_WORDS, "oh", "yes", "no")


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        *((said, "yes") for said in ("yes", "yeah", "yes that's right", "that's right", "yes please")),
        *((said, "no") for said in ("no", "nope", "no thank you", "that's not right", "no i don't")),
        *((said, None) for said in ("not yet", "i don't know", "yes no", "no that's right", "thank you")),
    ],
)
def test_boolean(value, said, answer):
    assert value("boolean", said) == answer


def test_words_come_in_any_order_and_number(value):
    said = ("one yes yes", "one one", "", "two")
    assert [value("words?yes|one", one) for one in said] == ["one yes yes", "11", None, None]
    assert compile_grammar("words", ("up", "down")).meaning(["down", "up"]).value == "down up"


@pytest.mark.parametrize(
    ("grammar", "keys", "expected"),
    [
        ("digits", "04", ("04", ("zero", "four"))),
        ("digits", "4*", None),
        ("boolean", "1", ("yes", ("yes",))),
        ("boolean?y=7;n=9", "9", ("no", ("no",))),
        ("yes|no", "2", ("no", ("no",))),
        ("words?oh|one", "01", ("01", ("oh", "one"))),
        ("one oh|sales", "10", ("10", ("one", "zero"))),
        ("builtin:grammar/digits", "1", None),
    ],
)
def test_keys(grammar, keys, expected):
    meaning = compile_grammar(grammar).keyed(keys)
    assert (meaning and meaning[:2]) == expected


def test_a_keyed_grammar_hears_no_speech():
    grammar = compile_grammar("builtin:dtmf/digits")
    assert (grammar.speech, grammar.keys, grammar.meaning(["one"]), grammar.automaton.words) == (
        False,
        True,
        None,
        (),
    )


def test_several_grammars_say_which_matched(value):
    texts = ("digits?length=4", "agent|nine one one")
    grammar = compile_grammar(texts)
    assert [value(texts, said) for said in ("agent", "one two three four", "one agent")] == [
        "agent",
        "1234",
        None,
    ]
    meanings = [grammar.meaning(said.split()) for said in ("agent", "nine one one", "nine one one two")]
    assert [(one.grammar, one.complete) for one in meanings] == [(1, True), (1, False), (0, True)]
    assert not grammar.keyed("911").complete


def test_expects():
    assert [compile_grammar("one|sales").expects(word) for word in ("sales", "two", "no")] == [
        True,
        True,
        False,
    ]
    assert not compile_grammar("boolean").expects("two")


@pytest.mark.parametrize("grammar", ["digits", "card", "boolean", "911|yes", "one oh"])
def test_richer_forms_are_optional_for_a_whole_word_model(grammar):
    assert compile_grammar(grammar).require((*DIGIT_WORDS, "yes", "no")) is None


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        ("yes|maybe", "unknown word 'maybe'"),
        ("digit", "unknown word 'digit'.*built-in"),
        ("yes|<speech>", "cannot be part of a phrase"),
        ("", "no words"),
        ("*9|1", "cannot be part of a phrase"),
        ("yes, no", "separate phrases"),
        ("yes\n(one|two three", r"line 2: '\)' is missing"),
        ("/0/ yes|no", "weight must be"),
        ("yes =>|no", "needs a phrase before it and a value"),
        ("digits?length=0", "from 1 to 64"),
        ("digits?length=four", "from 1 to 64"),
        ("digits?size=4", "not 'size'"),
        ("digits?minlength=5;maxlength=4", "greater than"),
        ("digits?length=4;maxlength=5", "cannot be given with"),
        ("card?length=12", "13 to 19"),
        ("builtin:grammar/colour", "not supported"),
        (("yes", "no|("), "grammar 2 of 2"),
        pytest.param("one|" * 50_001, "50,000 phrases", id="many"),
        pytest.param("(a|b) " * 40, "50,000 phrases", id="brackets"),
        pytest.param("1" * 4_000_001, "4,000,000 characters", id="long"),
    ],
)
def test_a_bad_grammar_names_its_fault(grammar, cause):
    with pytest.raises(ClearlineError, match=cause):
        compile_grammar(grammar).require(VOCABULARY)


def test_digits_need_a_model_with_digits():
    with pytest.raises(ClearlineError, match=r"needs the word 'zero'.*up, down"):
        compile_grammar("digits").require(["up", "down"])


def test_a_digit_or_a_whole_answer_is_never_skippable():
    assert compile_grammar("digits?length=4").skippable(["oh", "yes"]) == ["yes"]
    assert compile_grammar("yes|the end").skippable(["oh", "yes", "the"]) == ["oh", "the"]
