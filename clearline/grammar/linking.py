"""From documents to one set of rules: references are resolved, and typed text becomes spoken words."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote

from clearline.errors import ClearlineError
from clearline.grammar.builtins import find_builtin
from clearline.grammar.builtins.builtin import Builtin
from clearline.grammar.limits import MOST_FILES, bad
from clearline.grammar.notations import notation_of
from clearline.grammar.notations.document import Document
from clearline.grammar.rules import VOID, Choice, Expansion, Reference, Repeat, Series, Tag, Text
from clearline.grammar.spoken import Ways
from clearline.grammar.tokens import is_letter, spoken_tree

START_RULE = ""
_MEDIA_TYPES = {"application/srgs": "abnf", "application/srgs+xml": "xml"}


@dataclass
class Linked:
    name: str  # as in `rules.name`
    file: str
    tree: Expansion = VOID  # its references are keys of `Linker.rules` or `Linker.builtins`
    tags: list[Tag] = field(default_factory=list)


class Linker:
    """`load` gives a file's text by its path from the first file's folder."""

    def __init__(self, first: str, load: Callable[[str], str]) -> None:
        self.documents: dict[str, Document] = {}
        self.rules: dict[str, Linked] = {}
        self.builtins: dict[str, Builtin] = {}
        self.texts: dict[str, Ways] = {}  # each typed text, with the ways to say it
        self._first, self._load = first, load
        self.main = main = self._open(first)
        self.rules[START_RULE] = start = Linked("", first)
        self._waiting: list[tuple[Linked, Expansion]] = []
        for name in main.rules:  # so that a fault in a rule that is not used yet is reported too
            self._need(first, name)
        names = [main.root] if main.root else [name for name, rule in main.rules.items() if rule.public]
        if not names:
            raise bad("it has no root rule and no public rule", main.root_line or 1)
        start.tree = Choice(tuple((Reference(self._need(first, name)), 0.0) for name in names))
        for rule, tree in self._waiting:
            with self.inside(rule.file):
                rule.tree = self._resolve(tree, rule)

    @contextmanager
    def inside(self, file: str) -> Iterator[None]:
        """Errors name the file that they are in, unless it is the first."""
        try:
            yield
        except ClearlineError as error:
            if file == self._first:
                raise
            raise bad(f"{file[:80]!r}: {error.message.removeprefix('grammar: ')}") from None

    def _open(self, file: str) -> Document:
        if file not in self.documents:
            if len(self.documents) == MOST_FILES:
                raise bad(f"it uses more than {MOST_FILES} files")
            text = self._load(file)
            with self.inside(file):
                self.documents[file] = document = _parse(text)
                if document.root and document.root not in document.rules:
                    raise bad(f"the root rule {document.root[:40]!r} is not defined", document.root_line)
        return self.documents[file]

    def _need(self, file: str, name: str) -> str:
        if (key := f"{file}#{name}") not in self.rules:
            self.rules[key] = Linked(name, file)
            self._waiting.append((self.rules[key], self.documents[file].rules[name].tree))
        return key

    def _resolve(self, tree: Expansion, rule: Linked, among_letters: bool = False) -> Expansion:
        match tree:
            case Text():
                return spoken_tree(tree, self.main.mode == "dtmf", among_letters, self.texts)
            case Series(parts):
                return Series(tuple(self._resolve(part, rule, among_letters) for part in parts))
            case Choice(options):
                letters = sum(is_letter(option) for option, _ in options) > 1
                return Choice(tuple((self._resolve(option, rule, letters), cost) for option, cost in options))
            case Repeat():
                return tree._replace(body=self._resolve(tree.body, rule))
            case Tag():
                rule.tags.append(tree)
            case Reference():
                try:
                    return Reference(self._find(tree, rule.file), tree.line)
                except ClearlineError as error:
                    raise bad(error.message.removeprefix("grammar: "), tree.line) from None
        return tree

    def _find(self, reference: Reference, file: str) -> str:
        uri, document = reference.uri, self.documents[file]
        if uri.lower().startswith("builtin:"):
            builtin = self.builtins.get(uri) or find_builtin(uri)
            assert builtin
            if builtin.dictation:
                raise bad("dictation cannot be part of a rule; give it as a grammar of its own")
            if not (builtin.keys if self.main.mode == "dtmf" else builtin.speech):
                raise bad(f"{uri[:40]!r} does not suit a grammar whose mode is {self.main.mode}")
            self.builtins[uri] = builtin
            return uri
        path, _, name = uri.partition("#")
        if not path and document.notation == "jsgf":
            path, name = self._imported(name, file)
        if not path:
            if name not in document.rules:
                raise bad(f"the rule {name[:40]!r} is not defined")
            return self._need(file, name)
        other = self._open(file := _beside(file, document.base, path))
        if _MEDIA_TYPES.get(reference.media_type, other.notation) != other.notation:
            raise bad(f"{path[:80]!r} is not of the type {reference.media_type}")
        if other.mode != self.main.mode:
            raise bad(f"{path[:80]!r} has the mode {other.mode}, not {self.main.mode}")
        if not (_is_public(other, name) if name else other.root):
            raise bad(f"{path[:80]!r} has no {f'public rule {name[:40]!r}' if name else 'root rule'}")
        return self._need(file, name or other.root)

    def _imported(self, name: str, file: str) -> tuple[str, str]:
        """JSGF names grammars, not files: `a.menu` is the file `menu` beside this one, with its suffix."""
        document = self.documents[file]
        grammar, _, rule = name.rpartition(".")
        suffix = posixpath.splitext(file)[1]
        if grammar:
            last = grammar.rpartition(".")[2]
            return ("" if last == document.name.rpartition(".")[2] else last + suffix), rule
        for grammar, wanted in () if rule in document.rules else document.imports:
            path = grammar.rpartition(".")[2] + suffix
            if wanted in (rule, "*") and _is_public(self._open(_beside(file, "", path)), rule):
                return path, rule
        return "", rule


def _is_public(document: Document, name: str) -> bool:
    return name in document.rules and document.rules[name].public


def _beside(file: str, base: str, path: str) -> str:
    path = unquote(posixpath.join(posixpath.dirname(base), path))
    if ":" in path or path.startswith(("/", "\\")) or "\0" in path:
        raise bad(f"{path[:80]!r} is not fetched; refer to a neighbouring file by its relative path")
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), path))


def _parse(text: str) -> Document:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    match notation_of(text):
        case "xml":
            from clearline.grammar.notations.srgs_xml import parse_xml as parse
        case "abnf":
            from clearline.grammar.notations.abnf import parse_abnf as parse
        case "jsgf":
            from clearline.grammar.notations.jsgf import parse_jsgf as parse
        case _:
            raise bad("it is not SRGS or JSGF")
    return parse(text)
