"""An evaluation's figures. These models are also its JSON."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from clearline.options import Options
from clearline.results import Final
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.plan import Point
from clearline_lab.scoring import Rate, Score, canonical, right_words, score, share

# Most confidences lie near 1, so the bins narrow there.
BIN_EDGES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.97)


class Hearing(NamedTuple):
    """What one method made of one recording."""

    words: tuple[str, ...]
    word_confidences: tuple[float, ...]
    confidence: float
    accepted: tuple[str, ...] | None

    @classmethod
    def of(cls, finals: Sequence[Final]) -> "Hearing":
        words = [word for final in finals for word in final.words]
        matches = [final.text for final in finals if final.status == "match"]
        return cls(
            canonical(word.word for word in words),
            tuple(word.confidence for word in words),
            prod(final.confidence for final in finals if final.words),
            canonical(" ".join(matches).split()) if matches else None,
        )


class Result(Score):
    """One method on one condition."""

    condition: str
    method: str
    accepted_right: Rate
    accepted_wrong: Rate
    rejected: Rate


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
    options: Options
    verdict: str | None = Field(description="How much loss it survives, if loss was swept")
    answer_calibration: list[Bin]
    word_calibration: list[Bin]


class Evaluation(BaseModel):
    recordings: int
    speakers: int
    seconds: float
    skipped: list[str] = Field(description="Why each unreadable recording was left out")
    warnings: list[str]
    conditions: list[ConditionSummary]
    methods: list[MethodSummary]
    results: list[Result]


def summarise(condition: str, method: str, said: Sequence[Utterance], heard: Sequence[Hearing]) -> Result:
    speakers = [utterance.speaker for utterance in said]
    rejected = np.array([hearing.accepted is None for hearing in heard])
    right = np.array([h.accepted == canonical(u.words) for u, h in zip(said, heard, strict=True)])
    return Result(
        **dict(score([u.words for u in said], [h.words for h in heard], speakers)),
        condition=condition,
        method=method,
        accepted_right=share(right, speakers),
        accepted_wrong=share(~right & ~rejected, speakers),
        rejected=share(rejected, speakers),
    )


def calibrate(pairs: Sequence[tuple[Utterance, Hearing]]) -> tuple[list[Bin], list[Bin]]:
    """How often answers, and words, of each confidence were right."""
    answers = [(h.confidence, h.words == canonical(u.words)) for u, h in pairs if h.words]
    words = [p for u, h in pairs for p in zip(h.word_confidences, right_words(u.words, h.words), strict=True)]
    return _bins(answers), _bins(words)


def _bins(guesses: Sequence[tuple[float, bool]]) -> list[Bin]:
    confidence, right = np.array(guesses, float).reshape(-1, 2).T
    index = np.digitize(confidence, BIN_EDGES)
    members = (index == number for number in np.unique(index))
    return [Bin(count=m.sum(), confidence=confidence[m].mean(), right=right[m].mean()) for m in members]
