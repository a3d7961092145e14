"""Calibration: a curve (a, b, c) turns a probability p into sigmoid(a + b logit(p) + c damage)."""

import math

from clearline.acoustic.interface import Curve
from clearline.answer.readings import UNSEEN


def logit(probability: float) -> float:
    probability = min(max(probability, UNSEEN), 1 - UNSEEN)
    return math.log(probability / (1 - probability))


def sigmoid(odds: float) -> float:
    return round(0.5 + 0.5 * math.tanh(odds / 2), 6)


def calibrated(probability: float, damage: float, curve: Curve) -> float:
    offset, slope, per_damage = curve
    return sigmoid(offset + slope * logit(probability) + per_damage * damage)
