"""`clearline parse`: what a grammar makes of typed answers."""

import json
from pathlib import Path
from typing import Annotated

import typer

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar, read_grammar
from clearline.grammar.builtins import NAMES, find_builtin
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
    is_file = Path(grammar).is_file()
    if not (is_file or "|" in grammar or "\n" in grammar or find_builtin(grammar)):
        builtins = ", ".join(NAMES)
        raise ClearlineError(
            "bad-grammar", f"{grammar}: No such file. Phrases need a |, and the builtins are {builtins}"
        )
    compiled = compile_grammar(read_grammar(grammar) if is_file else grammar)
    for text in texts or ():
        try:
            meaning = meaning_of_text(compiled, text)
            line = {"match": meaning is not None, "value": meaning and meaning.value}
        except ClearlineError as error:
            line = {"match": False, "value": None, "error": error.message}
        print(json.dumps(line))
