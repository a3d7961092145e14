"""SRGS and JSGF: what they match, and what they refuse."""

import itertools
import math
import random
import re

import pytest

from clearline.errors import ClearlineError
from clearline.grammar import GARBAGE, compile_grammar

ABNF = "#ABNF 1.0;\nroot $main;\n"
JSGF = "#JSGF V1.0;\ngrammar test;\n"


def xml(body, attributes=""):
    return f'<grammar root="main" {attributes}>\n<rule id="main">\n{body}</rule></grammar>'


def random_rule(rng, depth):
    """One expansion as a regular expression, ABNF, XML and JSGF."""
    kind = rng.choice(["word", "series", "choice", "repeat"]) if depth else "word"
    if kind == "word":
        word = rng.choice(["up", "down", "left"])
        return f"(?:{word} )", word, f" {word} ", word
    first, second = random_rule(rng, depth - 1), random_rule(rng, depth - 1)
    if kind == "repeat":
        count, sign = rng.choice([("0-1", "?"), ("0-", "*"), ("1-", "+"), ("2", "{2}"), ("1-2", "{1,2}")])
        jsgf = {"?": "[@]", "{2}": "(@ @)", "{1,2}": "(@ [@])"}.get(sign, f"(@){sign}").replace("@", first[3])
        return (
            f"(?:{first[0]}{sign})",
            f"({first[1]})<{count}>",
            f'<item repeat="{count}">{first[2]}</item>',
            jsgf,
        )
    forms = ["(?:{}{})", "({} {})", "{}{}", "({} {})"]
    if kind == "choice":
        forms = ["(?:{}|{})", "({}|{})", "<one-of><item>{}</item><item>{}</item></one-of>", "({}|{})"]
    return tuple(form.format(*parts) for form, *parts in zip(forms, first, second, strict=True))


def test_every_notation_agrees_with_a_regular_expression(path_cost):
    rng, matches = random.Random(1), 0
    sentences = [words for n in range(4) for words in itertools.product(["up", "down", "left"], repeat=n)]
    for _ in range(40):
        pattern, abnf, body, jsgf = random_rule(rng, 3)
        for text in (f"{ABNF}$main = {abnf};", xml(body), f"{JSGF}public <main> = {jsgf};"):
            grammar = compile_grammar(text)
            for words in sentences:
                fits = bool(re.fullmatch(pattern, "".join(f"{word} " for word in words)))
                assert bool(grammar.meaning(words)) == (path_cost(grammar.automaton, words) == 0) == fits, (
                    text
                )
                matches += fits
    assert matches > 200


@pytest.mark.parametrize(
    "text",
    [
        ABNF
        + '$main = /2/ (up | $x)<1-3 /.4/> {!{out = [1, {a: "b"}];}!} | "go on"!en;\n$x = $<builtin:digits>;',
        xml(
            '<one-of><item weight="2" repeat="1-">up<tag>out.a=1</tag></item></one-of><ruleref uri="#main"/>'
        ),
        JSGF + "public <main> = /1/ up+ {x} | /2/ [down] <x>*;\n<x> = left;",
    ],
    ids=["abnf", "xml", "jsgf"],
)
def test_a_damaged_grammar_compiles_or_is_refused(text):
    rng, compiled = random.Random(2), 0
    for _ in range(400):
        start = rng.randrange(len(text))
        damaged = (
            text[:start]
            + rng.choice(['"', "\n", "", "", *"<>(){}$;/|0\0é"])
            + text[start + rng.randint(0, 3) :]
        )
        try:
            compile_grammar(damaged).meaning(["up"], strict=True)
            compiled += 1
        except ClearlineError as error:
            assert "\n" not in error.message
    assert compiled > 20


@pytest.mark.parametrize(
    ("rules", "said", "expected"),
    [
        ("$main = call Dr. Lee;", "call doctor lee", "call Dr. Lee"),
        ("$main = (1|2|0)<3>;", "one oh two", "102"),
        ("$main = one | two;", "one", "one"),
        ("$main = (a|an) $x; $x = latte;", "a latte", "a latte"),
        ("$main = row (a|b);", "row a.", "row a"),
        ("$main = pin $<builtin:grammar/digits?length=2>;", "pin forty two", "pin 42"),
        ("$main = pin $<builtin:grammar/digits?length=2>;", "pin four", None),
        ("$main = $GARBAGE help $GARBAGE;", f"{GARBAGE} help", "help"),
        ("$main = up | up $main;", "up up up", "up up up"),
        ("$main = up | $main down;", "up down down", "up down down"),
        ("$main = left $main right | up;", "left up right", "left up right"),
        ("$main = left $main right | up;", "left left up right", None),
        ("$main = up $VOID | down $NULL;", "up", None),
    ],
)
def test_untagged_rules_give_their_text(value, rules, said, expected):
    assert value(ABNF + rules, said) == expected


def test_dead_ends_are_trimmed():
    assert compile_grammar(ABNF + "$main = up left $VOID | down;").automaton.words == ("down",)


def test_weights_and_repeat_probabilities_are_costs(path_cost):
    grammar = compile_grammar(ABNF + "$main = (/4/ up | down) please<0-1 /.2/>;")
    for said, odds in (("up", 1), ("down", 4), ("down please", 16)):
        assert grammar.meaning(said.split()).cost == pytest.approx(math.log(odds))
        assert path_cost(grammar.automaton, said.split()) == pytest.approx(math.log(odds), abs=1e-3)


def test_a_builtin_keeps_its_check_inside_a_rule():
    grammar = compile_grammar(xml('<item repeat="0-1">card</item><ruleref uri="builtin:card?length=16"/>'))
    meaning = grammar.meaning(["four", *["one"] * 15])
    assert (meaning.check, meaning.complete, grammar.misfit) == ("checksum", True, 3.5)
    assert grammar.meaning(["four", *["one"] * 14, "two"]) is None


def test_a_dtmf_grammar_takes_only_keys():
    grammar = compile_grammar(xml('* <ruleref uri="builtin:dtmf/digits?maxlength=2"/>', 'mode="dtmf"'))
    assert (grammar.speech, grammar.keys, grammar.keyed("12")) == (False, True, None)
    assert [grammar.keyed(keys)[::4][:2] for keys in ("*1", "*12")] == [("* 1", False), ("* 12", True)]


def test_a_grammar_that_would_be_huge_as_a_deterministic_automaton_still_works(value):
    text = ABNF + "$main = (up|down)<0-> up (up|down)<30>;"
    assert value(text, "up " * 31) and not value(text, "down " * 31)


def test_a_whole_word_model_must_know_the_tokens():
    with pytest.raises(ClearlineError, match="unknown word 'down'"):
        compile_grammar(ABNF + "$main = up | down;").require(["up"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ABNF + "$main = up\n| $lost;", "line 4: the rule 'lost' is not defined"),
        (ABNF + "$main = up;\n$main = down;", "line 4: .*defined twice"),
        (ABNF + "$main = up+;", "line 3: cannot read '\\+;'"),
        (ABNF + "$main = (up", "line 3: it ends too soon"),
        (ABNF + "$main = up<3-1>;", "line 3: a repeat"),
        (ABNF + "$other = up;", "line 2: the root rule"),
        (ABNF + "$main = $<builtin:colour>;", "line 3: .*not supported"),
        (ABNF + "$main = $<builtin:dtmf/digits>;", "does not suit"),
        (ABNF + "$main = $<other.gram>;", "line 3: 'other.gram' was not sent"),
        (ABNF + "$main = $<http://example.com/a.gram>;", "is not fetched"),
        (ABNF + "mode dtmf;\n$main = up;", "line 4: .*keys"),
        ("$main = up | down;", "starts with #ABNF"),
        (JSGF + "<main> = up;", "no public rule"),
        (xml("<item>up"), "line 3: bad XML"),
        (xml("\n<one-of>up</one-of>"), "line 4: 'up' cannot stand"),
        (xml("<items>up</items>"), "line 3: <items>"),
        ('<!DOCTYPE grammar [\n<!ENTITY a "up">]>' + xml("&a;"), "line 2: XML entities"),
        ('<!DOCTYPE grammar SYSTEM "a.dtd">' + xml("up &a;"), "XML entities"),
        (xml("<item>" * 200 + "up" + "</item>" * 200), "more than 100 deep"),
        (ABNF + "$main = " + "[" * 5000 + "up" + "]" * 5000 + ";", "nest too deeply"),
        (ABNF + "$main = up<999999999>;", "expands to more than"),
        (
            ABNF + "$main = $r0; $r40 = up;" + "".join(f"$r{n} = $r{n + 1} $r{n + 1};" for n in range(40)),
            "expands",
        ),
    ],
    ids=lambda text: text[-25:],
)
def test_a_fault_names_its_line(text, cause):
    with pytest.raises(ClearlineError, match=cause):
        compile_grammar(text)
