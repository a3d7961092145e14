"""Cut short phrases from the sentences of manifests, for english.sh to train on.

    python recipes/english_phrases.py MODEL OUT.jsonl MANIFEST...

Rare words are likelier to be kept, so that the phrases cover as many as they can. Numbers and sign-offs,
which callers say often and books seldom, are all kept, and listed again in frequent.jsonl beside OUT.
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clearline.acoustic.loading import load_model
from clearline.audio.files import read_audio, write_audio
from clearline.grammar.lead_ins import SIGN_OFFS
from clearline.units import RATE
from clearline_lab.corpus import Recording, is_held_out, read_corpus
from clearline_lab.english.phrases import phrases
from clearline_lab.english.transcripts import NUMBER_WORDS, as_said, spell

LONGEST_SENTENCE = 20  # words; short ones are quicker to align and more like answers
KEPT = 5  # phrases of a sentence


def is_frequent(words: Sequence[str]) -> bool:
    return bool(NUMBER_WORDS & set(words)) or " ".join(words) in SIGN_OFFS


def main(model_file: str, manifest: Path, sources: list[Path]) -> None:
    model, rng, seen, count = load_model(model_file), np.random.default_rng(0), Counter(), 0
    said = [as_said(u) for u in read_corpus(sources) if not is_held_out(u.speaker)]
    said = [u for u in said if 1 < len(u.words) <= LONGEST_SENTENCE or is_frequent(u.words)]
    units = spell(word for utterance in said for word in utterance.words)
    (folder := manifest.with_suffix("")).mkdir(parents=True, exist_ok=True)
    with manifest.open("w") as rows, manifest.with_name("frequent.jsonl").open("w") as frequent:
        for index in rng.permutation(len(said)):
            path, words, speaker, *_ = said[index]
            found = list(phrases(model, Recording(read_audio(path), words, speaker), units, 3))
            found.sort(key=lambda one: rng.random() * len(one.words) * (2 + seen[one.words]))
            more = [one for one in found[KEPT:] if is_frequent(one.words)]
            for samples, words, _ in found[:KEPT] + more:
                seen[words], count = seen[words] + 1, count + 1
                write_audio(folder / f"{count}.wav", samples)
                row = {"audio_filepath": f"{folder.name}/{count}.wav", "text": " ".join(words)}
                row |= {"duration": len(samples) / RATE, "speaker": speaker}
                for file in (rows, frequent) if is_frequent(words) else (rows,):
                    print(json.dumps(row), file=file)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), list(map(Path, sys.argv[3:])))
