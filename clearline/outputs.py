"""Writing files: whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from clearline.errors import ClearlineError

_noted: ContextVar[set[Path] | None] = ContextVar("noted inputs", default=None)


@contextmanager
def noting_inputs() -> Iterator[None]:
    """Within this, `check_outputs` also guards each file given to `note_input`."""
    token = _noted.set(set())
    try:
        yield
    finally:
        _noted.reset(token)


def note_input(path: Path) -> None:
    """For files that only their reader knows of, such as a grammar's neighbours."""
    if (noted := _noted.get()) is not None:
        noted.add(path)


def write_file(path: Path, data: bytes | str) -> None:
    """A failure leaves what was there before. Text is written as UTF-8."""
    data = data.encode() if isinstance(data, str) else data
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(data)
        else:
            _replace(_real(path), data)
    except OSError as error:
        raise ClearlineError("unwritable-file", f"{path}: {error.strerror}") from None


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        if path.exists():
            path.open("ab").close()  # a file that was made read-only stays as it is
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any work, an output that is an input or another output under any name.

    A folder among the inputs stands for all that is in it, or would be: the next run would read the output.
    """
    inputs = [*inputs, *(_noted.get() or ())]
    read = {_identity(file): file for path in filter(None, inputs) for file in _with_contents(Path(path))}
    written = set()
    for output in filter(None, outputs):
        identity = _identity(output)
        if identity in written:
            raise ClearlineError("bad-option", f"{output} is given twice, and would be overwritten")
        if identity in read:
            alias = "" if read[identity] == output else f" as {read[identity]}"
            raise ClearlineError("bad-option", f"{output} would be overwritten, and is an input{alias}")
        if folder := next((p for p in _real(output).parents if _identity(p) in read), None):
            raise ClearlineError("bad-option", f"{output} is inside {folder}, which is an input")
        written.add(identity)


def check_file_name(path: Path, flag: str) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise ClearlineError("bad-option", f"{flag} {path} must name a file in an existing folder")


def _with_contents(path: Path) -> list[Path]:
    return [path, *path.rglob("*")] if os.path.isdir(path) else [path]  # noqa: PTH112 (it never raises)


def _identity(path: Path) -> tuple[int, int] | Path:
    """The same for every link to a file, and for every spelling on a disk that ignores case."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return _real(path) if "\0" not in str(path) else path
    return status.st_dev, status.st_ino


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
