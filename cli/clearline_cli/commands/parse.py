"""`clearline parse`: what a grammar makes of typed answers."""

import json
from pathlib import Path
from typing import Annotated

import typer

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar, read_grammar
from clearline.grammar.builtins import find_builtin
from clearline.grammar.typed import meaning_of_text


def command(
    grammar: Annotated[
        str, typer.Argument(metavar="GRAMMAR", help="A grammar file, a builtin, or phrases: a|b c")
    ],
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT...", help="Answers, in words or keys")
    ] = None,
) -> None:
    """Show what a grammar makes of typed answers, as a line of JSON each. With none, only check it."""
    # A mistyped file name must not be taken for a phrase.
    inline = "|" in grammar or "\n" in grammar or (not _is_file(grammar) and find_builtin(grammar))
    compiled = compile_grammar(grammar if inline else read_grammar(grammar))
    for text in texts or ():
        try:
            meaning = meaning_of_text(compiled, text)
            line = {"match": meaning is not None, "value": meaning and meaning.value}
        except ClearlineError as error:
            line = {"match": False, "value": None, "error": error.message}
        print(json.dumps(line))


def _is_file(name: str) -> bool:
    return len(name) < 256 and Path(name).is_file()
