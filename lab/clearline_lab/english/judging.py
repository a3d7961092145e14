"""Fitting the english model's judge, on held-out speakers, many grammars, and clean and bad lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from clearline.acoustic.english.weights import prefixed
from clearline.acoustic.interface import AcousticModel, Scores, Topology
from clearline.acoustic.loading import open_model
from clearline.acoustic.modelfile import ModelFile
from clearline.answer.evidence import Evidence
from clearline.answer.hearing import Hearing
from clearline.answer.meter import Meter
from clearline.answer.phone_listener import PhoneListener
from clearline.answer.preparing import compiled
from clearline.grammar import Grammar, Meaning
from clearline.grammar.lead_ins import LEAD_INS
from clearline.options import Options
from clearline.units import RATE, Doubles, Floats
from clearline_lab.calibration import LINES, damaged
from clearline_lab.corpus import Utterance
from clearline_lab.english.questions import Question, questions
from clearline_lab.english.surroundings import music

_FEWEST_ANSWERS = 3000  # a smaller sample would fit a worse judge than the one that the model came with
_TESTS, _STARTS = 3, 3
_SHRINKAGE = 1.0
# Worse evidence may never raise confidence, whatever a sample suggests. The rest only set the scene.
_SIGNS = tuple(
    {"margin": 1, "phones": 0, "blur_a_phone": 0, "known_share": 0, "damage": 0}.get(name, -1)
    for name in Evidence._fields
)


class Take(NamedTuple):
    """A question down one line."""

    question: Question
    clean: bool
    scores: Scores
    sound: Floats


def fit_judge(path: Path, held_out: Sequence[Utterance], noises: Mapping[str, Sequence[Floats]]) -> bool:
    """Rewrite the model file with a new judge, or return False if there is too little speech."""
    file = ModelFile.read(path)
    model = open_model(file)
    heard = takes(model, questions(model, held_out) if held_out else [], noises)
    found = (trial(model.topology, take, grammar) for take in heard for grammar in take.question.grammars)
    trials = list(filter(None, found))
    if len(trials) < _FEWEST_ANSWERS:
        return False
    evidence, right = map(np.array, zip(*trials, strict=True))
    replace(file, tensors=file.tensors | prefixed(fit(evidence, right), "judge")).write(path)
    return True


def takes(
    model: AcousticModel, asked: Sequence[Question], noises: Mapping[str, Sequence[Floats]]
) -> Iterator[Take]:
    """Each question on a clean line, and on a bad one."""
    rng = np.random.default_rng(0)
    backgrounds = [x for kind in noises.values() for x in kind if len(x) > 20_000 and x.any()]
    backgrounds += [music(rng, 10 * RATE) for _ in range(len(backgrounds) // 2)]
    for index, line in enumerate(LINES):
        own = asked[index - 1 :: len(LINES) - 1] if index else asked
        for question, audio in zip(
            own, damaged(rng, [q.recording for q in own], line, backgrounds), strict=True
        ):
            (scores,) = model.score([model.open(Options())], [audio])
            (meter := Meter(model.topology.step)).push(audio.samples)
            yield Take(question, not index, scores, meter.take(len(scores.values)))


def meant(grammar: Grammar, words: Sequence[str]) -> Meaning | None:
    starts = [start for start in range(len(words)) if not start or " ".join(words[:start]) in LEAD_INS]
    return next(filter(None, (grammar.meaning(words[start:]) for start in starts)), None)


def trial(topology: Topology, take: Take, text: str) -> tuple[Evidence, bool] | None:
    """Of the best guess, if that is an answer."""
    assert topology.phones is not None
    grammar, graph = compiled(Options(grammar=text), topology)
    assert graph is not None
    listener = PhoneListener(topology, topology.phones, grammar, graph)
    (hearing := Hearing(topology, listener, 1)).push(take.scores, take.sound)
    readings, evidence, _ = listener.weigh(hearing.heard)
    guess, truth = readings[0].meaning, meant(grammar, take.question.recording.words)
    return (evidence, truth is not None and guess.value == truth.value) if evidence and guess else None


def fit(evidence: Doubles, right: Doubles, signs: Sequence[int] = _SIGNS) -> dict[str, Floats]:
    """A product of logistic tests, by maximum likelihood. A sign keeps a field's weights to one side."""
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 0.05
    x = np.column_stack(((evidence - mean) / spread, np.ones(len(evidence))))

    def cost(flat: Doubles) -> tuple[float, Doubles]:
        weights = flat.reshape(-1, _TESTS)
        passing = expit(x @ weights)
        chance = np.clip(passing.prod(axis=1), 1e-9, 1 - 1e-9)
        misfit = (
            -np.log(np.where(right, chance, 1 - chance)).sum() + _SHRINKAGE * np.square(weights[:-1]).sum()
        )
        slope = x.T @ (((chance - right) / (1 - chance))[:, None] * (1 - passing))
        slope[:-1] += 2 * _SHRINKAGE * weights[:-1]
        return float(misfit), slope.ravel()

    sides = np.repeat([*signs, 0], _TESTS)
    bounds = [(0 if side > 0 else None, 0 if side < 0 else None) for side in sides]
    starts = np.random.default_rng(0).uniform(0, 0.5, (_STARTS, len(sides))) * sides
    starts[:, -_TESTS:] = 2
    fits = (minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds) for start in starts)
    weights = min(fits, key=lambda one: one.fun).x.reshape(-1, _TESTS)
    plain = weights[:-1] / spread[:, None]
    return {"weights": plain.astype(np.float32), "offsets": (weights[-1] - mean @ plain).astype(np.float32)}
