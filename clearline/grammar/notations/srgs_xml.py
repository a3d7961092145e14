"""SRGS in XML. No entity is expanded and no DTD is read."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from clearline.grammar.limits import MOST_DEPTH, bad
from clearline.grammar.notations.document import (
    SPECIAL_RULES,
    Document,
    Rule,
    repeated,
    sequence,
    weight_of,
    weighted,
)
from clearline.grammar.rules import Expansion, Reference, Tag, Text

_NAMESPACES = ("", "http://www.w3.org/2001/06/grammar", "http://www.w3.org/2001/vxml")
_XML_BASE = "http://www.w3.org/XML/1998/namespace base"
_IGNORED = ("example", "lexicon", "metadata")


@dataclass(slots=True)
class _Element:
    name: str  # empty for another namespace's
    attributes: dict[str, str]
    line: int
    content: list[_Element | Text] = field(default_factory=list)

    @property
    def text(self) -> str:
        if not all(isinstance(part, Text) for part in self.content):
            raise bad(f"<{self.name}> may hold only text", self.line)
        return "".join(part.text for part in self.content if isinstance(part, Text))

    def children(self) -> list[_Element]:
        """The elements inside one that may hold no words."""
        for part in self.content:
            if isinstance(part, Text) and part.text.strip():
                raise bad(f"{part.text.strip()[:40]!r} cannot stand directly in <{self.name}>", part.line)
        return [part for part in self.content if isinstance(part, _Element) and part.name]


def parse_xml(text: str) -> Document:
    top = _read(text)
    if top.name != "grammar":
        raise bad("the outermost element must be SRGS's <grammar>", top.line)
    get = top.attributes.get
    if get("version", "1.0") != "1.0":
        raise bad("the version must be 1.0", top.line)
    document = Document("xml", root=get("root", ""), root_line=top.line, tag_format=get("tag-format", ""))
    document.set_mode(get("mode", "voice"), top.line)
    document.base = get(_XML_BASE, "")
    for child in top.children():
        get = child.attributes.get
        if child.name == "rule":
            if not get("id") or not any(map(_is_content, child.content)):
                raise bad("a <rule> needs an id and something to match", child.line)
            document.define(get("id", ""), Rule(_content(child), get("scope") == "public"), child.line)
        elif child.name == "tag":
            document.header_tags.append(Tag(child.text, child.line))
        elif child.name == "meta":
            document.base = document.base or (get("content", "") if get("name") == "base" else "")
        elif child.name not in _IGNORED:
            raise bad(f"<{child.name[:40]}> cannot stand outside a <rule>", child.line)
    return document


def _is_content(part: _Element | Text) -> bool:
    return bool(part.text.strip()) if isinstance(part, Text) else part.name not in ("", *_IGNORED)


def _content(element: _Element) -> Expansion:
    parts: list[Expansion] = []
    for part in filter(_is_content, element.content):
        if isinstance(part, _Element):
            parts.append(_expansion(part))
        else:
            parts += [Text(word, part.line) for word in part.text.replace('"', " ").split()]
    return sequence(parts)


def _expansion(element: _Element) -> Expansion:
    get, line = element.attributes.get, element.line
    match element.name:
        case "item" if "repeat" in element.attributes:
            return repeated(_content(element), get("repeat", ""), get("repeat-prob"), line)
        case "item":
            return _content(element)
        case "one-of":
            items = element.children()
            if not items or any(item.name != "item" for item in items):
                raise bad("<one-of> must hold one or more <item>, and nothing else", line)
            return weighted([(_expansion(i), weight_of(i.attributes.get("weight"), i.line)) for i in items])
        case "token":
            return Text(" ".join(element.text.split()), line)
        case "tag":
            return Tag(element.text, line)
        case "ruleref" if get("uri") and not get("special"):
            return Reference(get("uri", "").strip(), line, get("type", ""))
        case "ruleref" if get("special") in SPECIAL_RULES and not get("uri"):
            return SPECIAL_RULES[get("special", "")]
        case "ruleref":
            raise bad("<ruleref> needs either a uri, or a special of NULL, VOID or GARBAGE", line)
    raise bad(f"<{element.name[:40]}> cannot stand inside a <rule>", line)


def _read(text: str) -> _Element:
    parser = expat.ParserCreate("utf-8", namespace_separator=" ")
    stack = [_Element("", {}, 0)]
    pieces: list[str] = []
    body = text.lstrip()  # a pasted grammar often has a blank line before its declaration
    skipped = text.count("\n", 0, len(text) - len(body))

    def line() -> int:
        return parser.CurrentLineNumber + skipped

    def flush() -> None:
        if words := "".join(pieces):
            stack[-1].content.append(Text(words, line() - words.lstrip().count("\n")))
            pieces.clear()

    def start(name: str, attributes: dict[str, str]) -> None:
        flush()
        if len(stack) > MOST_DEPTH:
            raise bad(f"it nests more than {MOST_DEPTH} deep", line())
        namespace, _, name = name.rpartition(" ")
        stack.append(_Element(name if namespace in _NAMESPACES else "", attributes, line()))
        stack[-2].content.append(stack[-1])

    def end(_: str) -> None:
        flush()
        stack.pop()

    def refuse(name: str, *_: object) -> None:
        raise bad(f"XML entities and attribute defaults are not supported: {name[:40]!r}", line())

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = pieces.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = parser.AttlistDeclHandler = refuse
    try:
        parser.Parse(body.encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise bad(f"bad XML: {re.sub(': line.*', '', str(error))}", error.lineno + skipped) from None
    return stack[0].children()[0] if stack[0].children() else stack[0]
