"""ECMAScript's values and operators, as far as tags use them. Numbers are floats, and undefined is None."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from pydantic import JsonValue

MOST_SIZE = 10_000  # characters in a string, or parts in a value
_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class TagError(Exception):
    pass


def unquoted(literal: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[1])

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", unescape, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def text_of(value: Any) -> str:
    """An answer that reads "undefined" or "[object Object]" is a wrong one, so those are errors."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(_plain(value))
    if not isinstance(value, str):
        raise TagError(f"it uses {'undefined' if value is None else 'an object'} as text")
    return value


def number_of(value: Any) -> float:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value.rstrip()) else math.nan if value.strip() else 0.0
    return float(value) if isinstance(value, bool | float) else math.nan


def is_true(value: Any) -> bool:
    return isinstance(value, dict | list) or (bool(value) and value == value)


def type_of(value: Any) -> str:
    return {type(None): "undefined", bool: "boolean", float: "number", str: "string"}.get(
        type(value), "object"
    )


def _joined(parts: list[Any], between: Any = ",") -> str:
    texts = [text_of(part) for part in parts]
    if sum(map(len, texts)) + len(texts) * len(text_of(between)) > MOST_SIZE:
        raise TagError(f"it builds more than {MOST_SIZE:,} characters")
    return text_of(between).join(texts)


def _add(left: Any, right: Any) -> str | float:
    if isinstance(left, bool | float) and isinstance(right, bool | float):
        return float(left + right)
    # `out += x` often starts from the empty object that `out` is at first.
    return right if left == {} else _joined([left, right], "")


def _identical(left: Any, right: Any) -> bool:
    return left is right if isinstance(left, dict | list) else type(left) is type(right) and left == right


def _equal(left: Any, right: Any) -> bool:
    return _identical(left, right) if type(left) is type(right) else number_of(left) == number_of(right)


def _numeric(operation: Callable[[Any, Any], Any], texts_too: bool = False) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if texts_too and isinstance(left, str) and isinstance(right, str):
            return operation(left, right)
        return operation(number_of(left), number_of(right))

    return apply


def _parse_float(value: Any) -> float:
    return float(found[0]) if (found := _NUMBER.match(text_of(value))) else math.nan


def _parse_int(value: Any, base: Any = 10.0) -> float:
    if base != 10:
        raise TagError("parseInt reads only base 10")
    return float(found[0]) if (found := re.match(r"\s*[-+]?[0-9]+", text_of(value))) else math.nan


def _push(items: list[Any], *more: Any) -> float:
    list.extend(items, more)
    return float(len(items))


def _concat(first: Any, *more: Any) -> Any:
    if not isinstance(first, list):
        return _joined([first, *more], "")
    lists = [first, *(part if isinstance(part, list) else [part] for part in more)]
    if sum(map(len, lists)) > MOST_SIZE:
        raise TagError(f"it builds more than {MOST_SIZE:,} items")
    return [item for part in lists for item in part]


CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "%": _numeric(math.fmod),
    "==": _equal,
    "===": _identical,
    "!=": lambda left, right: not _equal(left, right),
    "!==": lambda left, right: not _identical(left, right),
    "<": _numeric(operator.lt, True),
    "<=": _numeric(operator.le, True),
    ">": _numeric(operator.gt, True),
    ">=": _numeric(operator.ge, True),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Number": number_of,
    "String": text_of,
    "parseInt": _parse_int,
    "parseFloat": _parse_float,
    "Object": lambda: {},
    "Array": lambda *items: list(items),
}
METHODS: dict[str, Callable[..., Any]] = {
    "push": _push,
    "concat": _concat,
    "join": _joined,
    "toString": text_of,
    "toUpperCase": str.upper,
    "toLowerCase": str.lower,
}


def as_json(value: Any) -> JsonValue:
    left = MOST_SIZE

    def convert(part: Any, depth: int) -> JsonValue:
        nonlocal left
        left -= 1 + (len(part) // 10 if isinstance(part, str) else 0)
        if left < 0 or depth > 50:
            raise TagError("its value is too large, or holds itself")
        if isinstance(part, dict):
            left -= sum(map(len, part)) // 10
            return {key: convert(item, depth + 1) for key, item in part.items() if item is not None}
        if isinstance(part, list):
            return [convert(item, depth + 1) for item in part]
        return _plain(part) if isinstance(part, float) else part

    return convert(value, 0)


def _plain(number: float) -> int | float:
    if not math.isfinite(number):
        raise TagError("its arithmetic does not give a number")
    return int(number) if number.is_integer() and abs(number) < 1e21 else number
