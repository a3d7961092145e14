"""Users' own loss traces and noise recordings."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.audio.files import read_audio, read_bytes, refuse_gzip
from clearline.capture import is_capture
from clearline.errors import ClearlineError
from clearline.units import Doubles, Floats, Mask

_COMMENT = re.compile(r"#(?!n/a|[a-z/0]+[!?]).*")  # but not a spreadsheet's #N/A or #VALUE!
_CELL = re.compile(r"""[^\s,;|"'`\[\]]+""")
_VALUE = re.compile(r"([01]+)|([01])(?:\.0*)?(?:e[+-]?0+)?")
_NOT_A_HEADING = re.compile(r"[-+.]?\d.*|nan|-?inf(inity)?|n/?a|null|none|true|false|#.*")
_WORDS = {"true": "1", "false": "0"}
_CLUTTER = ("thumbs.db", "desktop.ini")


def load_trace(path: Path, track: int | None = None) -> Doubles:
    """For each packet, how many packets' time it was held up; NaN if it was lost."""
    return _load(_read_trace, _versions(path), track)


def load_recording(path: Path) -> Floats:
    recording = _load(read_audio, _versions(path))
    if not recording.any():
        raise ClearlineError("bad-option", f"{path}: the noise recording is silent")
    return recording


def parse_trace(text: str) -> Mask:
    """One row or one column of 0 and 1, which may have headings above it and # comments."""
    rows: list[list[str]] = []
    for number, line in enumerate(unicodedata.normalize("NFKC", text).lower().splitlines(), 1):
        cells = _CELL.findall(_COMMENT.sub("", line))
        if not cells or not (rows or _NOT_A_HEADING.fullmatch(cells[0])):
            continue
        values = [_VALUE.fullmatch(_WORDS.get(cell, cell)) for cell in cells]
        if not all(values):
            cell = cells[values.index(None)]
            raise _bad_trace(f"line {number} holds {cell[:20]!r}; a trace is one column of 0 and 1")
        rows.append([value[1] or value[2] for value in values if value])
        if len(rows) > 1 and len(rows[0]) + len(rows[-1]) > 2:
            raise _bad_trace(f"line {number}: there are several rows and columns; keep one column of 0 and 1")
    if not rows:
        raise _bad_trace("there are no packets; a trace is one column of 0 and 1")
    lost: Mask = np.frombuffer("".join(map("".join, rows)).encode(), np.uint8) == ord("1")
    return lost


def format_trace(lost: Mask) -> bytes:
    return b"".join(b"1\n" if packet else b"0\n" for packet in lost.tolist())


def _read_trace(path: Path, track: int | None) -> Doubles:
    if is_capture(path):
        from clearline_channel.captured import captured_delays  # deferred: dpkt is slow to import

        return captured_delays(path, track)
    if track is not None:
        raise _bad_trace(f"{path}: trace_track chooses a stream of a capture, and this is not one")
    data = read_bytes(path)
    try:
        refuse_gzip(data)
        if b"\0" in data:
            raise _bad_trace("not UTF-8 text; save it as UTF-8")
        return np.where(parse_trace(data.decode("utf-8-sig", errors="replace")), np.nan, 0)
    except ClearlineError as error:
        raise _bad_trace(f"{path}: {error}") from None


def _versions(path: Path) -> tuple[tuple[Path, int, int], ...]:
    """The files that a path stands for, with what shows whether they have changed."""
    try:
        files = [path]
        if path.is_dir():
            files = sorted(
                file for file in path.rglob("[!.]*") if file.is_file() and file.name.lower() not in _CLUTTER
            )
        versions = tuple((file, (status := file.stat()).st_mtime_ns, status.st_size) for file in files)
    except OSError as error:
        raise ClearlineError("unreadable-file", f"{path}: {error.strerror}") from None
    if not versions:
        raise ClearlineError("unreadable-file", f"{path}: the folder is empty")
    return versions


@lru_cache(maxsize=8)
def _load(
    read: Callable[..., NDArray[Any]], versions: tuple[tuple[Path, int, int], ...], *how: object
) -> NDArray[Any]:
    joined = np.concatenate([read(file, *how) for file, _, _ in versions])
    joined.flags.writeable = False
    return joined


def _bad_trace(cause: str) -> ClearlineError:
    return ClearlineError("bad-trace", cause)
