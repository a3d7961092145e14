"""SRGS in ABNF."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token

from clearline.grammar.limits import bad
from clearline.grammar.notations.document import SPECIAL_RULES, Document, Rule, repeated
from clearline.grammar.notations.parsing import EXPANSIONS, Expansions, line_of, parse
from clearline.grammar.rules import Expansion, Reference, Tag

_HEADER = re.compile(r"\s*#ABNF[ \t]+1\.0(?:[ \t]+[\w-]+)?[ \t]*;", re.IGNORECASE)
_SYNTAX = r"""
start: statement*
statement: [KEYWORD] REFERENCE "=" choice ";" | KEYWORD (REFERENCE | VALUE)+ ";" | TAG ";"
?item: atom | item REPEAT -> repeat | item _LANGUAGE
KEYWORD: /[a-z-]+/
VALUE: /"[^"]*"|'[^']*'|~?<[^<>]*>|[\w-]+/
WORD: /[^\s;=|*+?()\[\]{}<>"$!\/]+(\/[^\s;=|*+?()\[\]{}<>"$!\/]+)*/
QUOTED: /"[^"]*"/
REFERENCE: /\$(<[^<>]+>(~<[^<>]+>)?|\w[\w.-]*)/
TAG: /\{!\{[\s\S]*?\}!\}|\{(?!!\{)[^}]*\}/
REPEAT: /<[^<>]*>/
_LANGUAGE: /![A-Za-z][\w-]*/
"""
_ONCE = ("language", "mode", "root", "tag-format", "base")


class _Abnf(Expansions):
    def reference(self, parts: list[Token]) -> Expansion:
        name = parts[0][1:]
        if name.startswith("<"):
            uri, _, media_type = name[1:-1].partition(">~<")
            return Reference(uri.strip(), line_of(parts[0]), media_type)
        return SPECIAL_RULES.get(name, Reference(f"#{name}", line_of(parts[0])))

    def tag(self, parts: list[Token]) -> Tag:
        edge = 3 if parts[0].startswith("{!{") else 1
        return Tag(parts[0][edge:-edge], line_of(parts[0]))

    def repeat(self, parts: list[Any]) -> Expansion:
        count, slash, probability = parts[1][1:-1].partition("/")
        return repeated(parts[0], count, probability.strip("/ ") if slash else None, line_of(parts[1]))


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX + EXPANSIONS, parser="lalr", transformer=_Abnf())


def parse_abnf(text: str) -> Document:
    if not (header := _HEADER.match(text)):
        raise bad("an ABNF grammar starts with #ABNF 1.0;", 1)
    document = Document("abnf")
    declared: set[str] = set()
    for first, *rest in parse(_parser(), "\n" * header[0].count("\n") + text[header.end() :]):
        if len(rest) == 2 and not isinstance(rest[1], Token) and first in (None, "public", "private"):
            document.define(rest[0][1:], Rule(rest[1], first == "public"), line_of(rest[0]))
        elif not rest:
            document.header_tags.append(_Abnf().tag([first]))
        elif first in declared:
            raise bad(f"{first} is declared twice", line_of(first))
        else:
            _declare(document, str(first), rest, line_of(first))
            declared.update({str(first)}.intersection(_ONCE))
    return document


def _declare(document: Document, keyword: str, parts: list[Any], line: int) -> None:
    if not all(isinstance(part, Token) for part in parts):
        raise bad(f"a rule is public or private, not {keyword[:40]!r}", line)
    match [keyword, *(part.strip("<>\"'$") for part in parts)]:
        case ["root", name]:
            document.root, document.root_line = name, line
        case ["mode", mode]:
            document.set_mode(mode, line)
        case ["tag-format", name]:
            document.tag_format = name
        case ["base", base]:
            document.base = base
        case ["meta", "base", "is", base]:
            document.base = document.base or base
        case ["language", _] | ["lexicon", _] | ["lexicon", _, _] | ["meta" | "http-equiv", _, "is", _]:
            pass
        case _:
            raise bad(f"cannot read the declaration {keyword[:40]!r}: is a ; missing?", line)
