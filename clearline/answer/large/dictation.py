"""Free text. The streaming model only finds the speech, and the large one hears it a piece at a time."""

from functools import partial
from math import inf

import numpy as np

from clearline.acoustic.interface import Scores, Topology
from clearline.answer.decoder import OUTAGE_MS
from clearline.answer.large.consulting import Consultant
from clearline.answer.large.interface import Promise, Reply, Request
from clearline.answer.meter import LEVEL, SILENT
from clearline.errors import ClearlineError
from clearline.grammar import Grammar
from clearline.grammar.builtins.dictation import LAST_RESORT
from clearline.options import Options
from clearline.results import Event, Final, Partial, Reason, SpeechStart, Word
from clearline.units import RATE, Floats, Mask

_NEVER = 2**62
_LIVE_PATIENCE, _PATIENCE = 20.0, 240.0  # seconds
_MARGIN_MS = 480  # heard on either side of the speech
_LEAST_SPEECH_MS = 120
# The model hears best with a whole sentence, and its cost grows faster than a piece's length.
_LONG_MS, _BREATH_MS = 10_000, 240  # a piece this long ends at a pause this short
_LONGEST_MS, _CUT_WITHIN_MS = 20_000, 5000  # and one this long, at its last seconds' quietest moment
_QUIET_MS = 160
_WORD_MS = 240  # a gap this long could hide one


def speech_frames(values: Floats, topology: Topology) -> Mask:
    states = values[:, : topology.states]
    odds = np.exp(topology.scale * (states - states.max(axis=1, keepdims=True)))
    speech: Mask = odds[:, ~topology.quiet].sum(axis=1) > odds[:, topology.quiet].sum(axis=1)
    return speech


class Dictation:
    """Stands in for a `Decoder`. Frames count from the stream's sample `first`, whose time is `origin`.

    `cut_short` says that the stream begins amid an answer.
    """

    def __init__(
        self,
        topology: Topology,
        options: Options,
        origin: float,
        grammar: Grammar,
        consultant: Consultant,
        first: int,
        cut_short: bool = False,
    ) -> None:
        self.grammar = grammar
        self._topology, self._options, self._origin = topology, options, origin
        self._consultant, self._first, self._frames = consultant, first, topology.frames
        self.caller = (SILENT, 0.0)
        self._frame = self._deaf_until = 0
        self._gap = self._quiet = 0  # frames of unbroken loss, and of silence heard since the last speech
        self._broken = 0 if cut_short else -_NEVER  # the last frame at which words may have gone missing
        self._deadline = _NEVER
        self._answered = self._timing = False
        self._start = 0  # of the audio that no request has held
        self._levels: list[float] = []  # from there on
        self._restart()

    @property
    def needed(self) -> int:
        """The first frame whose audio may still be asked about."""
        return self._start

    def start_timers(self, sample: int) -> None:
        wait = self._options.no_input_ms
        if wait and not (self._timing or self._began >= 0 or self._answered):
            self._deadline = sample // self._topology.step + self._frames(wait)
        self._timing = True

    def interrupt(self) -> bool:
        speaking = self._began >= 0
        self._restart()
        self._answered, self._deadline, self._deaf_until = True, _NEVER, _NEVER
        return speaking

    def resume(self, sample: int) -> None:
        self._deaf_until = sample // self._topology.step

    @property
    def horizon(self) -> int:
        """A final needs more than this many new samples."""
        frames, ahead = self._frames, self._deadline - self._frame
        if self._began >= 0:
            ahead = min(frames(self._options.incomplete_ms) - self._quiet, frames(OUTAGE_MS) - self._gap)
        return (ahead - 1) * self._topology.step

    def active(self) -> Mask:
        return np.ones(self._topology.states, np.bool_)

    def push(self, scores: Scores, sound: Floats) -> list[Event]:
        events: list[Event] = []
        speech = speech_frames(scores.values, self._topology) & (scores.lost < 1)
        # A gap is as silent as a pause, but no place to cut.
        levels = np.where(scores.lost > 0, 0, sound[:, LEVEL])
        lost = (scores.lost > 0.5).tolist()
        for is_speech, is_lost, level in zip(speech.tolist(), lost, levels.tolist(), strict=True):
            self._frame += 1
            self._gap, self._quiet = (self._gap + 1, self._quiet) if is_lost else (0, self._quiet + 1)
            if self._gap >= self._frames(_WORD_MS):
                self._broken = self._frame
            self._levels.append(level)
            if is_speech and self._frame > self._deaf_until:
                events += self._hear_speech()
            events += self._look()
        return events

    def finish(self, samples: int, tail: Floats) -> list[Event]:
        time = round(self._origin + samples / RATE, 3)
        if self._began >= 0:
            return self._conclude("end", time)
        return [] if self._answered else [Final(status="no-input", reason="end", time=time)]

    def _restart(self) -> None:
        self._began = self._onset = -1  # of the answer, and of the piece
        self._spoken, self._last = 0, self._frame
        self._quiet = 0
        self._words: list[Word] = []
        self._latest: Promise | None = None

    def _time(self, frame: int) -> float:
        return round(self._origin + frame * self._topology.step / RATE, 3)

    def _hear_speech(self) -> list[Event]:
        self._spoken, self._last, self._quiet = self._spoken + 1, self._frame, 0
        if self._onset < 0:
            self._onset = self._frame - 1
        if self._began >= 0 or self._spoken < self._frames(_LEAST_SPEECH_MS):
            return []
        self._began, self._deadline = self._onset, _NEVER
        return [SpeechStart(time=self._time(self._began))]

    def _look(self) -> list[Event]:
        frames, options, quiet = self._frames, self._options, self._quiet
        if self._onset < 0:
            self._drop(self._frame - frames(_MARGIN_MS))
        if self._began < 0:
            if self._onset >= 0 and self._frame - self._last >= frames(_MARGIN_MS):
                self._restart()
            if self._frame < self._deadline:
                return []
            self._answered, self._deadline = True, _NEVER
            return [Final(status="no-input", reason="no-input", time=self._time(self._frame))]
        if quiet >= frames(options.incomplete_ms):
            return self._conclude("silence", self._time(self._frame))
        if self._gap >= frames(OUTAGE_MS):
            return self._conclude("outage", self._time(self._frame))
        over = self._frame - self._began - frames(options.max_speech_ms)
        paused = quiet >= frames(_BREATH_MS)
        if over >= (0 if paused else frames(_CUT_WITHIN_MS) // 2):
            return self._conclude("max-speech", self._time(self._frame), 0 if paused else over)
        length = self._frame - self._start
        if self._onset >= 0 and quiet >= frames(
            _BREATH_MS if length > frames(_LONG_MS) else options.complete_ms
        ):
            return self._send(self._frame - quiet // 3)
        return self._send(self._quietest(frames(_CUT_WITHIN_MS))) if length >= frames(_LONGEST_MS) else []

    def _quietest(self, within: int) -> int:
        width = self._frames(_QUIET_MS)
        levels = np.convolve(self._levels[-within:], np.ones(width), "valid")
        return min(self._frame, self._frame - len(levels) - width // 2 + int(levels.argmin()) + 1)

    def _drop(self, before: int) -> None:
        if before > self._start:
            del self._levels[: before - self._start]
            self._start = before

    def _send(self, end: int) -> list[Event]:
        end, step = min(end, self._last + self._frames(_MARGIN_MS)), self._topology.step
        consultant, repair = self._consultant, self._options.compensation != "none"
        audio = consultant.audio(self._first + self._start * step, self._first + end * step)
        self._latest = consultant.large.submit(
            Request(audio, _LIVE_PATIENCE if consultant.live else _PATIENCE, repair)
        )
        settle = partial(_add_words, self._words, self._time(self._start))
        self._drop(end)
        self._onset = end if self._last > end else -1
        return [consultant.hold(Partial(text=""), self._latest, settle)]

    def _conclude(self, reason: Reason, time: float, cut_within: int = 0) -> list[Event]:
        end = self._quietest(cut_within) if cut_within else self._frame
        events = self._send(end) if self._onset >= 0 else []
        assert self._latest
        final = Final(status="no-match", reason=reason, time=time, large_model="answered")
        if reason == "max-speech":
            self._broken = self._frame
        whole = self._broken < self._began - self._frames(self._options.incomplete_ms)
        settle = partial(_final, self.grammar, self._words, final, self._options.threshold if whole else inf)
        events.append(self._consultant.hold(final, self._latest, settle))
        onset, self._answered = self._onset, True
        self._restart()
        if onset >= 0:  # the cap fell in running speech, so what followed the cut starts the next answer
            self._onset, self._spoken = onset, self._frames(_LEAST_SPEECH_MS)
            events += self._hear_speech()
        return events


def _add_words(words: list[Word], origin: float, reply: Reply | None) -> list[Event]:
    if reply is None:
        raise ClearlineError("busy", "the large model has too much to do, or is restarting")
    words += (
        Word(**said._asdict() | {"start": round(origin + said.start, 3), "end": round(origin + said.end, 3)})
        for said in reply.words
    )
    return [Partial(text=" ".join(word.word for word in words))] if reply.words else []


def _final(grammar: Grammar, words: list[Word], final: Final, least: float, _: Reply | None) -> list[Event]:
    """Each word of another grammar's answer needs the confidence `least`. Free text needs none."""
    meaning = grammar.meaning(said := [word.word for word in words])
    final.words, final.text = words, " ".join(said)
    # Part of a text is worth having, but part of a PIN must not pass for the other grammar's answer.
    if meaning and (meaning.cost >= LAST_RESORT or min(word.confidence for word in words) >= least):
        final.status, final.value, final.grammar = "match", meaning.value, meaning.grammar
        final.confidence = round(sum(word.confidence for word in words) / len(words), 6)
    return [final]
