"""Printing recognition results, the same way for every command."""

import sys
from collections.abc import Iterable
from itertools import groupby
from typing import Annotated

import typer

from clearline.results import CaptureTranscript, Failure, Final, Transcript

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON result for each file")]
SOME_FILES_FAILED = 1


def print_results(results: Iterable[Transcript | Failure], as_json: bool, named: bool) -> None:
    """A line for each file as it is ready; then exit with a failure status if any could not be read."""
    failed = False
    for result in results:
        if isinstance(result, Failure):
            failed = True
            complain(result.error.message)
        streams = result.streams if isinstance(result, CaptureTranscript) else []
        for problem in filter(None, (stream.problem for stream in streams)):
            failed = True
            complain(f"{result.file}: {problem}")
        if as_json:
            print(result.model_dump_json(), flush=True)
        elif isinstance(result, Transcript):
            text = describe(result.finals, name_tracks=len(streams) > 1)
            print(f"{printable(result.file)}: {text}" if named else text, flush=True)
    if failed:
        raise typer.Exit(SOME_FILES_FAILED)


def describe(finals: Iterable[Final], name_tracks: bool = False) -> str:
    """The words heard. A guess that was rejected is marked, so that nobody takes it for an answer."""
    turns = [
        (n, " ".join(map(_describe_one, turn))) for n, turn in groupby(finals, lambda final: final.track)
    ]
    name_tracks |= len(turns) > 1
    return " ".join(f"[track {number}] {text}" if name_tracks else text for number, text in turns)


def _describe_one(final: Final) -> str:
    if final.status != "match":
        return f"[{final.status}{': ' if final.text else ''}{final.text}]"
    return final.value if final.mode == "dtmf" and isinstance(final.value, str) else final.text


def complain(message: str) -> None:
    print(f"clearline: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """File names may hold line breaks and terminal escapes."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
