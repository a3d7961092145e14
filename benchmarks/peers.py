"""Word error of Clearline, PocketSphinx, Moonshine and Whisper on the same damaged digit strings.

    python benchmarks/peers.py MANIFEST... --noise FOLDER --traces FOLDER --cache FOLDER --run moonshine-tiny

Prints a Markdown table. A peer's transcripts are cached by the audio's hash, and the table shows all that are
cached, so Clearline can be measured again alone. docs/evaluation.md describes the set-up.
"""

import argparse
import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from clearline.audio.files import read_audio
from clearline.codecs.pcm import to_int16
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline.results import text_of
from clearline.transcription import transcribe_audio
from clearline.units import Audio, Floats
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance, read_corpus
from clearline_lab.evaluation.damage import damage
from clearline_lab.evaluation.wording import spellings
from clearline_lab.peers.moonshine import Moonshine
from clearline_lab.peers.sphinx import PocketSphinx
from clearline_lab.peers.whisper import Whisper
from clearline_lab.progress import with_progress
from clearline_lab.scoring import count_errors
from clearline_lab.tables import Table

Peer = Callable[[Floats], list[str]]
# Each is built from the folder of peer models.
PEERS: dict[str, Callable[[Path], Peer]] = {
    "pocketsphinx-tidigits": lambda models: PocketSphinx(models / "tidigits"),
    "pocketsphinx-en-us": lambda models: PocketSphinx(),
    "moonshine-tiny": lambda models: Moonshine("tiny"),
    "moonshine-base": lambda models: Moonshine("base"),
    "whisper-base": lambda models: Whisper(models / "whisper-base"),
    "whisper-small": lambda models: Whisper(models / "whisper-small"),
}


def bad_lines(noise: Path, traces: Path) -> dict[str, LinkSettings]:
    lines: dict[str, dict[str, object]] = {
        "clean": {},
        "bursts-20": {"noise": "bursts", "noise_rate": 0.2},
        "bursts-50": {"noise": "bursts", "noise_rate": 0.5},
        "gunfire": {"preset": "gunfire", "noise_file": noise / "gunshot"},
        "clicks": {"preset": "crackle"},
        "keyboard": {"background": noise / "keyboard", "snr_db": 0},
        "babble": {"background": noise / "babble", "snr_db": 10},
        "loss-10": {"loss": 0.1, "burst": 2},
        "loss-30": {"loss": 0.3, "burst": 3},
        "recorded-loss": {"trace": traces},
        "concealed-20": {"loss": 0.2, "burst": 3, "fill": "conceal"},
        "zeroed-20": {"loss": 0.2, "burst": 3, "fill": "zero"},
        "deleted-20": {"loss": 0.2, "burst": 3, "fill": "cut"},
    }
    return {name: validated(LinkSettings, {"codec": "pcmu", **line}) for name, line in lines.items()}


def for_peers(link: LinkSettings) -> LinkSettings:
    """A peer cannot be told of loss, so it hears the same gaps concealed, as a telephone stack would do."""
    return link.model_copy(update={"fill": "conceal"}) if link.fill == "flag" else link


class Cache:
    """One peer's transcripts, a JSON line each, so that a stopped run loses nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._heard = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}

    def get(self, audio: Audio) -> list[str] | None:
        return self._heard.get(self._key(audio))

    def add(self, audio: Audio, words: list[str]) -> None:
        self._heard[key := self._key(audio)] = words
        with self._path.open("a") as file:
            print(json.dumps([key, words]), file=file)

    @staticmethod
    def _key(audio: Audio) -> str:
        return hashlib.sha256(to_int16(audio.samples).tobytes()).hexdigest()


def word_error(said: Sequence[Utterance], heard: Sequence[Sequence[str] | None]) -> float | None:
    """A string costs at most its own length, so that one runaway transcript cannot swamp a peer's score."""
    errors = 0
    for utterance, words in zip(said, heard, strict=True):
        if words is None:
            return None
        errors += min(sum(count_errors(utterance.words, words)), len(utterance.words))
    return 100 * errors / sum(len(utterance.words) for utterance in said)


def spread(corpus: list[Utterance], count: int) -> list[Utterance]:
    return [corpus[i] for i in np.linspace(0, len(corpus) - 1, min(count, len(corpus))).astype(int)]


def compare(arguments: argparse.Namespace) -> str:
    said = [u for manifest in arguments.manifests for u in spread(read_corpus([manifest]), arguments.each)]
    clean = [read_audio(utterance.path) for utterance in said]
    lines = bad_lines(arguments.noise, arguments.traces)

    def through(link: LinkSettings) -> list[Audio]:
        return [damage(samples, link, number) for number, samples in enumerate(clean)]

    peer_audio = {name: through(for_peers(link)) for name, link in lines.items()}
    arguments.cache.mkdir(parents=True, exist_ok=True)
    caches = {name: Cache(arguments.cache / f"{name}.jsonl") for name in PEERS}
    for name in arguments.run:
        peer, cache = PEERS[name](arguments.peer_models), caches[name]
        wanted = [a for line in arguments.only or lines for a in peer_audio[line] if cache.get(a) is None]
        for audio in with_progress(wanted, len(wanted), name):
            cache.add(audio, peer(audio.samples))

    columns: dict[str, list[float | None]] = {}
    ours = [through(link) for link in lines.values()]
    for model in arguments.models:
        finals = (transcribe_audio(audio, Options(model=model)) for audio in ours)
        columns[f"Clearline {model}"] = [
            word_error(said, [spellings(text_of(f))[0] for f in row]) for row in finals
        ]
    for name, cache in caches.items():
        column = [word_error(said, list(map(cache.get, audio))) for audio in peer_audio.values()]
        if any(error is not None for error in column):
            columns[name] = column
    for column in columns.values():
        measured = [error for error in column if error is not None]
        column.append(float(np.mean(measured)) if len(measured) == len(lines) else None)

    rows = [
        [line, *("not run" if error is None else f"{error:.1f}" for error in errors)]
        for line, *errors in zip([*lines, "mean"], *columns.values(), strict=True)
    ]
    words, speakers = sum(len(u.words) for u in said), len({u.speaker for u in said})
    caption = f"Word error, %, on {len(said)} strings ({words} digits, {speakers} speakers)."
    return f"{caption}\n\n{Table(['Line', *columns], rows).markdown()}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=20, help="strings to take, evenly, from each manifest")
    parser.add_argument("--noise", type=Path, required=True, help="holds gunshot/, keyboard/ and babble/")
    parser.add_argument("--traces", type=Path, required=True, help="recorded packet loss")
    parser.add_argument("--cache", type=Path, required=True, help="where the peers' transcripts are kept")
    parser.add_argument(
        "--models", nargs="*", default=["english", "neural", "classic"], help="Clearline's models"
    )
    parser.add_argument("--run", nargs="+", default=[], choices=PEERS, help="peers to run where not cached")
    parser.add_argument("--only", nargs="+", choices=bad_lines(Path(), Path()), help="lines to run them on")
    parser.add_argument("--peer-models", type=Path, default=Path("peer-models"))
    try:
        print(compare(parser.parse_args()))
    except ClearlineError as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
