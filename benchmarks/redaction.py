"""How many digits redaction leaves, and how many other words it keeps, as another recogniser hears them.

    python benchmarks/redaction.py CARDS.jsonl SENTENCES.jsonl [--judge openai/whisper-tiny.en]

Needs torch and transformers. The judge may be any speech-recognition model that transformers can load.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers
from rapidfuzz.distance import LCSseq

from clearline.audio.files import read_audio, write_audio
from clearline.audio.resampling import resample
from clearline.redaction import redact
from clearline.text import DIGIT_OF, spoken_words
from clearline.units import RATE, Floats
from clearline_channel import Channel
from clearline_lab.corpus import Utterance, read_corpus
from clearline_lab.scoring import canonical, rate

Judge = Callable[[Floats], Sequence[str]]
CONCEALED = {"loss": 0.2, "burst": 3, "fill": "conceal", "codec": "pcmu"}
CONTROL_EVERY = 5  # so many cards have one that is also judged unredacted, to show what the judge can hear
# Someone who is after a card number would take these for digits.
SOUNDS_LIKE = {"to": "two", "too": "two", "for": "four", "won": "one", "ate": "eight", "o": "oh"}


def load_judge(name: str, dtype: str) -> Judge:
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    listen = transformers.pipeline("automatic-speech-recognition", name, dtype=dtype)
    greedy = {"generate_kwargs": {"max_new_tokens": 48, "num_beams": 1}} if "whisper" in name else {}
    return lambda x: (
        canonical(spoken_words(listen(resample(x, RATE, 16000), **greedy)["text"])) if x.any() else ()
    )


def redacted(samples: Floats, model: str) -> tuple[Floats, Floats]:
    """Before and after, through real files."""
    with TemporaryDirectory() as folder:
        write_audio(source := Path(folder, "in.wav"), samples)
        redact(source, target := Path(folder, "out.wav"), model)
        return read_audio(source), read_audio(target)


def digits_heard(said: Sequence[str], heard: Sequence[str]) -> int:
    """The most that come in the right order, so that one guessed by chance counts too."""
    return LCSseq.similarity(canonical(said), canonical(SOUNDS_LIKE.get(word, word) for word in heard))


def cards(utterances: Sequence[Utterance], line: Channel, judge: Judge, model: str) -> str:
    counts, controls = [], []
    for number, utterance in enumerate(utterances):
        said = [word for word in utterance.words if word in DIGIT_OF]
        whole, cut = redacted(line.degrade(read_audio(utterance.path)).samples, model)
        counts.append([len(said), digits_heard(said, judge(cut))])
        if number % CONTROL_EVERY == 0:
            controls.append([len(said), digits_heard(said, judge(whole))])
    digits, after = np.array(counts).T
    left = rate(after, digits, [utterance.speaker for utterance in utterances])
    offered, heard = np.sum(controls, axis=0)
    return (
        f"{after.sum()} of {digits.sum()} digits, {left} %, left; unredacted, {heard} of {offered} were heard"
    )


def sentences(utterances: Sequence[Utterance], judge: Judge, model: str) -> str:
    counts = []
    for utterance in utterances:
        whole, cut = redacted(read_audio(utterance.path), model)
        first = judge(whole)
        second = first if np.array_equal(whole, cut) else judge(cut)
        counts.append([LCSseq.similarity(canonical(utterance.words), heard) for heard in (first, second)])
    before, after = np.array(counts).T
    kept = rate(after, before, [utterance.speaker for utterance in utterances])
    words = sum(len(utterance.words) for utterance in utterances)
    return f"of {words} words, {before.sum()} right before and {after.sum()} after: {kept} % kept"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cards", type=Path)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--judge", default="openai/whisper-tiny.en")
    parser.add_argument("--model", default="english")
    parser.add_argument("--dtype", default="float32", help="bfloat16 is quicker where the CPU has it")
    given = parser.parse_args()
    judge = load_judge(given.judge, given.dtype)
    for name, line in {"clean": Channel(), "concealed": Channel(**CONCEALED)}.items():
        print(f"Cards, {name}:", cards(read_corpus([given.cards]), line, judge, given.model), flush=True)
    print("Sentences:", sentences(read_corpus([given.sentences]), judge, given.model))
