"""How large a grammar may be, and the error for one that is refused."""

from clearline.errors import ClearlineError

MOST_CHARACTERS = 4_000_000  # in all the grammars of one question
MOST_GRAMMARS = 16
MOST_FILES = 100
MOST_PHRASES = 50_000
MOST_PHRASE_CHARACTERS = 1000
MOST_ARCS = 500_000
MOST_DEPTH = 100
MOST_DIGITS = 64


def bad(cause: str, line: int = 0) -> ClearlineError:
    return ClearlineError("bad-grammar", f"grammar: {f'line {line}: ' if line else ''}{cause}")


def too_large() -> ClearlineError:
    return bad(f"it expands to more than {MOST_ARCS:,} words")
