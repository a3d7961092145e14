"""Fit the weights that join the english model's confidence to a large model's scores.

    python recipes/second_opinion.py LARGE_MODEL CACHE MANIFEST...

Run it whenever either model changes. It rewrites clearline/models/second-opinion.json, and prints what each
kind of answer gains, from five-fold cross-validation over speakers. Only held-out speakers are heard. CACHE
is a file of this program's own, which keeps the large model's outputs: delete it if that model changes.
"""

import json
import pickle
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.answer.hearing import Hearing
from clearline.answer.large.opinion import in_doubt, question
from clearline.answer.large.weighing import WEIGHTS_PATH, Candidate, Signs, candidates, ranked, rows
from clearline.answer.meter import Meter
from clearline.answer.preparing import compiled
from clearline.options import Options
from clearline.units import Audio, Doubles, Floats, Mask
from clearline_lab.calibration import LINES, damaged
from clearline_lab.corpus import Utterance, is_held_out, read_corpus
from clearline_lab.english.judging import meant
from clearline_lab.english.questions import Question, questions
from clearline_large.engine import Engine
from clearline_large.features import features
from clearline_large.guessing import reply
from clearline_large.tokens import Tokens

COUNTS = {"words": 220, "phrases": 320, "sentences": 130, "codes": 150, "numbers": 80, "digits": 70}
CLEAN_SHARE, BATCH, FOLDS = 0.2, 8, 5
SHRINKAGE = np.repeat([0.1, 1.0], len(Signs._fields))  # short answers' own weights have less data behind them
BINS = (0, 0.2, 0.5, 0.8, 0.9, 0.97, 1)
THRESHOLD = Options().threshold


class Take(NamedTuple):
    question: Question
    audio: Audio
    probabilities: Floats
    lost: Mask


class Trial(NamedTuple):
    kind: str
    fold: int
    fits: bool  # what was said is in the grammar
    alone: tuple[float, bool]  # the english model's confidence, and whether it was right
    weighed: list[Candidate]  # none unless the large model was asked, and had something to weigh
    right: list[bool]


def takes(engine: Engine, model: AcousticModel, held_out: Sequence[Utterance]) -> Iterator[Take]:
    rng, by_kind = np.random.default_rng(0), defaultdict(list)
    for one in questions(model, held_out):
        by_kind[one.kind].append(one)
    asked = [one for kind, count in COUNTS.items() for one in by_kind[kind][:count]]
    lines = np.where(rng.random(len(asked)) < CLEAN_SHARE, 0, rng.integers(1, len(LINES), len(asked)))
    heard = []
    for index, line in enumerate(LINES):
        own = [one for one, chosen in zip(asked, lines, strict=True) if chosen == index]
        heard += zip(own, damaged(rng, [one.recording for one in own], line, []), strict=True)
    heard.sort(key=lambda pair: len(pair[1].samples))
    for first in range(0, len(heard), size := BATCH if engine.batch_seconds else 1):
        batch = heard[first : first + size]
        inputs = [features(engine.extractor, audio, True) for _, audio in batch]
        for pair, own, found in zip(batch, inputs, engine.probabilities(inputs), strict=True):
            yield Take(*pair, found.astype(np.float32), own.lost)


def trials(model: AcousticModel, tokens: Tokens, take: Take) -> Iterator[Trial]:
    (scores,) = model.score([model.open(Options())], [take.audio])
    (meter := Meter(model.topology.step)).push(take.audio.samples)
    sound, said = meter.take(len(scores.values)), take.question.recording
    for text in take.question.grammars:
        ready = compiled(options := Options(grammar=text), model.topology)
        grammar, listener = ready.grammar, ready.listener(model.topology)
        (hearing := Hearing(model.topology, listener, 1)).push(scores, sound)
        verdict, truth, weighed = hearing.verdict(), meant(grammar, said.words), []
        if in_doubt(verdict, options):
            found = reply(
                tokens, take.probabilities.astype(float), take.lost, question(verdict, grammar, options)
            )
            weighed = candidates(verdict, found, grammar)
        best, *others = (
            bool(truth and meaning and meaning.value == truth.value)
            for meaning in (verdict.readings[0].meaning, *(one.meaning for one in weighed))
        )
        alone = verdict.confidence if verdict.readings[0].meaning else 0.0, best
        fold = zlib.crc32(said.speaker.encode()) // 100 % FOLDS
        yield Trial(take.question.kind, fold, truth is not None, alone, weighed, others)


def fit(tried: Sequence[Trial]) -> Doubles:
    """Maximum likelihood, where "none of these" is right whenever no candidate is."""
    asked = [trial for trial in tried if trial.weighed]
    signs, right = np.concatenate([rows(t.weighed) for t in asked]), np.concatenate([t.right for t in asked])
    owner = np.repeat(np.arange(len(asked)), [len(trial.weighed) for trial in asked])

    def cost(weights: Doubles) -> tuple[float, Doubles]:
        scores = np.minimum(signs @ weights, 300)
        totals = 1 + np.bincount(owner, np.exp(scores))
        misfit = np.log(totals).sum() - scores[right].sum() + SHRINKAGE @ np.square(weights)
        return misfit, signs.T @ (np.exp(scores) / totals[owner] - right) + 2 * SHRINKAGE * weights

    return minimize(cost, np.zeros(signs.shape[1]), jac=True, method="L-BFGS-B").x


def report(tried: Sequence[Trial]) -> None:
    weights = [fit([trial for trial in tried if trial.fold != fold]) for fold in range(FOLDS)]
    outcomes, curve = defaultdict(list), []
    for trial in tried:
        both = trial.alone
        if trial.weighed and (order := ranked(trial.weighed, weights[trial.fold])):
            both = order[0][0], trial.right[trial.weighed.index(order[0][1])]
            curve.append(both)
        accepted = [
            sure >= THRESHOLD and right == wanted for sure, right in (trial.alone, both) for wanted in (1, 0)
        ]
        outcomes[trial.kind if trial.fits else "not in the grammar"].append([bool(trial.weighed), *accepted])
    print("| Kind | Answers | Asked | Alone: right | Wrong | Both: right | Wrong |")
    for kind, own in sorted(outcomes.items()):
        print("|", kind, "|", len(own), *(f"| {share:.1f}" for share in 100 * np.mean(own, axis=0)), "|")
    print("| Confidence when asked | Answers | Mean | Right |")
    for low, high in pairwise(BINS):
        if own := [pair for pair in curve if low <= pair[0] < high]:
            print(f"| {low} to {high} |", len(own), *(f"| {mean:.2f}" for mean in np.mean(own, axis=0)), "|")


def write(weights: Doubles) -> None:
    """For each sign, its weight and what is added to that for digits and single words."""
    pairs = zip(Signs._fields, weights.reshape(2, -1).T.round(4).tolist(), strict=True)
    WEIGHTS_PATH.write_text(
        "{\n" + ",\n".join(f'  "{name}": {json.dumps(pair)}' for name, pair in pairs) + "\n}\n"
    )


def main(name: str, cache: Path, manifests: list[Path]) -> None:
    engine, model = Engine(name), load_model("english")
    if not cache.exists():
        held_out = [one for one in read_corpus(manifests) if is_held_out(one.speaker)]
        cache.write_bytes(pickle.dumps(list(map(tuple, takes(engine, model, held_out)))))
    tried = [
        t for take in pickle.loads(cache.read_bytes()) for t in trials(model, engine.tokens, Take(*take))
    ]
    write(fit(tried))
    report(tried)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), list(map(Path, sys.argv[3:])))
