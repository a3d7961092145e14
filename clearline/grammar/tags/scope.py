"""The variables of one use of a rule, and the interpreter of its tags. A script has no loops, so it ends."""

from typing import Any

from clearline.grammar.limits import bad
from clearline.grammar.tags.syntax import Script
from clearline.grammar.tags.values import (
    CONSTANTS,
    FUNCTIONS,
    METHODS,
    OPERATORS,
    TagError,
    is_true,
    number_of,
    text_of,
    type_of,
    unquoted,
)


class Scope:
    def __init__(self, shared: dict[str, Any], text: str) -> None:
        self._rules: dict[str, Any] = {}
        self._meta: dict[str, Any] = {}
        self.variables: dict[str, Any] = {**shared, "out": {}, "rules": self._rules, "meta": self._meta}
        self._text = text
        self._latest = ""
        self._first_out = self.variables["out"]

    @property
    def value(self) -> Any:
        """`out`; or, as SISR says where no tag set it, the last rule's value, or else the text."""
        if (out := self.variables["out"]) is not self._first_out or out:
            return out
        return self._rules.get(self._latest, self._text)

    def matched(self, rule: str, value: Any, text: str) -> None:
        self._rules[rule], self._meta[rule], self._latest = value, {"text": text}, rule

    def run(self, tag: str | Script, line: int) -> None:
        if isinstance(tag, str):
            self.variables["out"] = tag
            return
        try:
            self._evaluate(tag)
        except TagError as error:
            raise bad(f"a tag fails: {error}", line) from None
        except TypeError, ValueError, ArithmeticError:
            raise bad("a tag fails: an operation does not suit its values", line) from None

    def _evaluate(self, node: Any) -> Any:
        if node is None:
            return None
        evaluate = self._evaluate
        match node.data, *node.children:
            case "name", name:
                return self._look_up(str(name))
            case "field", owner, name:
                return _property(evaluate(owner), str(name))
            case "index", owner, key:
                return _property(evaluate(owner), text_of(evaluate(key)))
            case "assign", target, sign, source:
                value = evaluate(source)
                self._assign(target, value if sign == "=" else OPERATORS[sign[0]](evaluate(target), value))
            case "declare", name, source if source is not None or name not in self.variables:
                self.variables[str(name)] = evaluate(source)
            case "string", text:
                return unquoted(text)
            case "number", text:
                return float(text)
            case "block" | "array" | "arguments", *parts:
                return [evaluate(part) for part in parts]
            case "object", *pairs:
                items = (pair.children for pair in pairs)
                return {unquoted(k) if k.type == "STRING" else str(k): evaluate(item) for k, item in items}
            case "binary", left, sign, right:
                return OPERATORS[sign](evaluate(left), evaluate(right))
            case "either" | "both", left, right:
                return (
                    value if is_true(value := evaluate(left)) == (node.data == "either") else evaluate(right)
                )
            case "unary", sign, operand:
                return _unary(sign, evaluate(operand))
            case "choose", condition, then, otherwise:
                return evaluate(then if is_true(evaluate(condition)) else otherwise)
            case "call", name, arguments:
                return FUNCTIONS[name](*(evaluate(arguments) or ()))
            case "method", owner, name, arguments:
                return self._call(evaluate(owner), name, evaluate(arguments))
        return None

    def _look_up(self, name: str) -> Any:
        if name in self.variables or not name.startswith("$"):
            return self.variables.get(name, CONSTANTS.get(name))
        # SISR's drafts wrote $ for out, $$ for the latest rule, and $name for rules.name.
        return (
            self.variables["out"]
            if name == "$"
            else self._rules.get(self._latest if name == "$$" else name[1:])
        )

    def _assign(self, target: Any, value: Any) -> None:
        if target.data == "name":
            name = str(target.children[0])
            self.variables["out" if name == "$" else name] = value
            return
        owner, key = self._evaluate(target.children[0]), target.children[1]
        key = str(key) if target.data == "field" else text_of(self._evaluate(key))
        if isinstance(owner, dict):
            owner[key] = value
        elif isinstance(owner, list) and key.isdecimal() and int(key) <= len(owner):
            owner[int(key) : int(key) + 1] = [value]
        else:
            raise TagError(f"it sets a property of {type_of(owner)}")

    def _call(self, owner: Any, name: str, arguments: list[Any]) -> Any:
        if name == "latest" and (owner is self._rules or owner is self._meta):
            return owner.get(self._latest)
        if name == "current" and owner is self._meta:
            return {"text": self._text}
        if name not in METHODS:
            raise TagError(f"only rules and meta have {name}()")
        return METHODS[name](owner, *arguments)


def _property(owner: Any, key: str) -> Any:
    if owner is None:
        raise TagError("it reads a property of undefined")
    if isinstance(owner, dict):
        return owner.get(key)
    if isinstance(owner, str | list) and key == "length":
        return float(len(owner))
    return (
        owner[int(key)]
        if isinstance(owner, str | list) and key.isdecimal() and int(key) < len(owner)
        else None
    )


def _unary(sign: str, value: Any) -> Any:
    if sign in ("+", "-"):
        return number_of(value) * (1 if sign == "+" else -1)
    return not is_true(value) if sign == "!" else type_of(value)
