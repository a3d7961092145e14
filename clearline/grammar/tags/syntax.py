"""From a tag's text to a literal or a checked script."""

import re
from functools import cache

from lark import Lark, Token, Tree

from clearline.grammar.limits import bad
from clearline.grammar.notations.parsing import COMMENTS, parse
from clearline.grammar.rules import Tag
from clearline.grammar.tags.values import CONSTANTS, FUNCTIONS, METHODS

Script = Tree[Token]
_SYNTAX = r"""
block: (statement | ";")*
?statement: "var" declare ("," declare)* -> block
    | member ASSIGN value -> assign
    | member
    | "if" "(" value ")" body ["else" body] -> choose
?body: "{" block "}" | statement ";"?
declare: NAME ["=" value]
?value: either | either "?" value ":" value -> choose
?either: both | either "||" both
?both: comparison | both "&&" comparison
?comparison: sum | comparison COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: unary | product TIMES unary -> binary
?unary: member | literal | (SIGN | NOT | TYPEOF) unary
?member: NAME -> name
    | member "." NAME -> field
    | member "[" value "]" -> index
    | member "." NAME arguments -> method
    | NAME arguments -> call
    | "(" value ")"
?literal: NUMBER -> number | STRING -> string
    | "new" NAME [arguments] -> call
    | "[" (value ("," value)* ","?)? "]" -> array
    | "{" (pair ("," pair)* ","?)? "}" -> object
arguments: "(" (value ("," value)*)? ")"
pair: (NAME | STRING) ":" value
ASSIGN: /[-+*]?=(?!=)/
COMPARE: /[=!]==?|[<>]=?/
SIGN: /[-+](?![=+-])/
TIMES: /[*%](?!=)|\/(?![=\/*])/
NOT: "!"
TYPEOF: "typeof"
NAME: /(?!\d)[\w$]+/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'/
"""
# Long lists have a tag like this on every entry, and need no parser for it.
_PLAIN = re.compile(r"""(?:out\s*=\s*)?(?:"([^"\\]*)"|'([^'\\]*)')\s*;?""")
_MOST_CHARACTERS = 10_000
_MOST_DEPTH = 50
_GIVEN = ("out", "rules", "meta", *CONSTANTS)


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX + COMMENTS, parser="lalr", start="block")


def read_tag(tag: Tag, tag_format: str) -> str | Script:
    """A literal, where the format says so or the text assigns nothing and calls nothing."""
    text = tag.text.strip()
    if len(text) > _MOST_CHARACTERS:
        raise bad(f"a tag is longer than {_MOST_CHARACTERS:,} characters", tag.line)
    if tag_format.endswith("-literals"):
        return text
    if plain := _PLAIN.fullmatch(text):
        return plain[1] or plain[2] or ""
    if text and not re.search(r"=|\w\(|\+\+|--|^var\s|^/[/*]", text):
        return text
    script: Script = parse(_parser(), tag.text, tag.line, "a tag is outside the supported script: ")
    return script


def declared_in(script: Script) -> set[str]:
    return {str(declaration.children[0]) for declaration in script.find_data("declare")}


def check(script: Script, variables: set[str], line: int, depth: int = 0) -> None:
    """Refuse names and calls that could only fail when a caller is waiting."""
    if depth > _MOST_DEPTH:
        raise bad(f"a tag nests more than {_MOST_DEPTH} deep", line)
    match script.data, script.children:
        case "name", [Token() as name] if name not in variables and name not in _GIVEN and name[0] != "$":
            raise bad(f"a tag uses {name[:40]!r}, which is not out, rules, meta or a var", line)
        case ("call", [Token() as name, _]) if name not in FUNCTIONS:
            raise bad(f"a tag cannot call {name[:40]!r}, only {', '.join(FUNCTIONS)}", line)
        case ("method", [_, Token() as name, _]) if name not in (*METHODS, "latest", "current"):
            raise bad(f"a tag cannot call .{name[:40]}(), only {', '.join(METHODS)}", line)
        case "assign", [Tree(data=kind), *_] if kind not in ("name", "field", "index"):
            raise bad("a tag assigns to something that is not a variable or a property", line)
    for child in script.children:
        if isinstance(child, Tree):
            check(child, variables, line, depth + 1)
