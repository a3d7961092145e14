"""The rule tree, which every notation is parsed into and every builtin is written in."""

from collections.abc import Mapping
from typing import NamedTuple


class Series(NamedTuple):
    parts: tuple[Expansion, ...]


class Choice(NamedTuple):
    options: tuple[tuple[Expansion, float], ...]  # each with its cost


class Repeat(NamedTuple):
    body: Expansion
    least: int
    most: int | None
    again: float = 0.0  # the cost of each turn past the least
    stop: float = 0.0  # the cost of stopping short of the most


class Tag(NamedTuple):
    """Matches nothing, and leaves its text in the parse."""

    text: str
    line: int = 0
    written: bool = False  # not the author's tag, but the text of the words before it


class Text(NamedTuple):
    """Words as the author typed them. Linking turns them into the ways that they are said."""

    text: str
    line: int


class Reference(NamedTuple):
    uri: str  # "#rule", "file", "file#rule" or "builtin:name"
    line: int = 0
    media_type: str = ""


# A string is one spoken word.
type Expansion = str | Series | Choice | Repeat | Tag | Text | Reference
NULL = Series(())
VOID = Choice(())


def series(*parts: Expansion) -> Expansion:
    """One after another. A string here is words with spaces between them, and | between alternatives."""
    return Series(tuple(map(_spelt, parts)))


def either(*options: Expansion) -> Expansion:
    return Choice(tuple((_spelt(option), 0.0) for option in options))


def maybe(*parts: Expansion) -> Expansion:
    return Repeat(series(*parts), 0, 1)


def rare(cost: float, *parts: Expansion) -> Expansion:
    return Choice(((series(*parts), cost),))


def table(tags: Mapping[str, object]) -> Expansion:
    """Any of these phrases, each leaving its tag."""
    return either(*(series(phrase, Tag(str(tag))) for phrase, tag in tags.items()))


def _spelt(part: Expansion) -> Expansion:
    if not isinstance(part, str):
        return part
    return Choice(tuple((Series(tuple(phrase.split())), 0.0) for phrase in part.split("|")))
