"""The report's headline: what the curve of answers accepted rightly shows, and what it cannot."""

from collections.abc import Sequence
from itertools import takewhile

from clearline_lab.scoring import Rate

Curve = Sequence[tuple[float, Rate]]

# The curve counts as level for as long as it comes back this near to its start.
_LEVEL_POINTS = 5


def verdict(accepted_right: Curve, target: float) -> str | None:
    """From rates in per cent at each loss (0 to 1, ascending)."""
    return f"{_shape(accepted_right)} {_against(target, accepted_right)}" if accepted_right else None


def _shape(curve: Curve) -> str:
    percents = [rate.percent for _, rate in curve]
    level = max(i for i, percent in enumerate(percents) if percent >= percents[0] - _LEVEL_POINTS)
    parts = [f"{percents[0]:.1f} % of answers are accepted rightly at {_loss(curve[0])}"]
    if level:
        parts.append(f"at least {min(percents[: level + 1]):.1f} % up to {_loss(curve[level])}")
    if level < len(curve) - 1:
        parts.append(f"{percents[-1]:.1f} % at {_loss(curve[-1])}")
    return ", ".join(parts) + "."


def _against(target: float, curve: Curve) -> str:
    """The target is met or missed only where the whole interval says so."""
    met = list(takewhile(lambda point: point[1].low is not None and point[1].low >= target, curve))
    missed = list(takewhile(lambda point: point[1].high is not None and point[1].high < target, curve[::-1]))
    goal, sure, sentences = f"target of {target:g} %", [], []
    if met:
        sure.append(f"met up to {_loss(met[-1])}" + (", the most tried" if len(met) == len(curve) else ""))
    if missed:
        sure.append(f"missed from {_loss(missed[-1])}")
    if sure:
        sentences.append(f"The {goal} is {' and '.join(sure)}.")
    if unsure := curve[len(met) : len(curve) - len(missed)]:
        where = f"from {100 * unsure[0][0]:g} to" if len(unsure) > 1 else "at"
        subject = "it" if sure else f"the {goal}"
        sentences.append(
            f"The corpus is too small to tell whether {subject} is met {where} {_loss(unsure[-1])}."
        )
    return " ".join(sentences)


def _loss(point: tuple[float, Rate]) -> str:
    return f"{100 * point[0]:g} % loss"
