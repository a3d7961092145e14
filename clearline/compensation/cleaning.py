"""What `auto` does to samples before the neural model's front end, in serving and in training alike."""

from clearline.compensation.bursts import BurstEraser
from clearline.compensation.declick import Declicker
from clearline.compensation.edges import EdgeFader
from clearline.units import Audio


class Cleaner:
    def __init__(self) -> None:
        self._bursts, self._clicks, self._edges = BurstEraser(), Declicker(), EdgeFader()

    def push(self, audio: Audio) -> Audio:
        return self._edges.push(self._clicks.push(self._bursts.push(audio)))
