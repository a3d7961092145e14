"""Command flags from pydantic models, so that each option is declared and checked in one place.

    def command(files: list[Path], options: Options, link: Annotated[LinkSettings, Without("seed")]) -> None:

gets a flag for each field of both models, and is called with the validated models. Only the flags that the
user gave are passed to a model, so its own defaults and environment variables apply.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from clearline.errors import ClearlineError
from clearline.options import validated
from clearline.outputs import noting_inputs

_METAVARS: dict[object, str] = {int: "INTEGER", float: "NUMBER", Path: "PATH"}
_GRAMMAR_FILE = inspect.Parameter(
    "grammar_file",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        list[Path] | None,
        typer.Option(help="A file of phrases, CSV, SRGS or JSGF; repeatable, and counted after --grammar"),
    ],
)


class Without:
    """Marks fields of a model that get no flag."""

    def __init__(self, *names: str) -> None:
        self.names = names


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The same command, with each pydantic parameter replaced by one typer option per field."""
    parameters: list[inspect.Parameter] = []
    models: dict[str, tuple[type[BaseModel], list[str]]] = {}
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        annotation = parameter.annotation
        kind, *marks = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
        if inspect.isclass(kind) and get_origin(kind) is None and issubclass(kind, BaseModel):
            hidden = {name for mark in marks if isinstance(mark, Without) for name in mark.names}
            names = [name for name in kind.model_fields if name not in hidden]
            models[parameter.name] = kind, names
            parameters += [_flag(parameter.name, name, kind.model_fields[name]) for name in names]
            if "grammar" in names:
                parameters.append(_GRAMMAR_FILE)
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @noting_inputs()
    def run(**values: Any) -> None:
        for owner, (kind, names) in models.items():
            given = {name: values.pop(f"{owner}__{name}") for name in names}
            if "grammar" in names:
                given["grammar"] = _grammars(given["grammar"] or [], values.pop(_GRAMMAR_FILE.name))
            values[owner] = validated(kind, {k: v for k, v in given.items() if v not in (None, [])})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _grammars(texts: list[str], files: list[Path] | None) -> list[str]:
    for text in texts:
        if "." in text and Path(text).is_file():
            raise ClearlineError("bad-option", f"{text} is a file: give it with --grammar-file")
    if not files:
        return texts
    from clearline.grammar import read_grammar

    return [*texts, *map(read_grammar, files)]


def _flag(owner: str, name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text, so that a flag and a query parameter are parsed and refused in the same words."""
    kind = _without_none(field.annotation)
    spelling = f"--{name.replace('_', '-')}"
    carrier: Any = str
    if kind is bool:
        carrier = bool
        spelling += f"/--no-{spelling[2:]}" if field.default else ""
    elif get_origin(kind) in (list, set, frozenset) or get_args(kind)[-1:] == (...,):
        carrier, kind = list[str], get_args(kind)[0]
    option = typer.Option(spelling, help=_help(field, kind), metavar=_metavar(kind), show_default=False)
    return inspect.Parameter(
        f"{owner}__{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[carrier | None, option],
    )


def _without_none(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        members = [member for member in get_args(kind) if member is not type(None)]
        # What may be one value or several gets a flag that repeats.
        return next((member for member in members if get_origin(member) is tuple), members[0])
    return kind


def _metavar(kind: Any) -> str | None:
    if kind is bool:
        return None
    return "NAME" if get_origin(kind) is Literal else _METAVARS.get(kind, "TEXT")


def _help(field: FieldInfo, kind: Any) -> str:
    text = field.description or ""
    if get_origin(kind) is Literal:
        text += f": {', '.join(map(str, get_args(kind)))}"
    if isinstance(field.default, str | int | float | Path) and field.default is not False:
        text += f"  [default: {field.default}]"
    return text
