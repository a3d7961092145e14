"""Ding's figure 1: how well D(t) tells clean frames from corrupted ones."""

import numpy as np

from clearline.acoustic.classic.mixtures import best_state, density_matrix, expand
from clearline.acoustic.classic.model import ClassicModel
from clearline.acoustic.classic.parameters import Parameters
from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.frontend.mel import MelSettings, MelStream, log_mel
from clearline.transcription import transcribe_audio
from clearline.units import Audio, Floats, Mask
from clearline_lab.evaluation.damage import damage
from clearline_lab.papers.study import Finding, Study
from clearline_lab.plots import COLOURS, new_axes, to_svg
from clearline_lab.tables import Table

_MOST_RECORDINGS = 40
_CORRUPTED = 0.5  # of a frame's window


class _Recorder(ClassicModel):
    """Notes D(t) for several sub-vectors, over the states that the search has active."""

    def __init__(self, parameters: Parameters, widths: list[int]) -> None:
        super().__init__(parameters)
        _, means, variances = parameters.gaussians
        self._matrices = {
            width: density_matrix(means[..., :width], variances[..., :width]) for width in widths
        }
        self.noted: list[Floats] = []

    def soft_decision(self, statics: Floats, active: Mask | None) -> Floats:
        weights = self.parameters.gaussians.log_weights
        best = [
            best_state(expand(statics[:, :n]) @ matrix, weights, active)
            for n, matrix in self._matrices.items()
        ]
        self.noted.append(np.column_stack(best))
        return super().soft_decision(statics, active)


def histograms(study: Study) -> Finding:
    settings = study.parameters.settings
    widths = sorted({3, 4, 5, settings.cepstra.count})
    recorder = _Recorder(study.parameters, widths)
    shares = []
    for number, utterance in enumerate(study.corpus[:: -(-len(study.corpus) // _MOST_RECORDINGS)]):
        clean = read_audio(utterance.path)
        noisy = damage(clean, study.bursts(20), number)
        transcribe_audio([noisy], study.method("afop", "likelihood"), recorder)
        shares.append(_touched(settings.mel, noisy.samples != clean))
    share = np.concatenate(shares)
    if not (share == 0).any() or not (share > _CORRUPTED).any():
        raise ClearlineError("bad-corpus", "the corpus holds too little sound for histograms")
    best = np.concatenate(recorder.noted)
    rows, charts = [], {}
    for width, values in zip(widths, best.T, strict=True):
        name, clean, corrupted = f"C0 to C{width - 1}", values[share == 0], values[share > _CORRUPTED]
        means = (f"{group.mean():.1f} ± {group.std():.1f}" for group in (clean, corrupted))
        rows.append([name, *means, f"{equal_error_rate(clean, corrupted):.0f} %"])
        charts[f"likelihood-c0-c{width - 1}"] = _chart(name, clean, corrupted)
    table = Table(["Sub-vector", "Clean frames", "Corrupted frames", "Equal error rate"], rows)
    return Finding("D(t) in white-noise bursts at 20 %", table, charts)


def _touched(mel: MelSettings, changed: Mask) -> Floats:
    """The share of each frame's window that changed, which the front end works out for lost samples."""
    return log_mel([MelStream(mel)], [Audio(np.zeros(len(changed), np.float32), changed, last=True)])[0].lost


def equal_error_rate(clean: Floats, corrupted: Floats) -> float:
    """Per cent of frames misjudged at the threshold that misjudges both kinds as often; 50 is a guess."""
    thresholds = np.sort(np.concatenate((clean, corrupted)))
    alarms = np.searchsorted(np.sort(clean), thresholds) / len(clean)
    misses = 1 - np.searchsorted(np.sort(corrupted), thresholds) / len(corrupted)
    return 100 * float(np.maximum(alarms, misses).min())


def _chart(name: str, clean: Floats, corrupted: Floats) -> str:
    axes = new_axes("D(t)", "Density", name)
    low, high = np.percentile(np.concatenate((clean, corrupted)), [0.3, 100])
    for label, values, colour in zip(("clean", "corrupted"), (clean, corrupted), COLOURS, strict=False):
        axes.hist(
            values,
            40,
            range=(low, high),
            density=True,
            histtype="stepfilled",
            alpha=0.5,
            color=colour,
            label=label,
        )
    axes.legend(frameon=False)
    return to_svg(axes)
