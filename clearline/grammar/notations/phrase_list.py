"""Phrase lists: `/3/ billing | (agent|operator) [please] => agent`, with | or new lines between entries."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from clearline.grammar.limits import MOST_CHARACTERS, MOST_PHRASE_CHARACTERS, MOST_PHRASES, bad

_SYNTAX = re.compile(r"[\\()\[\]]|=>")
_TOKEN = re.compile(r"\\.?|=>|[|()\[\]]|[^\\|()\[\]=]+|=")
_WEIGHT = re.compile(r"\s*/\s*([-+]?[0-9.]+(?:e[-+]?[0-9]+)?)\s*/", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?!\s*\d)")  # but "#1" is a phrase
_CLOSES = {"(": ")", "[": "]"}
_MOST_NESTING = 10


class Entry(NamedTuple):
    text: str
    value: str  # empty where the phrase is its own value
    weight: float
    line: int


def parse_phrases(text: str) -> list[Entry]:
    # Guessing whether "one, two" is one phrase or two could accept a wrong answer.
    if not re.search(r"[|\n\r]|=>", text.strip()) and re.search(
        r"\w *[,;\t]\s*\w", re.sub(r"\d,\d{3}\b", "0", text)
    ):
        raise bad("separate phrases with | or new lines, and the words of a phrase with spaces")
    entries: list[Entry] = []
    lines, size = text.splitlines(), 0
    for number, line in enumerate(lines, 1):
        if not line.strip("| ") or (len(lines) > 1 and _COMMENT.match(line)):
            continue
        for entry in _entries(line, number if len(lines) > 1 else 0):
            entries.append(entry)
            size += len(entry.text)
            if len(entries) > MOST_PHRASES or size > MOST_CHARACTERS:
                raise bad(f"it has more than {MOST_PHRASES:,} phrases or {MOST_CHARACTERS:,} characters")
    if not entries:
        raise bad("it holds no words")
    return entries


def write_entry(text: str, value: str = "", weight: float = 1.0) -> str:
    """The line that `parse_phrases` reads back as this entry."""
    text, value = (re.sub(r"[\\|()\[\]=/#]", r"\\\g<0>", " ".join(part.split())) for part in (text, value))
    return f"{'' if weight == 1 else f'/{weight}/ '}{text}{f' => {value}' if value else ''}"


def parse_weight(text: str, line: int) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise bad(f"a weight must be a number above 0, not {text[:40]!r}", line)
    return weight


def _entries(text: str, line: int) -> Iterator[Entry]:
    plain = not _SYNTAX.search(text)
    for tokens in ([part] for part in text.split("|") if part) if plain else _split(_TOKEN.findall(text)):
        weight, value = 1.0, ""
        if tokens and (given := _WEIGHT.match(tokens[0])):
            weight, tokens[0] = parse_weight(given[1], line), tokens[0][given.end() :]
        if "=>" in tokens:
            arrow = tokens.index("=>")
            tokens, value = tokens[:arrow], _tidy("".join(map(_literal, tokens[arrow + 1 :])))
            if not value or not "".join(tokens).strip():
                raise bad("=> needs a phrase before it and a value after it", line)
        if sum(map(len, tokens)) > MOST_PHRASE_CHARACTERS * (1 if plain else 100):
            raise bad(f"a phrase is longer than {MOST_PHRASE_CHARACTERS:,} characters", line)
        for phrase in tokens if plain else _expand(iter(tokens), "", line, 0):
            if phrase := _tidy(phrase):
                yield Entry(phrase, value, weight, line)


def _split(tokens: list[str]) -> Iterator[list[str]]:
    """At each | outside brackets."""
    depth, first = 0, 0
    for place, token in enumerate(tokens):
        depth += (token in _CLOSES) - (token in _CLOSES.values())
        if token == "|" and depth <= 0:
            yield tokens[first:place]
            first = place + 1
    yield tokens[first:]


def _expand(tokens: Iterator[str], close: str, line: int, depth: int) -> list[str]:
    """Every phrase up to the closing bracket. Round brackets with no | inside are text: "401(k)"."""
    if depth > _MOST_NESTING:
        raise bad(f"brackets nest more than {_MOST_NESTING} deep", line)
    done: list[str] = []
    phrases, size = [""], 0
    for token in tokens:
        if token == close:
            if close == ")" and not done:
                return [f"({phrase})" for phrase in phrases]
            return done + phrases + [""] * (close == "]")
        if token in _CLOSES.values():
            raise bad(f"{token!r} closes nothing", line)
        if token == "|":
            done += phrases
            phrases = [""]
            continue
        tails = _expand(tokens, _CLOSES[token], line, depth + 1) if token in _CLOSES else [_literal(token)]
        size += len(tails) * sum(map(len, phrases)) + len(phrases) * (sum(map(len, tails)) + len(tails))
        if len(done) + len(phrases) * len(tails) > MOST_PHRASES or size > 2 * MOST_CHARACTERS:
            raise bad(f"its brackets give more than {MOST_PHRASES:,} phrases, or phrases too long", line)
        phrases = [phrase + tail for phrase in phrases for tail in tails]
    if close:
        raise bad(f"{close!r} is missing", line)
    return phrases


def _literal(token: str) -> str:
    return token.removeprefix("\\")


def _tidy(text: str) -> str:
    """Without the quotes and commas of a list that was pasted from a program or a spreadsheet."""
    text = " ".join(text.split()).strip(",; ")
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”") else text
