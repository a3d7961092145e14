"""From one stream's scores to its events. Timers count frames, which is media time.

The searches run freely up to the first frame at which an answer could be over, and are looked at only there.
Those frames follow from the scores alone, so cutting the stream differently changes no final.
"""

from collections.abc import Callable

import numpy as np

from clearline.acoustic.interface import Scores, Topology
from clearline.answer.caller import FAINT, caller_level, cut_in_a_word, seconds_since_voice
from clearline.answer.decision import decide, written
from clearline.answer.hearing import Hearing
from clearline.answer.meter import SILENT
from clearline.answer.preparing import compiled
from clearline.answer.readings import Reading
from clearline.grammar.language import NO_ROOM
from clearline.options import Options
from clearline.results import Event, Final, Partial, Reason, SpeechStart
from clearline.search.viterbi import Progress
from clearline.units import RATE, Floats, Mask

_NEVER = 2**62
_GRACE_MS = 500  # the cap waits this long for a word to end
_IDLE_MS = 5000  # a search that has heard nothing starts again, which bounds its memory
OUTAGE_MS = 2000  # of unbroken loss, after which an answer is given up
_SYLLABLE_MS = 320
_UNFINISHED = 2.5  # times the usual wait, after what is more likely only the start of an answer
_FORGETTING = 1.0  # decibels a second, of the caller's level in their last answer


class Decoder:
    def __init__(self, topology: Topology, options: Options, origin: float, cut_short: bool = False) -> None:
        """`cut_short` says that the stream begins amid an answer."""
        self._topology = topology
        self._options = options
        self._origin = origin
        ready = compiled(options, topology)
        self.grammar, listener = ready.grammar, ready.listener(topology)
        self._complete, self._incomplete = map(topology.frames, (options.complete_ms, options.incomplete_ms))
        self._longest = topology.frames(options.max_speech_ms)
        self._hearing = Hearing(topology, listener, self._incomplete)
        self._frame, self._partial = 0, ""
        self._deadline = _NEVER  # of the no-input timer
        self._deaf_until = self._waited = 0
        self._answered = self._timing = False
        self.caller = (SILENT, 0.0)  # their level in the last answer that was accepted, and its time
        self.earlier: Floats | None = None  # the meter's blocks for what came just before the stream
        self.review: Callable[[Final, Hearing, int], None] | None = None  # sees each whole answer
        self._restart(cut_short)
        if not options.hold_timers:
            self.start_timers(0)

    @property
    def needed(self) -> int:
        """The first frame of the present search."""
        return self._frame - self._hearing.frames

    def start_timers(self, sample: int) -> None:
        wait = self._options.no_input_ms
        if wait and not (self._timing or self._speaking or self._answered):
            self._deadline = sample // self._topology.step + self._topology.frames(wait)
        self._timing = True

    def interrupt(self) -> bool:
        """Drop the answer under way and ignore speech until `resume`. Says whether speech had started."""
        speaking = self._speaking
        self._restart()
        self._answered, self._deadline, self._deaf_until = True, _NEVER, _NEVER
        return speaking

    def resume(self, sample: int) -> None:
        self._deaf_until = sample // self._topology.step

    @property
    def horizon(self) -> int:
        """New samples that can wait without delaying a final. Up to two frames may be in earlier stages.

        Amid speech the next look is no reason to hurry. Half the wait allows for a change of best path. A
        greater change, or an outage, may bring a final sooner, so a driver still needs its own beat.
        """
        frames, look = self._hearing.frames, _NEVER
        if self._speaking or self._stirred:
            silent = min(self._complete, self._incomplete) // 2 - int(self._quiet)
            look = max(self._look_at - frames, min(silent, self._began + self._longest - frames))
        return (min(look, self._deadline - self._frame) - 2) * self._topology.step

    def active(self) -> Mask:
        """Which score columns hold a token."""
        active = np.zeros(self._topology.states, np.bool_)
        active[self._hearing.listener.searches[-1].live_columns()] = active[self._topology.silences] = True
        return active

    def push(self, scores: Scores, sound: Floats) -> list[Event]:
        """`sound` holds the meter's row for each frame."""
        events: list[Event] = []
        first, end, hearing = self._frame, self._frame + len(scores.values), self._hearing
        self._frame = max(first, min(end, self._deaf_until))
        while self._frame < end:
            stop = min(end, self._deadline, self._frame + self._look_at - hearing.frames)
            span, self._frame = slice(self._frame - first, stop - first), stop
            hearing.push(Scores(*(part[span] for part in scores)), sound[span])
            progress = hearing.progress()
            self._quiet, self._stirred = progress.quiet, progress.onset >= 0
            if progress.began >= 0 and not self._speaking:
                events.append(self._begin(progress.began, progress.onset))
            if hearing.frames == self._look_at:
                events += self._look(progress)
            if self._frame >= self._deadline:
                # The caller may be speaking into an outage.
                if scores.lost[span.stop - 1] > 0.5 and self._waited < 2 * self._topology.frames(OUTAGE_MS):
                    self._deadline, self._waited = self._frame + 1, self._waited + 1
                else:
                    events.append(self._no_input("no-input"))
                    self._answered, self._deadline = True, _NEVER
        if self._speaking and end > first:
            text = " ".join(map(written, hearing.listener.partial()))
            if text != self._partial:
                self._partial = text
                events.append(Partial(text=text))
        return events

    def finish(self, samples: int, tail: Floats) -> list[Event]:
        """The last final, unless an earlier one was the last thing said.

        `samples` is the stream's length, and `tail` its last few.
        """
        hearing = self._hearing
        if self._speaking or (hearing.frames and self._has_words(hearing.progress())):
            end = hearing.frames - self._frame + samples // self._topology.step
            best = hearing.verdict().readings[0]
            cut = self._may_go_on(best, end) and cut_in_a_word(tail, hearing.heard.sound, best.words, end)
            final = self._spoken("end", not cut)
        elif self._answered:
            return []
        else:
            final = self._no_input("end")
        final.time = round(self._origin + samples / RATE, 3)
        return [final]

    @property
    def _speaking(self) -> bool:
        return self._began >= 0

    def _time(self, frame: int) -> float:
        """Of a frame of the present search."""
        return round(self._origin + (self.needed + frame) * self._topology.step / RATE, 3)

    def _may_go_on(self, best: Reading, end: int) -> bool:
        """Whether a hang-up at frame `end` could have hidden a word, or most of one: "no(t yet)"."""
        if not (best.meaning and best.words):
            return False
        brief = end - best.words[-1].start < self._topology.frames(_SYLLABLE_MS)
        unchecked = self._topology.phones is not None and best.meaning.check == "none"
        return best.meaning.more > NO_ROOM or (brief and unchecked)

    def _began_earlier(self, frame: int, level: float, complete: bool) -> bool:
        """Whether the caller spoke before the stream, and has paused too briefly since to end an answer."""
        if self.earlier is None:
            return False
        pause = seconds_since_voice(self.earlier, level) + self._time(frame) - self._origin
        return 1000 * pause < (self._options.complete_ms if complete else self._options.incomplete_ms)

    def _has_words(self, progress: Progress) -> bool:
        return not progress.idle and bool(self._hearing.verdict().readings[0].words)

    def _begin(self, frame: int, onset: int) -> SpeechStart:
        self._began, self._deadline = frame, _NEVER
        return SpeechStart(time=self._time(onset))

    def _look(self, progress: Progress) -> list[Event]:
        """End the answer if it is over, or else choose when to look again."""
        events: list[Event] = []
        frames, wait = self._hearing.frames, min(self._complete, self._incomplete)
        if progress.quiet >= wait and (self._speaking or progress.onset >= 0):
            wait = self._patience(progress.quiet)
            if progress.quiet >= wait and not self._speaking:
                if not self._has_words(progress):
                    self._restart()
                    return []
                events.append(self._begin(frames, progress.onset))
        ahead = wait - progress.quiet if progress.quiet < wait else wait
        if not self._speaking:
            if frames >= self._topology.frames(_IDLE_MS) * (1 if progress.idle else 4):
                self._restart()
                return []
        elif reason := self._ending(progress, wait):
            events.append(self._spoken(reason))
            self._answered = True
            self._restart(cut_short=reason == "max-speech")
            return events
        else:
            ahead = min(ahead, self._began + self._longest - frames)
        self._look_at = frames + max(1, int(min(ahead, self._complete, self._incomplete, self._longest)))
        return events

    def _patience(self, quiet: float) -> int:
        """The silence that ends the answer as it stands."""
        if quiet < self._incomplete and not self._hearing.listener.may_be_complete():
            return self._incomplete
        best = self._hearing.verdict().readings[0]
        meaning = best.meaning
        if best.hesitant or (meaning and meaning.unfinished):
            return round(_UNFINISHED * self._incomplete)
        return self._complete if meaning and meaning.complete else self._incomplete

    def _ending(self, progress: Progress, wait: int) -> Reason | None:
        spoken, outage = self._hearing.frames - self._began, self._topology.frames(OUTAGE_MS)
        if progress.quiet >= wait and (progress.onset >= 0 or spoken >= wait):
            return "silence"
        if (self._hearing.lost[-outage:] > 0.5).sum() == outage:
            return "outage"
        grace = 0 if progress.between or progress.quiet else self._topology.frames(_GRACE_MS)
        return "max-speech" if spoken >= self._longest + grace else None

    def _restart(self, cut_short: bool = False) -> None:
        self._hearing.restart()
        self._began, self._partial, self._cut_short = -1, "", cut_short
        # The best path's silence, and whether it holds speech: a doubtful word starts only with its final.
        self._quiet, self._stirred = 0.0, False
        self._look_at = min(self._complete, self._incomplete, self._longest)

    def _no_input(self, reason: Reason) -> Final:
        return Final(status="no-input", reason=reason, time=self._time(self._hearing.frames))

    def _spoken(self, reason: Reason, whole: bool = True) -> Final:
        hearing, options, now = self._hearing, self._options, self._time(self._hearing.frames)
        verdict = hearing.verdict()
        spans, meaning = verdict.readings[0].words, verdict.readings[0].meaning
        decision = decide(verdict, self._topology, hearing.heard.damage, hearing.lost, self._time(0), options)
        # An answer that the cap or an outage cut short may be only the start of one.
        if reason in ("max-speech", "outage") and not (meaning and meaning.complete):
            whole = False
        # And what follows the cap or a new question without a pause is only the end of one.
        if self._cut_short and spans and spans[0].start < self._incomplete:
            whole = False
        level = caller_level(hearing.heard.sound, spans)
        if meaning and spans and self._began_earlier(spans[0].start, level, meaning.complete):
            whole = False
        # A whole answer far below the last one is the prompt's echo, or someone else's.
        if SILENT < level < self.caller[0] - _FORGETTING * (now - self.caller[1]) - FAINT:
            whole = False
        accepted = meaning if whole and spans and decision.confidence >= options.threshold else None
        if accepted:
            self.caller = (level, now)
        final = Final(
            status="match" if accepted else "no-match",
            text=" ".join(word.word for word in decision.words),
            value=accepted.value if accepted else None,
            grammar=accepted.grammar if accepted else None,
            confidence=decision.confidence if whole else 0.0,
            reason=reason,
            time=now,
            words=decision.words,
            alternatives=decision.alternatives if whole else [],
        )
        if whole and self.review:
            self.review(final, hearing, self.needed)
        return final
