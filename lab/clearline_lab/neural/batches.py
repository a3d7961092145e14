"""Training batches: spliced strings, sent down bad lines and through the serving front end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from clearline.acoustic.interface import FILLERS, NOISE
from clearline.acoustic.neural.inputs import InputStream
from clearline.acoustic.neural.network import FRAMES_A_STEP
from clearline.compensation.cleaning import Cleaner
from clearline.errors import ClearlineError
from clearline.frontend.mel import Frames, MelStream, log_mel
from clearline.units import RATE, Audio, Floats
from clearline_lab.corpus import Recording, without_blanks
from clearline_lab.neural.lines import EVENTS, Lines
from clearline_lab.neural.objective import Span
from clearline_lab.neural.recipe import MEL, STEP, NeuralRecipe
from clearline_lab.neural.strings import Clip, Splicer, Spoken, make_clip
from clearline_lab.neural.voice import other_voice

_EVENT_SHARE = 0.02
_SHORTEST = RATE // 10
_ECHO_SECONDS = 38_400  # of audio that waits to be used again, in about 550 MB


class Labels(NamedTuple):
    spans: list[Span]
    loud: Floats  # a step


class Batches(Dataset[list[tuple[Floats, Labels]]]):
    def __init__(
        self,
        corpora: Sequence[tuple[Sequence[Recording], float]],
        words: Sequence[str],
        noises: Mapping[str, Sequence[Floats]],
        recipe: NeuralRecipe,
    ) -> None:
        """Each corpus comes with its share of the draws."""
        self._recipe = recipe
        self._steps = round(recipe.string_seconds * RATE / STEP)
        self._length = (self._steps - recipe.blocks + 1) * STEP
        events = [Recording(x[:RATE], (NOISE,), NOISE) for kind in EVENTS for x in noises.get(kind, [])]
        clips: list[Clip] = []
        weights: list[float] = []
        real = range(len(words) - len(FILLERS))
        for recordings, share in [*corpora, (events, _EVENT_SHARE * sum(share for _, share in corpora))]:
            own = [make_clip(r, words) for r in without_blanks(recordings) if len(r.samples) >= _SHORTEST]
            # Within a corpus, clips are drawn more often the more of them is vocabulary.
            worth = [0.3 + sum(word in real for word in clip.words) / max(1, len(clip.words)) for clip in own]
            clips += own
            weights += (np.array(worth) * share / max(sum(worth), 1e-9)).tolist()
        usable = {word for clip in clips if clip.end - clip.start < self._length for word in clip.words}
        if missing := [words[word] for word in real if word not in usable]:
            message = f"no training utterance shorter than string_seconds ({recipe.string_seconds}) holds"
            raise ClearlineError("bad-corpus", f"{message} {missing[0]!r}")
        self._splicer = Splicer(clips, weights, words)
        talk = [clip for clip in clips if not any(word in real for word in clip.words)] or clips
        self._lines = Lines(noises, [clip.samples[clip.start : clip.end] for clip in talk], recipe.seed)
        # Odd, so that odd steps repeat even ones.
        self._echo_after = 2 * int(_ECHO_SECONDS / (recipe.batch * recipe.string_seconds)) + 1
        self._heard: dict[int, list[tuple[Frames, Labels]]] = {}

    def __getitem__(self, step: int) -> list[tuple[Floats, Labels]]:
        """Planes and labels, in pairs that are one string down two lines.

        They are the same for a given seed and step, so that a resumed run goes on exactly.
        """
        # Making audio costs as much as learning from it, so each batch comes twice, in different voices.
        source = step - self._echo_after if step % 2 and step >= self._echo_after else step
        heard = self._heard.pop(source, None)
        if heard is None:
            rng = np.random.default_rng([self._recipe.seed, source])
            strings = [self._string(rng) for _ in range(0, self._recipe.batch, 2)]
            heard = [self._hear(rng, strings[row // 2]) for row in range(self._recipe.batch)]
        if step % 2 == 0:
            self._heard[source] = heard
        rng = np.random.default_rng([self._recipe.seed, step, 1])
        return [(self._planes(rng, frames), labels) for frames, labels in heard]

    def _string(self, rng: np.random.Generator) -> Spoken:
        if rng.random() < 0.02:
            nothing = np.zeros(self._length, np.float32)
            return Spoken(nothing, [], nothing, 0)
        return self._splicer.string(rng, self._length)

    def _hear(self, rng: np.random.Generator, spoken: Spoken) -> tuple[Frames, Labels]:
        audio, spoken = self._lines.damage(rng, spoken)
        if rng.random() < 0.9:
            audio = Cleaner().push(audio)
        padding = (0, self._steps * STEP - len(audio.samples))
        padded = Audio(np.pad(audio.samples, padding), np.pad(audio.lost, padding), True)
        loud = np.pad(spoken.loud, (0, self._length - len(spoken.loud))).reshape(-1, STEP).mean(axis=1) > 0.5
        return log_mel([MelStream(MEL)], [padded])[0], Labels(spoken.spans, loud.astype(np.float32))

    def _planes(self, rng: np.random.Generator, frames: Frames) -> Floats:
        if rng.random() < 0.7:
            frames = frames._replace(mel=other_voice(rng, frames.mel))
        planes = InputStream(MEL.bands).push(frames)
        for _ in range(rng.integers(3)):
            band, start = rng.integers(MEL.bands), rng.integers(len(planes)) - len(planes) // 3
            planes[max(0, start) : start + 2 * len(planes) // 3, band : band + rng.integers(1, 6), :2] = 0
        return planes[: self._steps * FRAMES_A_STEP]
