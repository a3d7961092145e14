"""An answer for each kind of grammar, for demos and tests.

They are synthesised, by recipes/sample.py with Piper's public-domain en_US-ljspeech-medium voice. The models'
training data includes other speech in that voice, so the samples are no measure of accuracy.
"""

from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parent
SAMPLE_PATH = _FOLDER / "digits.wav"
SAMPLE_TEXT = "four one five nine two six zero eight"


class Sample(NamedTuple):
    title: str
    text: str
    grammar: str
    path: Path


def _sample(kind: str, title: str, text: str, grammar_file: str = "") -> tuple[str, Sample]:
    grammar = (_FOLDER / grammar_file).read_text("utf-8") if grammar_file else kind
    return kind, Sample(title, text, grammar, _FOLDER / f"{kind}.flac")


SAMPLES = dict(
    [
        ("digits", Sample("Digits", SAMPLE_TEXT, "digits", SAMPLE_PATH)),
        _sample("menu", "A menu (phrase list)", "my suitcase is missing", "menu.txt"),
        _sample("order", "An order (SRGS)", "a large pizza with pepperoni", "order.abnf"),
        _sample("boolean", "Yes or no", "that's right"),
        _sample("card", "A card number", " ".join(["four two"] * 8)),
        _sample("phone", "A phone number", "two zero two five five five zero one four seven"),
        _sample("number", "A number", "seventy five thousand"),
        _sample("currency", "An amount of money", "twenty seven dollars"),
        _sample("date", "A date", "september twenty first"),
        _sample("time", "A time", "quarter past seven"),
        _sample("alphanumeric", "Letters and digits", "r w seven four"),
    ]
)
