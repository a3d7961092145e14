"""An evaluation's figures. These models are also its JSON."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, InstanceOf

from clearline.options import Options
from clearline_channel import LinkSettings
from clearline_lab.evaluation.failures import Failure
from clearline_lab.evaluation.judging import Case, Decision
from clearline_lab.evaluation.plan import Point
from clearline_lab.scoring import Rate, Score, right_words, score, share

# Most confidences lie near 1, so the bins and thresholds narrow there.
BIN_EDGES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.97)
THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98)
LETTERS: dict[Decision, str] = {"right": "R", "wrong": "W", "rejected": "-", "error": "!"}


class Decisions(BaseModel):
    accepted_right: Rate
    accepted_wrong: Rate
    rejected: Rate


class Result(Decisions, Score):
    """One method on one condition. Word errors are counted where there is a transcript."""

    condition: str
    method: str
    errors: int = Field(description="Recordings on which the engine failed, which are in no rate")
    decisions: str = Field(description="For each recording: R right, W wrong, - rejected, ! error")

    @property
    def answered(self) -> int:
        return len(self.decisions) - self.errors


class AtThreshold(Decisions):
    threshold: float
    in_use: bool


class Bin(BaseModel):
    count: int
    confidence: float = Field(description="Mean confidence, 0 to 1")
    right: float = Field(description="Share that were right, 0 to 1")


class ConditionSummary(BaseModel):
    name: str
    link: LinkSettings
    point: Point | None
    flagged_loss_percent: float = Field(description="Audio that the recogniser was told had not arrived")


class MethodSummary(BaseModel):
    name: str
    engine: str
    options: Options
    verdict: str | None = Field(description="How much loss it survives, if loss was swept")
    answer_calibration: list[Bin]
    word_calibration: list[Bin]
    thresholds: list[AtThreshold] = Field(description="Over all conditions; empty without confidences")
    retries: int
    errors: dict[str, int] = Field(description="How often the engine failed for good, by cause")

    @property
    def trouble(self) -> str:
        if not self.errors:
            return f"{self.name}: tries that were repeated, with success: {self.retries}" * bool(self.retries)
        commonest = max(self.errors, key=self.errors.__getitem__)
        return (
            f"{self.name}: recordings left unscored as the engine failed: {sum(self.errors.values())}, "
            f"after {self.retries} retries in all. The commonest cause: {commonest}"
        )


class Evaluation(BaseModel):
    recordings: int
    speakers: int
    seconds: float
    skipped: list[str] = Field(description="Why each unreadable recording was left out")
    warnings: list[str]
    conditions: list[ConditionSummary]
    methods: list[MethodSummary]
    results: list[Result]
    digests: list[str] = Field(description="A hash of each recording, by which a later run knows it")
    failures: Annotated[list[InstanceOf[Failure]], Field(exclude=True, repr=False)] = []  # callers' words


def summarise(condition: str, method: str, cases: Sequence[Case]) -> Result:
    answered = [case for case in cases if not case.hearing.error]
    worded = [case for case in answered if case.said or case.utterance.value is None]
    return Result(
        **dict(score([c.said for c in worded], [c.heard for c in worded], _speakers(worded))),
        **_shares([case.decision for case in answered], _speakers(answered)),
        condition=condition,
        method=method,
        errors=len(cases) - len(answered),
        decisions="".join(LETTERS[case.decision] for case in cases),
    )


def by_threshold(cases: Sequence[Case], in_use: float) -> list[AtThreshold]:
    if all(case.hearing.confidence is None for case in cases):
        return []
    speakers = _speakers(cases)
    return [
        AtThreshold(threshold=t, in_use=t == in_use, **_shares([case.decide(t) for case in cases], speakers))
        for t in sorted({*THRESHOLDS, in_use})
    ]


def _shares(decisions: Sequence[Decision], speakers: Sequence[str]) -> dict[str, Rate]:
    names = {"accepted_right": "right", "accepted_wrong": "wrong", "rejected": "rejected"}
    return {name: share([d == kind for d in decisions], speakers) for name, kind in names.items()}


def _speakers(cases: Sequence[Case]) -> list[str]:
    return [case.utterance.speaker for case in cases]


def calibrate(cases: Sequence[Case]) -> tuple[list[Bin], list[Bin]]:
    """How often answers, and words, of each confidence were right."""
    answers = [(c.hearing.confidence, c.is_good_guess) for c in cases if c.hearing.confidence is not None]
    words: list[tuple[float, bool]] = []
    for case in cases:
        heard = [word for answer in case.hearing.answers for word in answer.words]
        if heard and case.said:
            rights = right_words(case.utterance.words, [word for word, _ in heard])
            same = case.heard == case.said  # though "forty" may stand for "four"
            words += [(sure, right or same) for (_, sure), right in zip(heard, rights, strict=True)]
    return _bins(answers), _bins(words)


def _bins(guesses: Sequence[tuple[float, bool]]) -> list[Bin]:
    confidence, right = np.array(guesses, float).reshape(-1, 2).T
    index = np.digitize(confidence, BIN_EDGES)
    members = (index == number for number in np.unique(index))
    return [Bin(count=m.sum(), confidence=confidence[m].mean(), right=right[m].mean()) for m in members]
