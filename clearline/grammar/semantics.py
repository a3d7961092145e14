"""The value of a parse: what its tags build, or else its text."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue

from clearline.grammar.limits import bad
from clearline.grammar.linking import Linker
from clearline.grammar.matching import BuiltinUse, Use, events
from clearline.grammar.rules import Tag
from clearline.grammar.spoken import written_value
from clearline.grammar.tags.scope import Scope
from clearline.grammar.tags.syntax import Script, check, declared_in, read_tag
from clearline.grammar.tags.values import TagError, as_json


class Semantics:
    def __init__(self, linker: Linker) -> None:
        self._rules = {key: (rule.name, rule.file) for key, rule in linker.rules.items()}
        self._builtins = {uri: builtin.name for uri, builtin in linker.builtins.items()}
        self._tags: dict[tuple[str, str], str | Script] = {}
        self._shared: dict[str, dict[str, Any]] = {}  # what each file's header tags declare
        for file, document in linker.documents.items():
            with linker.inside(file):
                self._shared[file] = {}
                names = self._read(document.header_tags, file, document.tag_format)
                scope = Scope({}, "")
                for tag in document.header_tags:
                    scope.run(self._tags[file, tag.text], tag.line)
                self._shared[file] = {name: scope.variables.get(name) for name in names}
        for rule in linker.rules.values():
            with linker.inside(rule.file):
                self._read(rule.tags, rule.file, linker.documents[rule.file].tag_format)
        self._listed = linker.main.notation == "jsgf" and all(isinstance(t, str) for t in self._tags.values())
        self._plain = not self._tags and not linker.main.tag_format
        self.size = sum(len(text) // 2 for (_, text), tag in self._tags.items() if not isinstance(tag, str))

    def _read(self, tags: list[Tag], file: str, tag_format: str) -> set[str]:
        """Parse and check the tags of one rule or header. Gives the variables that they may use."""
        names = set(self._shared[file])
        scripts = []
        for tag in tags:
            if (file, tag.text) not in self._tags:
                self._tags[file, tag.text] = read_tag(tag, tag_format)
            if not isinstance(script := self._tags[file, tag.text], str):
                scripts.append((script, tag.line))
                names |= declared_in(script)
        for script, line in scripts:
            check(script, names, line)
        return names

    def value(self, use: Use, words: Sequence[str]) -> JsonValue:
        if self._listed or self._plain:
            parts = list(leaves(use))
            tags = [part.text.strip() for part in parts if isinstance(part, Tag) and not part.written]
            texts = [part.text if isinstance(part, Tag) else str(part.meaning.value) for part in parts]
            text = " ".join(tags or texts)
            # VoiceXML applications expect "one" of an SRGS token that is spelled so.
            is_as_written = tags or (not self._listed and any(map(str.isalpha, text)))
            return text if is_as_written else written_value(text)
        try:
            return as_json(self._run(use, words, copy.deepcopy(self._shared)))
        except TagError as error:
            raise bad(f"a tag fails: {error}") from None

    def _run(self, use: Use, words: Sequence[str], shared: dict[str, dict[str, Any]]) -> Any:
        file = self._rules[use.rule][1]
        scope = Scope(shared[file], _text(use, words))
        for event in events(use.trail):
            if isinstance(event, Use):
                scope.matched(
                    self._rules[event.rule][0], self._run(event, words, shared), _text(event, words)
                )
            elif isinstance(event, BuiltinUse):
                scope.matched(self._builtins[event.uri], event.meaning.value, _said(event, words))
            elif not event.written:
                scope.run(self._tags[file, event.text], event.line)
        return scope.value


def leaves(use: Use) -> Iterator[Tag | BuiltinUse]:
    for event in events(use.trail):
        if isinstance(event, Use):
            yield from leaves(event)
        else:
            yield event


def _text(use: Use, words: Sequence[str]) -> str:
    """The grammar's own spelling, so that every way to say a token gives one value."""
    parts = [part for part in leaves(use) if isinstance(part, BuiltinUse) or part.written]
    return " ".join(part.text if isinstance(part, Tag) else _said(part, words) for part in parts)


def _said(use: BuiltinUse, words: Sequence[str]) -> str:
    return " ".join(word.removesuffix(".") for word in words[use.start : use.end])
