"""What the experiments share: a model, a corpus, and a way to measure accuracy on a set of lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clearline.acoustic.classic.parameters import Parameters
from clearline.errors import ClearlineError
from clearline.options import Compensation, Detector, Options
from clearline.units import Floats
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.plan import Condition, Method
from clearline_lab.evaluation.run import evaluate
from clearline_lab.executors import Workers
from clearline_lab.plots import Curve, line_chart
from clearline_lab.scoring import Rate
from clearline_lab.tables import Table

Accuracies = dict[str, list[Rate]]  # for each method, on each line


class Finding(NamedTuple):
    title: str
    table: Table
    charts: dict[str, str]  # SVG, by name


@dataclass(frozen=True)
class Study:
    model: str
    parameters: Parameters
    corpus: Sequence[Utterance]
    shots: Path
    training: Sequence[Utterance]
    training_shots: Floats
    workers: Workers
    seed: int
    scratch: Path

    def method(self, compensation: Compensation, detector: Detector = "noise", model: str = "") -> Options:
        return Options(model=model or self.model, compensation=compensation, detector=detector)

    def save(self, name: str, parameters: Parameters) -> str:
        """A variant of the model, as a file that the workers can load."""
        path = self.scratch / f"{name}.safetensors"
        parameters.to_file().write(path)
        return str(path)

    def bursts(self, percent: float) -> LinkSettings:
        return LinkSettings(noise="bursts", noise_rate=percent / 100, seed=self.seed)

    def impulses(self, percent: float, sinr_db: float) -> LinkSettings:
        return LinkSettings(noise="impulses", noise_rate=percent / 100, sinr_db=sinr_db, seed=self.seed)

    def gunfire(self, percent: float, sinr_db: float) -> LinkSettings:
        rate = percent / 100
        return LinkSettings(
            noise="shots", noise_file=self.shots, noise_rate=rate, sinr_db=sinr_db, seed=self.seed
        )

    def accuracies(self, links: Sequence[LinkSettings], methods: Mapping[str, Options]) -> Accuracies:
        """Word accuracy as the papers count it: 100 % less substitutions, deletions and insertions."""
        conditions = [Condition(str(index), link) for index, link in enumerate(links)]
        evaluation = evaluate(
            self.corpus, conditions, [Method(*item) for item in methods.items()], self.workers
        )
        if evaluation.skipped:
            raise ClearlineError("bad-corpus", evaluation.skipped[0])
        return {
            name: [_complement(r.word_error) for r in evaluation.results if r.method == name]
            for name in methods
        }


def _complement(error: Rate) -> Rate:
    low, high = (None if bound is None else 100 - bound for bound in (error.high, error.low))
    return Rate(percent=100 - error.percent, low=low, high=high)


def accuracy_chart(title: str, x_label: str, x: Sequence[float], accuracies: Accuracies) -> str:
    return line_chart(
        [Curve(name, x, y) for name, y in accuracies.items()], x_label, "Word accuracy, %", title
    )


def accuracy_table(corner: str, columns: Sequence[str], accuracies: Accuracies) -> Table:
    rows = [[name, *(f"{rate.percent:.1f}" for rate in rates)] for name, rates in accuracies.items()]
    return Table([corner, *columns], rows)
