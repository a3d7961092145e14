import pytest

from clearline import transcribe
from clearline.sample import SAMPLES

VALUES = {
    "digits": "41592608",
    "menu": "baggage",
    "order": {"count": 1, "size": "large", "toppings": ["pepperoni"]},
    "boolean": "yes",
    "card": "42" * 8,
    "phone": "2025550147",
    "number": "75000",
    "currency": "USD27.00",
    "date": "????0921",
    "time": "0715?",
    "alphanumeric": "RW74",
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_sample_says_an_answer_to_its_grammar(kind):
    sample = SAMPLES[kind]
    (final,) = transcribe(sample.path, grammar=sample.grammar, threshold=0).finals
    assert (final.text, final.value) == (sample.text, VALUES[kind])
