"""The Java Speech Grammar Format."""

import re
from functools import cache

from lark import Lark, Token

from clearline.grammar.limits import bad
from clearline.grammar.notations.document import SPECIAL_RULES, Document, Rule
from clearline.grammar.notations.parsing import EXPANSIONS, Expansions, line_of, parse
from clearline.grammar.rules import Expansion, Reference, Repeat, Tag

_HEADER = re.compile(r"\s*#JSGF[ \t]+V?1\.0(?:[ \t]+[\w-]+){0,2}[ \t]*;", re.IGNORECASE)
_SYNTAX = r"""
start: statement*
statement: [KEYWORD] REFERENCE "=" choice ";" | KEYWORD (REFERENCE | NAME) ";"
?item: atom | item "*" -> any_number | item "+" -> one_or_more
KEYWORD: /[a-z]+/
NAME: /[\w.$-]+/
WORD: /[^\s;=|*+()\[\]{}<>"\/]+(\/[^\s;=|*+()\[\]{}<>"\/]+)*/
QUOTED: /"(\\.|[^"\\])*"/
REFERENCE: /<[^<>\s]+>/
TAG: /\{(\\[\s\S]|[^}\\])*\}/
"""


class _Jsgf(Expansions):
    def reference(self, parts: list[Token]) -> Expansion:
        name = parts[0][1:-1]
        uri = name if name.startswith("builtin:") else f"#{name}"
        return SPECIAL_RULES.get(name, Reference(uri, line_of(parts[0])))

    def tag(self, parts: list[Token]) -> Expansion:
        return Tag(re.sub(r"\\([\\}{])", r"\1", parts[0][1:-1]), line_of(parts[0]))

    def any_number(self, parts: list[Expansion]) -> Expansion:
        return Repeat(parts[0], 0, None)

    def one_or_more(self, parts: list[Expansion]) -> Expansion:
        return Repeat(parts[0], 1, None)


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX + EXPANSIONS, parser="lalr", transformer=_Jsgf())


def parse_jsgf(text: str) -> Document:
    if not (header := _HEADER.match(text)):
        raise bad("a JSGF grammar starts with #JSGF V1.0;", 1)
    document = Document("jsgf")
    for keyword, name, *tree in parse(_parser(), "\n" * header[0].count("\n") + text[header.end() :]):
        if tree and keyword in (None, "public", "private"):
            document.define(name[1:-1], Rule(tree[0], keyword == "public"), line_of(name))
        elif not tree and keyword == "import" and "." in name:
            grammar, _, rule = name[1:-1].rpartition(".")
            document.imports.append((grammar, rule))
        elif not tree and keyword == "grammar":
            document.name = str(name)
        else:
            raise bad(f"cannot read the declaration {keyword[:40]!r}", line_of(name))
    return document
