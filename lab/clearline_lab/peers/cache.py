"""A peer's transcripts on disk, so that each recording costs it once."""

import hashlib
import json
from pathlib import Path

from clearline.codecs.pcm import to_int16
from clearline.units import Audio


class Cache:
    """A JSON line each, so that a stopped run loses nothing. It is keyed by audio and grammar."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._heard: dict[str, list[str]] = {}
        if path.exists():
            self._heard = dict(map(json.loads, path.read_text().splitlines()))

    def get(self, audio: Audio, grammar: str | tuple[str, ...] = "") -> list[str] | None:
        return self._heard.get(_key(audio, grammar))

    def add(self, audio: Audio, grammar: str | tuple[str, ...], words: list[str]) -> None:
        self._heard[key := _key(audio, grammar)] = words
        with self._path.open("a") as file:
            print(json.dumps([key, words]), file=file)


def _key(audio: Audio, grammar: str | tuple[str, ...]) -> str:
    return hashlib.sha256(to_int16(audio.samples).tobytes() + "\0".join(grammar).encode()).hexdigest()
