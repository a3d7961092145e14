"""One answer under way: its searches, and the frames that they have heard."""

import numpy as np

from clearline.acoustic.interface import Scores, Topology
from clearline.answer.caller import faint_frames, far_from, silence
from clearline.answer.curves import logit, sigmoid
from clearline.answer.meter import clipped_share
from clearline.answer.phone_graph import PHONE_BONUS
from clearline.answer.readings import Heard, Listener, Verdict
from clearline.search.viterbi import Progress
from clearline.units import Floats

_CLIPPING_COST = 4.0  # log odds, were every sample clipped
_GUESSABLE_MS = 320  # further into a gap, the networks only make words up
_WHOLLY_LOST = 0.9


class Hearing:
    def __init__(self, topology: Topology, listener: Listener, remembered: int) -> None:
        """Loss is kept for `remembered` frames past a restart: it could have held the next answer's start."""
        self._topology, self.listener, self._remembered = topology, listener, remembered
        self._lost: list[Floats] = [np.zeros(0, np.float32)]
        self.restart()

    def restart(self) -> None:
        for search in self.listener.searches:
            search.restart()
        self.frames, self._lost = 0, [self.lost[-self._remembered :]]
        self._heard: list[Heard] = []
        self._verdict: Verdict | None = None

    def push(self, scores: Scores, sound: Floats) -> None:
        # A copy, or one quiet call would keep a whole batch's scores alive.
        values = scores.values.copy()
        if (phones := self._topology.phones) and scores.lost.any():
            # Where nothing was heard, the bonus would make phones up.
            values[scores.lost > _WHOLLY_LOST, phones.first + 1 :] -= PHONE_BONUS
        for search in self.listener.searches:
            search.advance(values, scores.lost)
        self._heard.append(Heard(values, scores.damage, sound))
        self._lost.append(scores.lost)
        self.frames, self._verdict = self.frames + len(sound), None

    @property
    def heard(self) -> Heard:
        if len(self._heard) > 1:
            self._heard = [Heard(*map(np.concatenate, zip(*self._heard, strict=True)))]
        return self._heard[0]

    @property
    def lost(self) -> Floats:
        """For each frame, after some from before the restart."""
        if len(self._lost) > 1:
            self._lost = [np.concatenate(self._lost)]
        return self._lost[0]

    def progress(self) -> Progress:
        """Speech begins when either search is sure of it, and silence counts only while both hear it."""
        first, *others = (search.progress() for search in self.listener.searches)
        for other in others:
            earlier = min(first, other, key=lambda one: (one.began < 0, one.began, one.onset < 0))
            between, idle = first.between and other.between, first.idle and other.idle
            first = Progress(earlier.began, earlier.onset, min(first.quiet, other.quiet), between, idle)
        return first

    def verdict(self) -> Verdict:
        if self._verdict is None:
            values, _, sound = self.heard
            lost = self.lost[-self.frames :]
            if (faint := faint_frames(sound, lost, self.listener.leading(), self._topology)) is not None:
                silence(values, faint, self._topology)
                for search in self.listener.searches:
                    search.again(values, lost)
            if self._topology.phones and lost.any():
                deep_in_a_gap = far_from(lost <= _WHOLLY_LOST, self._topology.frames(_GUESSABLE_MS))
                silence(values, deep_in_a_gap, self._topology)
            verdict = self.listener.verdict(self.heard)
            # No model is as right as it thinks on speech that has lost its peaks.
            if verdict.confidence and (clipped := clipped_share(sound)):
                verdict = verdict._replace(
                    confidence=sigmoid(logit(verdict.confidence) - _CLIPPING_COST * clipped)
                )
            self._verdict = verdict
        return self._verdict
