"""What the phone network's training and serving must agree on."""

import numpy as np

from clearline.lexicon.phones import PHONES
from clearline.units import Floats

UNITS = ("-", *PHONES)  # output columns: CTC's blank, then the phones
AHEAD = (1, 2, 2, 2)  # steps that each layer's attention sees ahead
PAST = 32  # and behind
HEAD = 64  # channels of one attention head
TAPS = 5
TAIL = 3  # steps of silence after a stream, in which the last phones may still come out
POSITIONS = 750  # steps after which the position code starts again


def position_code(width: int) -> Floats:
    """Whisper's sines and cosines, at the middle of each pair of its steps."""
    angles = (2 * np.arange(POSITIONS)[:, None] + 0.5) * 10_000 ** -np.linspace(0, 1, width // 2)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
