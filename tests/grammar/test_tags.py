import random

import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar

HEADER = "#ABNF 1.0;\nroot $main;\ntag-format <semantics/1.0>;\n"
DIGIT = "$digit = one {out = 1;} | two {out = 2;};"


def run(script):
    grammar = compile_grammar(f"{HEADER}$main = say $digit {{!{{{script}}}!}};\n{DIGIT}")
    return grammar.meaning(["say", "two"], strict=True).value


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("out = 'a\\'b';", "a'b"),
        ("out.n = rules.digit * 10 + 1\nout['m'] = -0.5", {"n": 21, "m": -0.5}),
        ("out = {size: rules.latest(), 'list': [true, null]}", {"size": 2, "list": [True, None]}),
        ("out = 'x' + rules.digit + 1", "x21"),
        ("out = meta.digit.text + '/' + meta.current().text + '/' + meta.latest().text", "two/say two/two"),
        ("var n = parseInt('07'), m = 2; n += m; out = n.toString()", "9"),
        ("out = new Array(); out.push(rules.digit); out[1] = out.length", [2, 1]),
        ("if (rules.digit > 1 && !rules.other) { out = 'many' } else out = 'one';", "many"),
        ("out = typeof rules.other == 'undefined' ? rules.other || 0 : 1 // none", 0),
        ("out.missing = rules.other; out.kept = false", {"kept": False}),
        ("$.n = $digit", {"n": 2}),
        ("billing", "billing"),
        ("var unused = 1", 2),
    ],
)
def test_scripts(script, expected):
    assert repr(run(script)) == repr(expected)


def test_tags_run_in_order_through_repeats(value):
    text = (
        HEADER
        + "{var base = 10;};\n$main = {out = 0;} ($digit {out = out * base + rules.digit;})<1->;"
        + DIGIT
    )
    assert value(text, "two one two") == 212


def test_literal_tags_and_the_default_of_the_last_rule(value):
    text = HEADER.replace("/1.0", "/1.0-literals") + "$main = to $city; $city = rome {a=b} | Oslo;"
    assert [value(text, said) for said in ("to rome", "to oslo")] == ["a=b", "Oslo"]


def test_jsgf_tags_are_listed(value):
    text = "#JSGF V1.0; grammar g; public <main> = (open {OPEN} | shut {CLOSE}) [the] (door {DOOR} | it);"
    assert [value(text, said) for said in ("open the door", "shut it")] == ["OPEN DOOR", "CLOSE"]


def test_arithmetic_agrees_with_python():
    rng = random.Random(1)

    def expression(depth):
        if not depth:
            number = rng.randint(1, 9)
            return str(number), number
        (left, a), (right, b), sign = expression(depth - 1), expression(depth - 1), rng.choice("+-*")
        return f"({left} {sign} {right} * 2)", {"+": a + b * 2, "-": a - b * 2, "*": a * b * 2}[sign]

    for text, expected in (expression(3) for _ in range(50)):
        assert run(f"out = {text}") == expected


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("\nout = function() {}", "line 5: a tag is outside"),
        ("while (true) { out = 1 }", "line 4: a tag cannot call 'while'|outside"),
        ("out = eval('1')", "line 4: a tag cannot call 'eval'"),
        ("out = rules.digit.constructor()", "cannot call .constructor"),
        ("SWI_meaning = 'x'", "uses 'SWI_meaning'"),
        ("out = " + "1+" * 100 + "1", "nests more than"),
        ("out = rules.other.size", "line 4: .*property of undefined"),
        ("out = 'x' + rules.other", "undefined as text"),
        ("out = rules.other * 2", "does not give a number"),
        ("out = 1 / 0", "does not suit"),
        ("out.self = out", "holds itself"),
        ("out = 'ab';" + "out += out;" * 40, "more than 10,000 characters"),
        ("out = [1];" + "out = [out, out];" * 40, "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_faults(script, cause):
    with pytest.raises(ClearlineError, match=cause):
        run(script)


def test_words_on_which_a_tag_fails_are_no_answer(value):
    assert value(HEADER + "$main = up {out = rules.lost.size;};", "up") is None
