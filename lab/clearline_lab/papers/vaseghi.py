"""The experiments of Vaseghi and Milner, "Speech recognition in impulsive noise"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clearline.acoustic.classic.features import observe_whole
from clearline.acoustic.classic.parameters import Parameters
from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.units import Floats
from clearline_channel.noise import add_shots
from clearline_lab.classic.hmms import Example, WordHmms
from clearline_lab.classic.noise_model import with_noise
from clearline_lab.classic.strings import alignable, relabel, training_strings
from clearline_lab.corpus import Recording, Utterance
from clearline_lab.papers.study import Accuracies, Finding, Study, accuracy_chart, accuracy_table

_RATES, _SINRS = (1, 5, 10, 20), (30, 20, 10, 0, -10)
_GUNFIRE_RATE, _GUNFIRE_SINRS = 20, (-20, -10, 0, 10)
_CLICK_RATES = (1, 2, 5, 10, 15, 20)


def rate_by_sinr(study: Study) -> Finding:
    """Table 1."""
    methods = {"none": study.method("none")}
    found = {
        f"{rate} %": study.accuracies([study.impulses(rate, sinr) for sinr in _SINRS], methods)["none"]
        for rate in _RATES
    }
    table = accuracy_table("Impulses", [f"{sinr} dB" for sinr in _SINRS], found)
    return Finding("Impulse rate by SINR, with no compensation", table, {})


def declicking(study: Study) -> Finding:
    """Figure 5."""
    methods = {"none": study.method("none"), "declick": study.method("declick")}
    found = study.accuracies([study.impulses(rate, 0) for rate in _CLICK_RATES], methods)
    title = "Click removal at 0 dB SINR"
    table = accuracy_table("Method", [f"{rate} %" for rate in _CLICK_RATES], found)
    return Finding(title, table, {"declick": accuracy_chart(title, "Impulses, %", _CLICK_RATES, found)})


def model_combination(study: Study) -> Finding:
    """Figure 4. The noise model, and the matched model, are made anew for each SINR."""
    shots = study.training_shots
    matched = _matched(study.parameters, study.training, shots, study.seed) if study.training else None
    found: Accuracies = {}
    for sinr in _GUNFIRE_SINRS:
        combined = study.save(f"pmc{sinr}", with_noise(study.parameters, shots, _GUNFIRE_RATE / 100, sinr))
        methods = {"none": study.method("none"), "PMC": study.method("pmc", model=combined)}
        if matched:
            methods["matched"] = study.method("none", model=study.save(f"matched{sinr}", next(matched)))
        for name, rates in study.accuracies([study.gunfire(_GUNFIRE_RATE, sinr)], methods).items():
            found.setdefault(name, []).extend(rates)
    title = f"Model combination in gunfire at {_GUNFIRE_RATE} %"
    table = accuracy_table("Method", [f"{sinr} dB" for sinr in _GUNFIRE_SINRS], found)
    return Finding(title, table, {"pmc": accuracy_chart(title, "SINR, dB", _GUNFIRE_SINRS, found)})


def _matched(
    parameters: Parameters, training: Sequence[Utterance], shots: Floats, seed: int
) -> Iterator[Parameters]:
    """For each SINR, the model retrained on noisy speech that was aligned while it was clean."""
    rng, settings = np.random.default_rng(seed), parameters.settings
    recordings = [
        Recording(read_audio(u.path), relabel(u.words, settings.words), u.speaker) for u in training
    ]
    known = [r for r in recordings if len(r.samples) and set(r.words) <= set(settings.words)]
    strings = alignable(list(training_strings(rng, known, {})), settings.word_states, settings.mel.hop)
    if not strings:
        raise ClearlineError("bad-corpus", "the training corpus holds none of the model's words")

    def hmms_of(audio: Iterator[Floats]) -> WordHmms:
        examples = [
            Example.of(
                observe_whole(parameters.front_end, samples, None).features, string.words, settings.words
            )
            for samples, string in zip(audio, strings, strict=True)
        ]
        hmms = WordHmms(examples, len(settings.words), settings.word_states, settings.silence_states)
        hmms.gaussians, hmms.stay = parameters.gaussians, parameters.stay
        return hmms

    clean = hmms_of(string.samples for string in strings)
    clean.realign()
    for sinr in _GUNFIRE_SINRS:
        noisy = hmms_of(
            add_shots(rng, string.samples, shots, _GUNFIRE_RATE / 100, sinr) for string in strings
        )
        noisy.paths = clean.paths
        for _ in range(5):
            noisy.estimate()
        yield replace(parameters, gaussians=noisy.gaussians)
