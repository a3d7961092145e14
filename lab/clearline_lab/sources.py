"""Audio files in batches for workers. Their bytes travel with the task, so workers need no shared disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clearline.audio.files import read_bytes, read_tracks
from clearline.audio.tracks import Tracks
from clearline.errors import ClearlineError

BATCH_BYTES = 16_000_000


class Source(NamedTuple):
    number: int
    name: str
    data: bytes | ClearlineError

    def tracks(self) -> Tracks:
        """Raises ClearlineError, whether it was reading or decoding that failed."""
        if isinstance(self.data, ClearlineError):
            raise self.data
        return read_tracks(self.data, self.name)


def batches(paths: Iterable[Path], most_files: int) -> Iterator[list[Source]]:
    batch: list[Source] = []
    size = 0
    for number, path in enumerate(paths):
        name = valid_text(str(path))
        try:
            batch.append(Source(number, name, data := read_bytes(path)))
            size += len(data)
        except ClearlineError as error:
            batch.append(Source(number, name, ClearlineError(error.code, valid_text(error.message))))
        if size >= BATCH_BYTES or len(batch) == most_files:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def valid_text(text: str) -> str:
    """A file's name need not be UTF-8, but JSON must."""
    return text.encode(errors="replace").decode()
