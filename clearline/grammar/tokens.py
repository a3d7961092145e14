"""The tokens of SRGS and JSGF as words to say, or keys to press."""

from clearline.grammar.automaton import LETTER_A
from clearline.grammar.language import ZEROS
from clearline.grammar.limits import bad
from clearline.grammar.rules import Choice, Expansion, Series, Tag, Text
from clearline.grammar.spoken import Ways, ways_to_say
from clearline.text import DIGIT_OF

_KEYS = "0123456789*#ABCD"
_KEY_NAMES = {"star": "*", "pound": "#", "hash": "#"} | DIGIT_OF
_ZERO = Choice(tuple((zero, 0.0) for zero in ZEROS))
_A = Choice((("a", 0.0), (LETTER_A, 0.0)))


def spoken_tree(text: Text, keyed: bool, among_letters: bool, known: dict[str, Ways]) -> Expansion:
    """Its words, and then a mark that holds it as written. `known` collects the ways to say each text."""
    if keyed:
        keys = "".join(_KEY_NAMES.get(token.lower(), token) for token in text.text.split()).upper()
        if not set(keys) <= set(_KEYS):
            raise bad(f"{text.text[:40]!r} is not made of the keys 0 to 9, *, # and A to D", text.line)
        return Series((*keys, Tag(" ".join(keys), written=True)))
    if text.text not in known:
        known[text.text] = ways_to_say(text.text, text.line)
    mark = Tag(text.text, written=True)
    # What follows a last "a" is out of sight, as in `a $size`, so it may be the article or the letter.
    open_ended = not among_letters and f" {text.text}".lower().endswith(" a")
    options: list[tuple[Expansion, float]] = []
    for words, cost in known[text.text]:
        parts: list[Expansion] = [_ZERO if word in ZEROS else word for word in words]
        if open_ended:
            parts[-1] = _A
        options.append((Series((*parts, mark)), cost))
    return Choice(tuple(options)) if options else Series(())


def is_letter(tree: Expansion) -> bool:
    first = tree.parts[0] if isinstance(tree, Series) and tree.parts else tree
    return isinstance(first, Text) and len(first.text) == 1 and first.text.isalpha()
