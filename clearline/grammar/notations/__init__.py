"""One parser for each way of writing a grammar."""

import re

BUNDLE = "#BUNDLE\n"  # then a JSON object of file names and texts, of which the first is the grammar
_START = re.compile(
    r"\ufeff?\s*(?:(?P<xml><(?:[?!]|(?:\w+:)?grammar\b))|(?P<abnf>#ABNF\b)|(?P<jsgf>#JSGF\b)|(?P<bundle>#BUNDLE\n))",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"^[ \t]*(?:(?:public|private)[ \t]+)?(?:\$[^\W\d]\w*|<[\w.-]+>)[ \t]*=(?!>)", re.MULTILINE
)


def notation_of(text: str) -> str | None:
    """xml, abnf, jsgf or bundle, or None for a phrase list or a builtin."""
    if start := _START.match(text):
        return start.lastgroup
    # Rules that lack their header must be refused, and not heard as phrases.
    if "=" in text and (rule := _RULE.search(text)):
        return "abnf" if "$" in rule[0] else "jsgf"
    return None
