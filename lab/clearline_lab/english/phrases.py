"""Short phrases, cut from sentences where a model finds their words.

Callers answer in a word or two, and open corpora hold only a few words that are said alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from clearline.acoustic.interface import AcousticModel
from clearline.answer.phone_graph import Spelling
from clearline.answer.rescoring import PhoneScorer
from clearline.options import Options
from clearline.units import Audio, Floats
from clearline_lab.corpus import Recording

_BLOCK = 40  # samples in one point of the envelope
_DIP = 14.0  # decibels below both neighbours, at which two words can be parted cleanly
_WORST_GAP = 2.5  # nats a phone; past it, the word is mislabelled or misplaced
_FEWEST_PHONES = 3
_FADE = np.linspace(0, 1, 60, dtype=np.float32)


def scores_of(model: AcousticModel, audio: Sequence[Audio]) -> list[Floats]:
    streams = [model.open(Options()) for _ in audio]
    return [scores.values for scores in model.score(streams, audio)]


def phrases(
    model: AcousticModel, sentence: Recording, units: Mapping[str, list[int]], longest: int
) -> Iterator[Recording]:
    """Every run of up to `longest` words with a dip in the sound, or the sentence's edge, at both ends."""
    samples, words, speaker = sentence
    phones, step = model.topology.phones, model.topology.step
    assert phones is not None
    scorer = PhoneScorer(
        scores_of(model, [Audio(samples, np.zeros(len(samples), np.bool_), True)])[0], phones
    )
    columns, path = scorer.align(
        [Spelling(word, tuple(phones.first + u for u in units[word]), False) for word in words]
    )
    sizes = np.array([len(units[word]) for word in words])
    starts, ends = path.searchsorted(2 * (sizes.cumsum() - sizes) + 1), path.searchsorted(2 * sizes.cumsum())
    gaps = np.log(
        scorer.probabilities[:, :-1].max(axis=1) / (scorer.probabilities[range(len(path)), columns] + 1e-30)
    )
    sound = [gaps[a:b].sum() < _WORST_GAP * size for a, b, size in zip(starts, ends, sizes, strict=True)]
    cuts = _cuts(samples, starts * step // _BLOCK, ends * step // _BLOCK)
    for first in range(len(words)):
        for last in range(first + 1, min(first + longest, len(words)) + 1):
            start, end = cuts[first], cuts[last]
            if start is None or end is None or end - start < 4 * step or not all(sound[first:last]):
                continue
            if sizes[first:last].sum() >= _FEWEST_PHONES:
                piece = samples[start:end].copy()
                piece[: len(_FADE)] *= _FADE
                piece[-len(_FADE) :] *= _FADE[::-1]
                yield Recording(piece, words[first:last], speaker)


def _cuts(samples: Floats, starts: Sequence[int], ends: Sequence[int]) -> list[int | None]:
    """The sample at which each word begins, and last the end; None where words run together."""
    power = np.square(np.diff(samples, prepend=0) + 0.3 * samples)[: len(samples) // _BLOCK * _BLOCK]
    level = 10 * np.log10(np.convolve(power.reshape(-1, _BLOCK).mean(axis=1), np.hanning(7), "same") + 1e-12)
    cuts: list[int | None] = [0]
    for (start, end), (next_start, next_end) in pairwise(zip(starts, ends, strict=True)):
        # A phone peaks for one step, somewhere within its sound.
        between = level[max(0, end - 4) : next_start + 2]
        peaks = (
            level[max(0, a - 8) : b].max(initial=-200) for a, b in ((start, end), (next_start, next_end))
        )
        clean = len(between) > 0 and between.min() < min(peaks) - _DIP
        cuts.append((max(0, end - 4) + int(between.argmin())) * _BLOCK + _BLOCK // 2 if clean else None)
    return [*cuts, len(samples)]
