"""Training batches: utterances sent down bad lines and through the serving front end, end to end."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from clearline.acoustic.english.shape import PAST, POSITIONS, TAIL
from clearline.acoustic.interface import FILLERS
from clearline.acoustic.neural.inputs import PLANES, InputStream
from clearline.acoustic.neural.network import FRAMES_A_STEP
from clearline.audio.files import read_audio
from clearline.compensation.cleaning import Cleaner
from clearline.frontend.mel import MelStream, log_mel
from clearline.text import DIGIT_OF
from clearline.units import RATE, Audio, Floats, Longs
from clearline_lab.corpus import Recording, Utterance, without_blanks
from clearline_lab.english.joining import beside
from clearline_lab.english.surroundings import music, surround, tones
from clearline_lab.neural.lines import Lines
from clearline_lab.neural.objective import Span
from clearline_lab.neural.recipe import MEL, STEP
from clearline_lab.neural.strings import Splicer, Spoken, make_clip
from clearline_lab.neural.voice import change_pace, change_speed, other_voice

_TAIL = TAIL * STEP
_NO_SPEECH = 0.03  # share of utterances
_GOOD_LINES = 0.3
# A network that hears only digits after digits takes "thanks" for "six", so other words are joined to them.
_JOINED = {True: 0.6, False: 0.06}  # share of utterances, by whether they are mostly digits
_LONGEST_ASIDE = 2 * RATE


class Batch(NamedTuple):
    frames: Floats
    age: Longs  # of each step, within its utterance
    position: Longs
    steps: list[int]  # of each utterance
    units: list[list[int]]


def planes_of(audio: Audio, rng: np.random.Generator | None = None) -> Floats:
    """Whole steps of the network's input; with `rng`, in another voice and with some bands hidden."""
    padding = (0, _TAIL + -len(audio.samples) % STEP)
    padded = Audio(np.pad(audio.samples, padding), np.pad(audio.lost, padding), True)
    frames = log_mel([MelStream(MEL)], [padded])[0]
    if rng and rng.random() < 0.6:
        frames = frames._replace(mel=other_voice(rng, frames.mel))
    planes = InputStream(MEL.bands).push(frames)[: len(padded.samples) // MEL.hop]
    if rng:
        for start in rng.integers(-100, len(planes), size=len(planes) // 200 + rng.integers(2)):
            band = rng.integers(MEL.bands)
            planes[max(0, start) : start + 150, band : band + rng.integers(1, 5), :2] = 0
    return planes.reshape(len(planes), -1)


def packed(planes: Sequence[Floats], units: Sequence[list[int]], origins: Longs, room: int = 0) -> Batch:
    """The utterances in one row of at least `room` steps. `origins` are their first positions."""
    steps = [len(own) // FRAMES_A_STEP for own in planes]
    spare = max(room - sum(steps), -sum(steps) % PAST)
    frames = np.concatenate([*planes, np.zeros((spare * FRAMES_A_STEP, MEL.bands * PLANES), np.float32)])
    age = np.concatenate([np.arange(count) for count in [*steps, spare]])
    return Batch(frames, age, age + np.repeat([*origins, 0], [*steps, spare]), steps, list(units))


class _Sentences:
    """A corpus that is read as it is drawn, since it may not fit in memory."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._utterances = utterances

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Sequence[str]]:
        path, words, *_ = self._utterances[int(rng.integers(len(self._utterances)))]
        x = change_speed(read_audio(path), np.exp(rng.normal(0, 0.07)))
        if rng.random() < 0.3 and len(x) > RATE // 4:
            x = change_pace(x, np.exp(rng.uniform(-0.25, 0.2)), rng.uniform(0, 0.2), rng.uniform(0, 6.3))
        before, after = (int(RATE * rng.exponential(0.15) * rng.integers(2)) for _ in range(2))
        return np.pad(x, (before, after + STEP)), words


class _SingleWords:
    """A corpus of words said alone, which are spliced into strings."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._words = [*sorted({word for u in utterances for word in u.words}), *FILLERS]
        recordings = without_blanks([Recording(read_audio(u.path), u.words, u.speaker) for u in utterances])
        clips = [make_clip(r, self._words) for r in recordings if len(r.samples) >= RATE // 10]
        self._splicer = Splicer(clips, [1.0] * len(clips), self._words)

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Sequence[str]]:
        spoken = self._splicer.string(rng, int(rng.uniform(1, 5) * RATE))
        return spoken.samples[: spoken.end + 2 * STEP], [self._words[span.word] for span in spoken.spans]


class Batches(Dataset[Batch]):
    def __init__(
        self,
        corpora: Sequence[tuple[Sequence[Utterance], float]],
        units: Mapping[str, list[int]],
        noises: Mapping[str, Sequence[Floats]],
        seconds: float,
        seed: int,
    ) -> None:
        """Each corpus comes with its share of the time. `units` spells every word."""
        self._units, self._seed = units, seed
        self._room = -(-round(seconds * RATE / STEP) // PAST) * PAST
        self._corpora = [
            (_SingleWords if fmean(len(u.words) == 1 for u in own) > 0.9 else _Sentences)(own)
            for own, _ in corpora
        ]
        rng = np.random.default_rng(seed)
        samples = [[corpus.draw(rng)[0] for _ in range(150)] for corpus in self._corpora]
        draws = np.array(
            [share / sum(map(len, own)) for (_, share), own in zip(corpora, samples, strict=True)]
        )
        self._draws = draws / draws.sum()
        # With a little hiss, so that no excerpt is silent.
        talk = [
            (x / (x.std() + 1e-9) + rng.normal(0, 1e-3, len(x))).astype("f4") for own in samples for x in own
        ]
        self._talk, self._lines = np.concatenate(talk), Lines(noises, talk, seed)

    def __getitem__(self, step: int) -> Batch:
        """The same for a given seed and step, so that a resumed run goes on exactly."""
        rng = np.random.default_rng([self._seed, step])
        planes: list[Floats] = []
        units, room, misfits = [], self._room * STEP, 0
        while misfits < 8 and room > RATE:
            x, words = self._draw(rng)
            if rng.random() < _JOINED[2 * sum(word in DIGIT_OF for word in words) > len(words)]:
                x, words = self._with_an_aside(rng, x, words)
            if len(x) + _TAIL + STEP > room and planes:
                misfits += 1
                continue
            if rng.random() < _NO_SPEECH:
                x, words = x[: 3 * RATE], []
            planes.append(planes_of(self._hear(rng, x, bool(words)), rng))
            units.append([unit for word in words for unit in self._units[word]])
            room -= len(planes[-1]) * MEL.hop
        return packed(planes, units, rng.integers(POSITIONS, size=len(planes)), self._room)

    def _draw(self, rng: np.random.Generator) -> tuple[Floats, Sequence[str]]:
        return self._corpora[int(rng.choice(len(self._draws), p=self._draws))].draw(rng)

    def _with_an_aside(
        self, rng: np.random.Generator, x: Floats, words: Sequence[str]
    ) -> tuple[Floats, Sequence[str]]:
        for _ in range(4):
            aside, said = self._draw(rng)
            if len(aside) <= _LONGEST_ASIDE:
                after = rng.random() < 0.7
                return beside(rng, x, aside, after), [*words, *said] if after else [*said, *words]
        return x, words

    def _hear(self, rng: np.random.Generator, x: Floats, speech: bool) -> Audio:
        spans = [Span(0, 0, len(x), False)]
        if speech:
            start = rng.integers(len(self._talk))
            x = surround(rng, x, self._talk.take(np.arange(start, start + len(x)), mode="wrap"))
        elif rng.random() < 0.5:
            x = (music if rng.random() < 0.5 else tones)(rng, len(x))
        else:
            spans = []  # the line then plays one of its own noises
        spoken = Spoken(x, spans, np.zeros(len(x), np.float32), len(x))
        audio, _ = self._lines.damage(rng, spoken, good=rng.random() < _GOOD_LINES)
        return Cleaner().push(audio) if rng.random() < 0.95 else audio
