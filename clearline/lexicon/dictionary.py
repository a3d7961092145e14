"""The pronouncing dictionary: CMUdict as sorted arrays, which open quickly and stay small."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from clearline.lexicon.phones import Pronunciation, Ways, packed, unpacked
from clearline.units import Mask

Bytes = NDArray[np.uint8]
DICTIONARY_PATH = Path(__file__).parents[1] / "models" / "lexicon-dictionary.safetensors"


class Dictionary:
    """A row for each pronunciation, sorted by word. Rows lie end to end in `letters` and `phones`."""

    def __init__(self, tensors: Mapping[str, Bytes]) -> None:
        lengths = tensors["letter_counts"]
        self._width = int(lengths.max())
        rows = np.zeros((len(lengths), self._width), np.uint8)
        rows[np.arange(self._width, dtype=np.uint8) < lengths[:, None]] = tensors["letters"]
        self._words = rows.view(f"S{self._width}").ravel()
        self._phones = tensors["phones"].tobytes()
        self._starts = np.append(np.int32(0), tensors["phone_counts"].cumsum(dtype=np.int32))

    def look_up(self, words: Sequence[str]) -> list[Ways]:
        """Each word's pronunciations, or none. Words are in lower-case ASCII."""
        keys = self._keys(words)
        firsts, ends = (
            self._words.searchsorted(keys).tolist(),
            self._words.searchsorted(keys, "right").tolist(),
        )
        starts = self._starts.data
        return [
            tuple([unpacked(self._phones[starts[row] : starts[row + 1]]) for row in range(first, end)])
            for first, end in zip(firsts, ends, strict=True)
        ]

    def words(self) -> list[str]:
        return [word.decode() for word in dict.fromkeys(self._words.tolist())]

    def holds(self, words: Sequence[str]) -> Mask:
        keys = self._keys(words)
        held: Mask = self._words.take(self._words.searchsorted(keys), mode="clip") == keys
        return held

    def _keys(self, words: Sequence[str]) -> NDArray[np.bytes_]:
        return np.array([word if len(word) <= self._width else "" for word in words], self._words.dtype)


def dictionary_tensors(entries: Mapping[str, Sequence[Pronunciation]]) -> dict[str, Bytes]:
    rows = [(word.encode(), packed(phones)) for word in sorted(entries) for phones in entries[word]]
    tensors = {}
    for name, column in zip(("letter", "phone"), zip(*rows, strict=True), strict=True):
        tensors[f"{name}s"] = np.frombuffer(b"".join(column), np.uint8)
        tensors[f"{name}_counts"] = np.array([len(item) for item in column], np.uint8)
    return tensors


@cache
def bundled_dictionary() -> Dictionary:
    return Dictionary(load_file(DICTIONARY_PATH))
