"""The ways that typed text is said. It needs no dictionary or model."""

import re
import unicodedata
from collections.abc import Iterator

from clearline.lexicon import numerals
from clearline.lexicon.numbers import Words, as_ordinal, digit_by_digit
from clearline.lexicon.spelling import ALSO, SHORT, letters, word_ways

MAX_READINGS = 16

_CAPITALS = r"(?=[A-Z]{0,4}[AEIOUY])[A-Z]{4,}"
_PLAIN = re.compile(rf"[A-Za-z][a-z]*(?: [A-Za-z][a-z]*)*|(?=.{{5}}){_CAPITALS}(?: {_CAPITALS})*")
_NOT_PLAIN = frozenset({"a", *SHORT, *ALSO})
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("’‘ʼ´`", "'")
    | dict.fromkeys("‐‑–−", "-")
    | dict.fromkeys("™℠\u00ad", "")
    | {"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "⅓": " 1/3", "⅔": " 2/3"}
)
_GROUPED = r"\d{1,3}(?:,\d{3})+(?!\d)"
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963])"
_WORD = rf"{_LETTER}+(?:'{_LETTER}+)*"
_TOKEN = re.compile(
    rf"""(?P<tag><\w+>)
    |(?P<money>(?P<sign>[$€£])\ ?(?P<sum>(?:{_GROUPED}|\d+)(?:\.\d+)?|\.\d+)
        (?:\ ?(?P<scale>thousand|[mb]illion|(?<=\d)(?:k|m|bn?))\b)?)
    |(?P<clock>(?P<hour>2[0-4]|[01]?\d)(?=:[0-5]\d(?!\d)|(?:\.[0-5]\d)?\ ?[ap]\.?m\b)
        (?:[:.](?P<minute>\d\d))?(?:\ ?(?P<half>[ap])\.?m\b)?)
    |(?P<ordinal>\d{{1,9}}(?:st|nd|rd|th)\b)
    |(?P<decade>(?:\d\d)?\d0'?s\b)
    |(?P<fraction>(?<!/)(?:1/2|[12]/3|[13]/4|[1357]/8)(?![\d/]))
    |(?P<amount>(?:{_GROUPED})(?:\.\d+)?|(?<![\d.])(?:\d+|(?<!\w))\.\d+(?!\.?\d)|\d+(?=\ ?[%°¢]))
    |(?P<numeral>\d+)
    |(?P<initials>[a-z](?:\.[a-z]\b)+|[a-z]{{1,2}}&[a-z]{{1,2}}\b(?!'))
    |(?P<number>no\.(?=\ ?\d))
    |(?P<hyphenated>(?<!-)[a-z]{{1,2}}-[a-z]{{2,}}\b(?![-'])|(?<!-)[a-z]{{3,}}-(?:up|in|out|off|line)\b(?![-']))
    |(?P<word>{_WORD})
    |(?P<symbol>[&+@%\#*=°¢$€£]|(?<!\S)-(?=[$€£]?\d)|(?<=\w)/(?=\w)
        |(?:(?<=\d)|(?<=[\d\ ][ap]m))-(?=\d)|\.(?=(?:com|org|net|gov|edu|io)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOLS = {
    "&": "and",
    "+": "plus",
    "@": "at",
    "%": "percent",
    "#": "pound,hash,number",
    "*": "star",
    "=": "equals",
    "°": "degrees",
    "¢": "cents",
    ".": "dot",
    "/": ",slash,or",
} | {sign: names[1] for sign, names in numerals.CURRENCIES.items()}


def readings(text: str) -> list[Words]:
    """The ways to say `text` as lower-case words, likeliest first. Empty if it holds no words."""
    if _PLAIN.fullmatch(text) and _NOT_PLAIN.isdisjoint(words := text.lower().split()):
        return [tuple(words)]
    text = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    tokens = list(_TOKEN.finditer(text))
    # Capitals say less about a word when the whole phrase is typed in them.
    longest_initials = 6 if not text.isupper() else 4 if len(tokens) == 1 else 3
    choices = [list(dict.fromkeys(_ways(token, longest_initials))) for token in tokens]
    found = list(_likeliest(choices))
    by_digit = tuple(
        word
        for token, ways in zip(tokens, choices, strict=True)
        for word in (digit_by_digit(token[0]) if token["numeral"] else ways[0])
    )
    if by_digit not in found:
        found[MAX_READINGS - 1 :] = [by_digit]
    return [reading for reading in dict.fromkeys(found) if reading]


def _likeliest(choices: list[list[Words]]) -> Iterator[Words]:
    """Take one way from each list, keeping the combinations whose ranks add up to least."""
    beam: list[tuple[int, dict[int, int]]] = [
        (0, {})
    ]  # cost, and the places where the first way is not taken
    for place, ways in enumerate(choices):
        if len(ways) > 1:
            beam += [
                (cost + rank, taken | {place: rank}) for cost, taken in beam for rank in range(1, len(ways))
            ]
            beam = sorted(beam, key=lambda entry: entry[0])[:MAX_READINGS]
    for _, taken in beam:
        yield tuple(word for place, ways in enumerate(choices) for word in ways[taken.get(place, 0)])


def _ways(token: re.Match[str], longest_initials: int) -> list[Words]:
    typed = token[0]
    before = token.string[max(0, token.start() - 4) : token.start()]
    after = token.string[token.end() : token.end() + 6]
    match token.lastgroup:
        case "word" if typed in ("a", "A"):
            return _letter_or_article(typed, before, after)
        case "word":
            ways = word_ways(typed, longest_initials, dotted=after[:1] == ".")
            # "Elm Dr" is a drive and "Dr Lee" a doctor.
            if typed.lower() in ("dr", "st") and before and not after.strip(". ")[:1].isalpha():
                ways[:2] = ways[1::-1]
            return ways + [("thousand",)] * (typed in ("k", "K") and before[-1:] in ("0", "5"))
        case "hyphenated":
            head, tail = (word_ways(part, longest_initials, dotted=False) for part in typed.split("-"))
            head = [("a.",)] if head == [("a",)] else head
            return [*_likeliest([head, tail]), (typed.lower().replace("-", ""),)]
        case "initials":
            head_letters, joint, tail_letters = typed.partition("&")
            if joint:
                return [(*letters(head_letters), "and", *letters(tail_letters))]
            return [letters(typed), *([(typed.lower().replace(".", ""),)] if len(typed) > 3 else [])]
        case "tag":
            return [(typed.lower(),)]
        case "number":
            return [("number",), ("no",)]
        case "symbol":
            return _symbol(typed, before, after)
    return _number(token)


def _number(token: re.Match[str]) -> list[Words]:
    typed = token[0]
    match token.lastgroup:
        case "money":
            return numerals.money(token["sign"], token["sum"], (token["scale"] or "").lower())
        case "clock":
            return numerals.clock(
                int(token["hour"]), int(token["minute"] or 0), (token["half"] or "").lower()
            )
        case "ordinal":
            return [as_ordinal(way) for way in numerals.amount(typed[:-2])]
        case "decade":
            return numerals.decade(int(typed[:-1].rstrip("'")))
        case "fraction":
            ways = numerals.fraction(int(typed[0]), int(typed[2]))
            mixed = token.string[max(0, token.start() - 2) : token.start()].strip().isdecimal()
            return [("and", *way) for way in ways[:-1] if mixed and len(way) > 1] + ways
        case "amount":
            return [*numerals.amount(typed), digit_by_digit(re.sub(r"\D", "", typed))]
    return numerals.numeral(typed)


def _letter_or_article(typed: str, before: str, after: str) -> list[Words]:
    if not re.match(r"\s+[\w$€£\"“']", after) or re.search(r"[\d&]$", before):
        return [("a.",)]
    beside_letter = re.match(r"\s+(\d|[A-Za-z]\b(?![-'])|(as|or|and|for)\b)", after) or re.search(
        r"(^|\s)\w\s$", before
    )
    if beside_letter or (typed == "A" and before and not before.isupper()):
        return [("a.",), ("a",)]
    return [("a",), ("a.",)] if typed == "A" else [("a",)]


def _symbol(typed: str, before: str, after: str) -> list[Words]:
    if typed == "-":
        if before[-1:].isalpha():
            return [("to",), ()]
        if not before[-1:].isdecimal():
            return [("minus",), ("negative",)]
        # Short numbers make a range; longer ones are the groups of a code.
        names = "" if re.search(r"\d{3}", before + " " + after[:3]) else ",to"
    elif typed == "#" and after.strip()[:1].isdecimal():
        names = "number,,pound"
    elif typed == "/" and before[-1:].isdecimal():
        names = ",slash"
    else:
        names = _SYMBOLS[typed]
    return [tuple(name.split()) for name in names.split(",")]
