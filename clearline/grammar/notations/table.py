"""Phrase lists in CSV: a phrase, its value and its weight to a row."""

import csv
import io
import re

from clearline.grammar.limits import bad
from clearline.grammar.notations.phrase_list import parse_weight, write_entry

_HEADINGS = {
    "phrase": ("phrase", "phrases", "text", "utterance", "name", "say"),
    "value": ("value", "meaning", "id", "code", "intent"),
    "weight": ("weight",),
    "synonyms": ("synonym", "synonyms", "alias", "aliases"),
}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings}
_TITLE_ROWS = 10  # the most that may stand above the header
_NEEDS_HEADER = "name the columns phrase, value, weight and synonyms in a header row"


def phrases_of_table(text: str) -> str:
    """The phrase list that says the same. Each row keeps its line, for error messages."""
    rows = _rows(text)
    headers = (place for place, (_, cells) in enumerate(rows[:_TITLE_ROWS]) if _is_header(cells, place))
    header = next(headers, None)
    roles = ["phrase", "value", "weight"]
    if header is not None:
        roles, rows = _roles(rows[header][1]), rows[header + 1 :]
    elif rows and sum(map(bool, _roles(rows[0][1]))) > 1:
        raise bad("the header has no column named phrase", rows[0][0])
    lines: list[str] = []
    for line, cells in rows:
        if any(cells[len(roles) :]):
            raise bad(
                f"it has more than {len(roles)} columns; quote a phrase with a comma, or {_NEEDS_HEADER}",
                line,
            )
        if header is None or _roles(cells) != roles:
            lines += [""] * (line - 1 - len(lines)) + [_entries(list(zip(roles, cells, strict=False)), line)]
    return "\n".join(lines) + "|"  # so that a lone phrase is never taken for a builtin


def _rows(text: str) -> list[tuple[int, list[str]]]:
    told = re.match(r'"?sep=(.)"?\r?\n', text)
    sample = re.sub(r'"[^"]*"', "", text[:20_000]).splitlines()
    delimiter = told[1] if told else max(",\t;", key=lambda mark: _share(mark, sample))
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        rows = [(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise bad(f"bad CSV: {error}", reader.line_num) from None
    return [(line, cells) for line, cells in rows[bool(told) :] if any(cells)]


def _share(mark: str, lines: list[str]) -> tuple[int, bool]:
    """How many lines hold this separator. Of equals a comma loses, since it may be a decimal one."""
    return sum(mark in line for line in lines), mark != "," and any(mark in line for line in lines)


def _roles(cells: list[str]) -> list[str]:
    names = [cell.lower().strip("#*: ") for cell in cells]
    roles = [_ROLES.get(name, "") for name in names]
    # Beside "phrase" or "value" themselves, a "name" or an "id" is some other column.
    return [
        ""
        if role != "synonyms" and place != (names.index(role) if role in names else roles.index(role))
        else role
        for place, role in enumerate(roles)
    ]


def _is_header(cells: list[str], place: int) -> bool:
    """Below the first row it takes two headings, since a menu may well offer "name" or "text"."""
    roles = set(_roles(cells)) - {""}
    return "phrase" in roles and (place == 0 or len(roles) > 1)


def _entries(cells: list[tuple[str, str]], line: int) -> str:
    row = dict(cells)
    if not (phrase := row.get("phrase")):
        raise bad("the row has no phrase", line)
    weight = row.get("weight") or "1"
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", weight):
        raise bad(f"the weight {weight!r} could be read two ways; write it without a comma", line)
    synonyms = [one for role, cell in cells if role == "synonyms" for one in re.split("[|;,]", cell)]
    texts = [text for text in (*phrase.split("|"), *synonyms) if text.strip()]
    value = row.get("value") or (texts[0] if len(texts) > 1 else "")
    return "|".join(write_entry(text, value, parse_weight(weight.replace(",", "."), line)) for text in texts)
