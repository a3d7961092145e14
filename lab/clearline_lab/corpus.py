"""Speech and noise corpora on disk, and the speakers held out of training."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.grammar import read_grammar
from clearline.grammar.builtins.digits import USUAL_CARD_LENGTH, is_valid_card
from clearline.grammar.language import value_of
from clearline.text import DIGIT_OF, spoken_words
from clearline.units import RATE, Floats

_EXPECTED = 'a folder with a folder for each word, or lines like {"audio_filepath": "a.wav", "text": "one"}'
_GRAMMAR_FILE = re.compile(r"[^|\n]+\.(grxml|xml|abnf|gram|jsgf|txt|csv|tsv)", re.IGNORECASE)
_NOT_AUDIO = {".txt", ".md", ".json", ".jsonl", ".csv", ".db", ".ini"}


class Utterance(NamedTuple):
    path: Path
    words: tuple[str, ...]
    speaker: str
    text: str = ""  # as written, where that says more than `words`
    grammar: str | tuple[str, ...] = ""
    value: JsonValue = None

    @property
    def transcript(self) -> str:
        return self.text or " ".join(self.words)


class Recording(NamedTuple):
    samples: Floats
    words: tuple[str, ...]
    speaker: str


def read_corpus(paths: Iterable[Path]) -> list[Utterance]:
    """The utterances of JSONL manifests, and of folders that hold a folder for each word."""
    utterances = []
    for path in paths:
        found = list(_word_folders(path) if path.is_dir() else _manifest(path))
        if not found:
            raise ClearlineError("bad-corpus", f"{path} holds no utterances: give {_EXPECTED}")
        utterances += found
    return utterances


def _manifest(path: Path) -> Iterator[Utterance]:
    try:
        data = path.read_bytes()
        # PowerShell saves UTF-16, and joining files leaves a byte order mark at the start of each.
        lines = re.split(r"(?:\r\n?|\n)\ufeff?", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise ClearlineError("bad-corpus", f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise ClearlineError("bad-corpus", f"{path} is not UTF-8 text: save the manifest as UTF-8") from None
    read_beside = cache(lambda name: read_grammar(path.parent / name.replace("\\", "/")))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"{path} line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large")
            raise ClearlineError(
                "bad-corpus", f"{where} is not one JSON object ({cause}): give {_EXPECTED}"
            ) from None
        if isinstance(row, dict) and row.get("value") not in (None, "") and row.get("text") is None:
            row["text"] = ""
        for key in ("audio_filepath", "text"):
            if not isinstance(row, dict) or not isinstance(row.get(key), str):
                raise ClearlineError("bad-corpus", f'{where} needs "{key}", as a quoted string')
        if row.get("offset"):  # as in NeMo's manifests, whose transcript is then of a part only
            raise ClearlineError("bad-corpus", f'{where} has an "offset": save each part as its own file')
        name = row["audio_filepath"].strip().replace("\\", "/")
        speaker = "" if row.get("speaker") is None else str(row["speaker"]).strip()
        words, text = spoken_words(row["text"]), " ".join(row["text"].split())
        yield Utterance(
            path.parent / name,
            words,
            speaker or name,
            "" if text == " ".join(words) else text,
            _grammar(row.get("grammar"), where, read_beside),
            None if row.get("value") == "" else row.get("value"),
        )


def _grammar(given: object, where: str, read_file: Callable[[str], str]) -> str | tuple[str, ...]:
    """A row's own grammar or grammars, each as its text or as the name of a file."""
    listed = [] if given is None else given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in listed):
        raise ClearlineError("bad-corpus", f'{where} needs "grammar" as a quoted string, or a list of them')
    stripped = (str(text).strip() for text in listed)
    try:
        texts = [read_file(text) if _GRAMMAR_FILE.fullmatch(text) else text for text in stripped if text]
    except OSError as error:
        raise ClearlineError("bad-corpus", f"{where}: {error.filename}: {error.strerror}") from None
    return tuple(texts) if len(texts) > 1 else "".join(texts)


def _audio_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each file one level down, with its folder's name, less what desktops and corpora leave beside them."""
    for file in sorted(folder.glob("[!._]*/[!.]*")):
        if file.is_file() and file.suffix.lower() not in _NOT_AUDIO:
            yield file.parent.name, file


def _word_folders(folder: Path) -> Iterator[Utterance]:
    for word, file in _audio_files(folder):
        # Speech Commands names its files SPEAKER_nohash_N; any other file is its own speaker.
        yield Utterance(file, spoken_words(word), file.stem.partition("_nohash_")[0])


def load_noises(folder: Path) -> dict[str, list[Floats]]:
    """Noise recordings by kind, from a folder that holds a folder for each kind."""
    noises = defaultdict(list)
    for kind, file in _audio_files(folder):
        noises[kind].append(read_audio(file))
    if not noises:
        raise ClearlineError("bad-corpus", f"{folder} holds no folders of noise recordings")
    return dict(noises)


def is_held_out(speaker: str) -> bool:
    """A fixed 8 % of speakers, kept out of training for tuning and calibration."""
    return zlib.crc32(speaker.encode()) % 100 < 8 and not speaker.startswith("synthesised")


def without_blanks(recordings: Sequence[Recording]) -> list[Recording]:
    """Drop recordings 20 dB fainter than their speaker's usual: the microphone missed the word."""
    peaks, by_speaker = [], defaultdict(list)
    for samples, _, speaker in recordings:
        blocks = np.diff(samples[: len(samples) // 320 * 320].reshape(-1, 320))
        peaks.append(np.square(blocks).sum(axis=1).max(initial=0))
        by_speaker[speaker].append(peaks[-1])
    least = {speaker: np.median(own) / 100 for speaker, own in by_speaker.items()}
    return [r for r, peak in zip(recordings, peaks, strict=True) if peak > least[r.speaker]]


def splice(rng: np.random.Generator, clips: Sequence[Recording], longest_gap: float = 0.15) -> Recording:
    """One speaker's clips, one after another."""
    pieces = []
    for clip in clips:
        pieces += [np.zeros(round(rng.uniform(0, longest_gap) * RATE), np.float32), clip.samples]
    return Recording(np.concatenate(pieces), sum((clip.words for clip in clips), ()), clips[0].speaker)


def _held_out_speech(
    utterances: Sequence[Utterance], vocabulary: Container[str]
) -> tuple[list[Recording], list[list[Recording]]]:
    """What held-out speakers said in these words: the strings, and each speaker's single words."""
    strings: list[Recording] = []
    singles: dict[str, list[Recording]] = defaultdict(list)
    for path, words, speaker, *_ in utterances:
        if is_held_out(speaker) and words and all(word in vocabulary for word in words):
            (singles[speaker] if len(words) == 1 else strings).append(
                Recording(read_audio(path), words, speaker)
            )
    return strings, list(map(without_blanks, singles.values()))


def development_cards(utterances: Sequence[Utterance], count: int, slips: float) -> list[Recording]:
    """Held-out speakers' 16-digit cards, spliced from single digits. `slips` of them are misspoken."""
    rng = np.random.default_rng(0)
    _, singles = _held_out_speech(utterances, DIGIT_OF)
    voices = [own for own in singles if len({clip.words for clip in own}) >= 4]
    cards = []
    for own in islice(cycle(voices), count):
        if not (clips := _draw_card(rng, own)):
            continue
        if rng.random() < slips:
            at = rng.integers(len(clips))
            clips[at : at + 1] = [own[index] for index in rng.integers(len(own), size=rng.integers(3))]
        cards.append(splice(rng, clips))
    return cards


def _draw_card(rng: np.random.Generator, digits: Sequence[Recording]) -> list[Recording] | None:
    # One draw in ten passes the checksum.
    for draw in rng.integers(len(digits), size=(100, USUAL_CARD_LENGTH)):
        clips = [digits[index] for index in draw]
        if is_valid_card(value_of([clip.words[0] for clip in clips])):
            return clips
    return None


def development_strings(
    utterances: Sequence[Utterance], vocabulary: Container[str] = DIGIT_OF
) -> list[Recording]:
    """Held-out speakers' strings of these words: those they said, and others spliced from single words."""
    rng = np.random.default_rng(0)
    strings, singles = _held_out_speech(utterances, vocabulary)
    for clips in singles:
        shuffled = [clips[i] for i in rng.permutation(len(clips))]
        while shuffled:
            length = rng.integers(3, 8)
            strings.append(splice(rng, shuffled[:length]))
            del shuffled[:length]
    return [strings[i] for i in rng.permutation(len(strings))]
