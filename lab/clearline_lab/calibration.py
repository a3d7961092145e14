"""Fitting a model's confidence to how often it is right, on held-out speakers over clean and bad lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import open_model
from clearline.acoustic.modelfile import ModelFile
from clearline.grammar.limits import MOST_DIGITS
from clearline.options import Options
from clearline.results import Final
from clearline.text import DIGIT_WORDS
from clearline.transcription import transcribe_audio
from clearline.units import Audio, Doubles, Floats
from clearline_channel import Channel
from clearline_channel.noise import add_background
from clearline_lab.corpus import Recording, Utterance, development_cards, development_strings
from clearline_lab.scoring import canonical, right_words

_FEWEST_STRINGS, _MOST_STRINGS = 40, 500
_CARDS, _SLIPS = 240, 0.2
LINES: tuple[dict[str, object], ...] = (
    {},
    {"loss": 0.1, "burst": 2},
    {"loss": 0.3, "burst": 3},
    {"loss": 0.2, "burst": 3, "fill": "conceal"},
    {"loss": 0.15, "burst": 3, "fill": "cut"},
    {"noise": "bursts", "noise_rate": 0.3},
    {"noise": "shots", "noise_rate": 0.2, "sinr_db": -10},
    {"noise": "impulses", "noise_rate": 0.05},
)
Trial = tuple[float, float, bool]  # probability, damage, whether it was right


def calibrate(path: Path, held_out: Sequence[Utterance], noises: Mapping[str, Sequence[Floats]]) -> bool:
    """Rewrite the model file with its calibration, or return False if there is too little speech."""
    file = ModelFile.read(path)
    raw = replace(file, settings={k: v for k, v in file.settings.items() if not k.endswith("calibration")})
    model = open_model(raw)
    vocabulary = model.topology.vocabulary
    knows_digits = set(DIGIT_WORDS) <= set(vocabulary)
    strings = development_strings(held_out, vocabulary)[:_MOST_STRINGS]
    if len(strings) < _FEWEST_STRINGS:
        return False
    rng = np.random.default_rng(0)
    backgrounds = [x for kind in noises.values() for x in kind if len(x) > 20_000 and x.any()]
    answers: list[Trial] = []
    words: list[Trial] = []
    counted: list[Trial] = []
    for line in LINES:
        audio = damaged(rng, strings, line, backgrounds)
        for string, final in _matches(strings, audio, ["words"] * len(strings), model):
            answers.append(_trial(string, final))
            verdicts = zip(final.words, right_words(string.words, final.text.split()), strict=True)
            words += [(word.confidence, word.damage, right) for word, right in verdicts]
        if knows_digits:
            counted += starmap(_trial, _matches(strings, audio, length_grammars(rng, strings), model))
    if len(answers) < _FEWEST_STRINGS:
        return False
    fitted = {"calibration": _fit(answers) + _fit(words)}
    if len(counted) >= _FEWEST_STRINGS:
        fitted["length_calibration"] = _fit(counted)
    cards = development_cards(held_out, _CARDS, _SLIPS) if knows_digits else []
    checked: list[Trial] = []
    for line in LINES:
        audio = damaged(rng, cards, line, backgrounds)
        checked += starmap(_trial, _matches(cards, audio, ["card"] * len(cards), model))
    if len(checked) >= _FEWEST_STRINGS:
        fitted["card_calibration"] = _fit(checked)
    replace(raw, settings=raw.settings | fitted).write(path)
    return True


def damaged(
    rng: np.random.Generator,
    strings: Sequence[Recording],
    line: Mapping[str, object],
    backgrounds: Sequence[Floats],
) -> list[Audio]:
    audio = []
    for index, (samples, _, _) in enumerate(strings):
        if backgrounds and rng.random() < 0.2:
            samples = add_background(rng, samples, backgrounds[int(rng.integers(len(backgrounds)))], 10)
        audio.append(Channel(None, connection=index, **line).degrade(samples))
    return audio


def length_grammars(rng: np.random.Generator, strings: Sequence[Recording]) -> list[str]:
    """Callers sometimes say a digit too few or too many, and the curve must not take those on trust."""
    slips = rng.choice([-1, 0, 1], len(strings), p=[_SLIPS / 2, 1 - _SLIPS, _SLIPS / 2])
    lengths = np.clip([len(string.words) for string in strings] + slips, 1, MOST_DIGITS)
    return [f"digits?length={length}" for length in lengths]


def _matches(
    strings: Sequence[Recording], audio: Sequence[Audio], grammars: Sequence[str], model: AcousticModel
) -> Iterator[tuple[Recording, Final]]:
    """The strings that gave one answer, and that fits their grammar."""
    for grammar in dict.fromkeys(grammars):
        own = [index for index, other in enumerate(grammars) if other == grammar]
        heard = transcribe_audio([audio[i] for i in own], Options(grammar=grammar, threshold=0), model)
        for index, finals in zip(own, heard, strict=True):
            if len(finals) == 1 and finals[0].status == "match":
                yield strings[index], finals[0]


def _trial(string: Recording, final: Final) -> Trial:
    damage = float(np.mean([word.damage for word in final.words]))
    return final.confidence, damage, canonical(final.text.split()) == canonical(string.words)


def _fit(trials: Sequence[Trial]) -> list[float]:
    """Logistic regression, drawn gently towards leaving the probability as it is."""
    probability, damage, right = np.array(trials, float).T
    features = np.column_stack((np.ones_like(damage), logit(np.clip(probability, 1e-5, 1 - 1e-5)), damage))
    unchanged = np.array([0.0, 1.0, 0.0])

    def cost(weights: Doubles) -> float:
        misfit = np.logaddexp(0, (1 - 2 * right) * (features @ weights)).sum()
        return float(misfit + 0.5 * np.square(weights - unchanged).sum())

    # Damage may only lower confidence, whatever a small sample suggests.
    fitted = minimize(cost, unchanged, bounds=[(None, None), (0.05, None), (None, 0)]).x
    return [round(float(weight), 4) for weight in fitted]
