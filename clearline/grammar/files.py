"""Grammar files, read into the one text that a server or `compile_grammar` takes."""

import json
import re
from pathlib import Path

from clearline.errors import ClearlineError
from clearline.grammar.limits import MOST_CHARACTERS, bad
from clearline.grammar.notations import BUNDLE, notation_of
from clearline.grammar.notations.table import phrases_of_table
from clearline.outputs import note_input

_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w-]+)|#(?:ABNF|JSGF) +V?1\.0 +([\w-]+)""")
MOST_BYTES = 4 * MOST_CHARACTERS


def read_grammar(path: str | Path) -> str:
    """A phrase list, a CSV table, or SRGS or JSGF together with the neighbouring files that it refers to."""
    path = Path(path)
    try:
        text = _read(path)
        if path.suffix.lower() in (".csv", ".tsv"):
            return phrases_of_table(text)
        return text if notation_of(text) in (None, "bundle") else _with_neighbours(path, text)
    except ClearlineError as error:
        raise ClearlineError(error.code, error.message.replace("grammar", str(path), 1)) from None


def _with_neighbours(path: Path, text: str) -> str:
    from clearline.grammar.ruled import link  # its parsers are slow to import

    files = {path.name: text}

    def load(name: str) -> str:
        if name not in files:
            if not (path.parent / name).is_file():
                raise bad(f"there is no file {name[:80]!r} beside it")
            files[name] = _read(path.parent / name)
        return files[name]

    link(path.name, load)
    return BUNDLE + json.dumps(files, ensure_ascii=False) if len(files) > 1 else text


def _read(path: Path) -> str:
    note_input(path)
    with path.open("rb") as file:
        return decode_grammar(file.read(MOST_BYTES + 1), path.name)


def decode_grammar(data: bytes, name: str, encoding: str | None = None) -> str:
    """In the given encoding, or else the one that the grammar declares."""
    if len(data) > MOST_BYTES:
        raise bad(f"it is longer than {MOST_CHARACTERS:,} characters")
    declared = _DECLARED.match(data)
    if not encoding:
        encoding = (declared[1] or declared[2]).decode() if declared else json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except ValueError, LookupError:
        raise bad(f"{name!r} is not {encoding[:40]} text; save it as UTF-8") from None
