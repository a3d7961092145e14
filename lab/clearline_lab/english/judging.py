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
from clearline.answer.evidence import Evidence, judged
from clearline.answer.meter import Meter
from clearline.answer.phone_listener import PhoneListener
from clearline.answer.readings import Heard
from clearline.grammar import Grammar, Meaning, compile_grammar
from clearline.grammar.lead_ins import LEAD_INS
from clearline.options import Options
from clearline.units import Doubles, Floats
from clearline_lab.calibration import LINES, damaged
from clearline_lab.corpus import Utterance
from clearline_lab.english.questions import Question, questions

_FEWEST_ANSWERS = 3000  # a smaller sample would fit a worse judge than the one that the model came with
_HIDDEN = 8
_SHRINKAGE = 2.0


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
    trials = [
        trial
        for take in takes(model, questions(model, held_out) if held_out else [], noises)
        for grammar in take.question.grammars
        if (trial := _trial(model.topology, take, compile_grammar(grammar)))
    ]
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


def _trial(topology: Topology, take: Take, grammar: Grammar) -> tuple[Evidence, bool] | None:
    """Of the best guess, if that is an answer."""
    assert topology.phones is not None
    listener = PhoneListener(topology, topology.phones, grammar, "")
    for search in listener.searches:
        search.advance(take.scores.values, take.scores.lost)
    readings, evidence, _ = listener.weigh(Heard(take.scores.values, take.scores.damage, take.sound))
    guess, truth = readings[0].meaning, meant(grammar, take.question.recording.words)
    return (evidence, truth is not None and guess.value == truth.value) if evidence and guess else None


def fit(evidence: Doubles, right: Doubles) -> dict[str, Floats]:
    """Logistic regression with one small hidden layer beside it."""
    count = evidence.shape[1]
    scaling = {"mean": evidence.mean(axis=0), "spread": evidence.std(axis=0) + 0.05}
    x = (evidence - scaling["mean"]) / scaling["spread"]

    def judge(weights: Doubles) -> dict[str, Doubles]:
        hidden, offsets, output, direct, bias = np.split(
            weights, np.cumsum([count * _HIDDEN, _HIDDEN, _HIDDEN, count])
        )
        return scaling | {
            "hidden": hidden.reshape(count, -1),
            "offsets": offsets,
            "output": output,
            "direct": direct,
            "bias": bias,
        }

    def cost(weights: Doubles) -> tuple[float, Doubles]:
        parts = judge(weights)
        odds, hidden = judged(parts, evidence), np.tanh(x @ parts["hidden"] + parts["offsets"])
        error = expit(odds) - right
        inner = np.outer(error, parts["output"]) * (1 - hidden**2)
        slope = np.concatenate(
            [(x.T @ inner).ravel(), inner.sum(axis=0), error @ hidden, error @ x, [error.sum()]]
        )
        misfit = np.logaddexp(0, (1 - 2 * right) * odds).sum()
        return float(misfit + _SHRINKAGE * weights @ weights), slope + 2 * _SHRINKAGE * weights

    start = np.random.default_rng(0).normal(0, 0.2, (count + 2) * _HIDDEN + count + 1)
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 400}).x
    return {name: value.astype(np.float32) for name, value in judge(fitted).items()}
