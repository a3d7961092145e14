"""What the parsers that are written with lark share."""

from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from clearline.grammar.limits import MOST_ARCS, bad, too_large
from clearline.grammar.notations.document import sequence, weight_of, weighted
from clearline.grammar.rules import Expansion, Repeat, Series, Text

COMMENTS = r"""
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*[\s\S]*?\*\//
"""
# ABNF and JSGF differ only in their declarations, and in what an `item` is.
EXPANSIONS = (
    r"""
choice: option ("|" option)*
option: [WEIGHT] item+
?atom: WORD -> word | QUOTED -> quoted | "(" [choice] ")" -> group | "[" choice "]" -> optional
    | REFERENCE -> reference | TAG -> tag
WEIGHT: /\/\s*[0-9.][0-9.eEfF+-]*\s*\//
"""
    + COMMENTS
)


def parse(parser: Lark, text: str, first_line: int = 1, fault: str = "") -> Any:
    if max(len(text.split()), sum(map(text.count, "([|{"))) > MOST_ARCS:
        raise too_large()
    try:
        return parser.parse(text)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        rest = text[error.pos_in_stream :][:30].split("\n")[0]
        cause = "it ends too soon: is a ; or a bracket missing?" if ended else f"cannot read {rest!r}"
        raise bad(fault + cause, first_line + max(error.line, 1) - 1) from None


def line_of(token: Token) -> int:
    return token.line or 0


class Expansions(Transformer[Token, Any]):
    """Builds the rule tree as lark parses."""

    def choice(self, options: list[tuple[Expansion, float]]) -> Expansion:
        return weighted(options)

    def option(self, parts: list[Any]) -> tuple[Expansion, float]:
        weight = weight_of(parts[0].strip("/ ").rstrip("fF"), line_of(parts[0])) if parts[0] else 1.0
        return sequence(parts[1:]), weight

    def word(self, parts: list[Token]) -> Expansion:
        return Text(str(parts[0]), line_of(parts[0]))

    def quoted(self, parts: list[Token]) -> Expansion:
        return Text(" ".join(parts[0][1:-1].replace("\\", "").split()), line_of(parts[0]))

    def group(self, parts: list[Expansion | None]) -> Expansion:
        return Series(()) if parts[0] is None else parts[0]

    def optional(self, parts: list[Expansion]) -> Expansion:
        return Repeat(parts[0], 0, 1)

    def start(self, parts: list[Any]) -> list[Any]:
        return parts

    statement = start
