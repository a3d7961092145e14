"""The built-in grammars, by name."""

import re
from collections.abc import Callable

from clearline.grammar.builtins.alphanumeric import Alphanumeric
from clearline.grammar.builtins.amounts import Currency, Number
from clearline.grammar.builtins.boolean import Boolean
from clearline.grammar.builtins.builtin import Builtin
from clearline.grammar.builtins.dates import Date
from clearline.grammar.builtins.dictation import Dictation
from clearline.grammar.builtins.digits import Card, Digits
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.builtins.phone import Phone
from clearline.grammar.builtins.times import Time
from clearline.grammar.builtins.words import Words
from clearline.grammar.limits import bad

_KINDS: dict[str, Callable[[Parameters], Builtin]] = {
    "digits": Digits,
    "card": Card,
    "boolean": Boolean,
    "date": Date,
    "time": Time,
    "number": Number,
    "currency": Currency,
    "phone": Phone,
    "alphanumeric": Alphanumeric,
    "dictation": Dictation,
}
NAMES = [*_KINDS, "words"]
_NAME = re.compile(
    rf"(?:builtin:(?:(grammar|speech|voice|dtmf)/)?)?({'|'.join(NAMES)})\s*(?:\?(.*))?",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


def find_builtin(text: str, vocabulary: tuple[str, ...] = ()) -> Builtin | None:
    """The builtin that this text names, or None if it is some other kind of grammar."""
    text = text.strip()
    if not (found := _NAME.fullmatch(text)):
        if text[:8].lower() == "builtin:":
            raise bad(f"{text[:40]!r} is not supported; the built-in ones are {', '.join(NAMES)}")
        return None
    mode, name, given = (found[1] or "").lower(), found[2].lower(), found[3] or ""
    if name == "words":
        builtin: Builtin = Words(given, vocabulary)
    else:
        builtin = _KINDS[name](parameters := Parameters(name, given))
        parameters.finish()
    builtin.speech, builtin.keys = mode != "dtmf", mode in ("", "dtmf") and not builtin.dictation
    return builtin
