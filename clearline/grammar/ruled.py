"""A grammar of rules: SRGS or JSGF."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from pydantic import TypeAdapter, ValidationError

from clearline.grammar.automaton import union
from clearline.grammar.flattening import check_size, flatten
from clearline.grammar.language import MISFIT, NO_ROOM, Language, Meaning, require_any
from clearline.grammar.limits import bad
from clearline.grammar.linking import Linker
from clearline.grammar.matching import BuiltinUse, Matcher
from clearline.grammar.notations import BUNDLE, notation_of
from clearline.grammar.semantics import Semantics, leaves


class Ruled(Language):
    def __init__(self, linker: Linker) -> None:
        check_size(linker)
        self.keys = linker.main.mode == "dtmf"
        self.speech = not self.keys
        self._semantics = Semantics(linker)
        self._matcher = Matcher(linker)
        self._texts = linker.texts
        self.automaton = flatten(linker) if self.speech else union([])
        self.misfit = max((builtin.misfit for builtin in linker.builtins.values()), default=MISFIT)
        self._has_length = cache(self.automaton.has_length)

    @property
    def size(self) -> int:
        return super().size // 10 + 2 * self._matcher.network.size + self._semantics.size

    def read(self, words: Sequence[str]) -> Meaning | None:
        use, cost, continues = self._matcher.parse(words)
        if not use:
            return None
        with shallow():
            value = self._semantics.value(use, words)
            builtins = [part for part in leaves(use) if isinstance(part, BuiltinUse)]
        meaning = Meaning(value, more=1.0 if continues or self._has_length(len(words) + 1) else NO_ROOM)
        if len(builtins) == 1 and builtins[0].meaning.value == value:
            meaning = builtins[0].meaning  # its length or checksum vouches for the whole answer
        unfinished = any(part.meaning.unfinished and part.end == len(words) for part in builtins)
        return meaning._replace(cost=cost, complete=not continues, unfinished=unfinished)

    def keyed(self, keys: str) -> Meaning | None:
        return self.read(keys)

    def continues_keys(self, keys: str) -> bool:
        return self._matcher.parse(keys).continues

    def require(self, vocabulary: Collection[str]) -> None:
        for ways in self._texts.values():
            require_any([words for words, _ in ways], vocabulary)
        for builtin in self._matcher.builtins.values():
            builtin.require(vocabulary)


@contextmanager
def shallow() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise bad("its brackets or rules nest too deeply") from None


def link(first: str, load: Callable[[str], str]) -> Linker:
    with shallow():
        return Linker(first, load)


def compile_rules(text: str) -> Ruled:
    """No file is read: a grammar's neighbours come in a bundle with it, or not at all."""
    files = _unbundle(text) if notation_of(text) == "bundle" else {"": text}

    def load(file: str) -> str:
        if file not in files:
            raise bad(
                f"{file[:80]!r} was not sent with it; --grammar-file and read_grammar() send its neighbours"
            )
        return files[file]

    with shallow():
        return Ruled(link(next(iter(files), ""), load))


def _unbundle(text: str) -> dict[str, str]:
    try:
        return TypeAdapter(dict[str, str]).validate_json(text.lstrip()[len(BUNDLE) :])
    except ValidationError:
        raise bad("a bundle must be a JSON object of file names and their texts") from None
