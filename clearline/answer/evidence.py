"""From how well an answer fits the sound to the probability that it is right.

With any word possible, something in a grammar always sounds a little like what was said. So the answer is
held against the free path, the likeliest unit of each frame whatever the grammar wants. The gap between the
two, the margin to the next value and the damage go to the judge, which the model file holds: a few logistic
tests, all of which a right answer must pass. It is fitted on many grammars at once, and knows none of them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clearline.units import Doubles, Floats


class Evidence(NamedTuple):
    """Gaps are in nats. Most fields are square roots or logs, so that none has a long tail."""

    margin: float  # log odds of the answer against all other readings
    phones: float
    gap: float  # in all
    gap_a_phone: float
    worst_word: float  # the largest gap of one word
    worst_word_a_phone: float
    worst_frame: float
    unexplained: float  # the gap in frames that the answer leaves blank
    cost_a_phone: float  # minus the answer's log probability
    blur_a_phone: float  # and the free path's, which says how unsure the network is of anything
    known_share: float  # of the phones, those in words that the whole-word network knows
    known_cost: float  # its cost for each such word
    known_as_other: float  # and how far it takes those words for other speech
    damage: float


def judged(judge: Mapping[str, Floats], evidence: Doubles) -> Doubles:
    """The probability that the answer is right, for one `Evidence` or for rows of them."""
    passed: Doubles = (0.5 + 0.5 * np.tanh((evidence @ judge["weights"] + judge["offsets"]) / 2)).prod(
        axis=-1
    )
    return passed
