"""What the phone network's training and serving must agree on."""

import numpy as np

from clearline.units import Floats

# Output columns: CTC's blank, then ARPAbet without stress. AX is the unstressed AH.
UNITS = tuple(
    "- AA AE AH AO AW AX AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH".split()
)
AHEAD = (1, 2, 2, 2)  # steps that each layer's attention sees ahead
PAST = 32  # and behind
HEAD = 64  # channels of one attention head
TAPS = 5
POSITIONS = 750  # steps after which the position code starts again


def position_code(width: int) -> Floats:
    """Whisper's sines and cosines, at the middle of each pair of its steps."""
    angles = (2 * np.arange(POSITIONS)[:, None] + 0.5) * 10_000 ** -np.linspace(0, 1, width // 2)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
