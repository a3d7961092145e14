"""An evaluation's curves."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clearline.outputs import write_file
from clearline_lab.evaluation.summary import Evaluation, Result
from clearline_lab.plots import Curve, draw_curves, new_axes, to_svg
from clearline_lab.scoring import Rate

Measure = tuple[str, Callable[[Result], Rate | None]]  # None where nothing was scored
ACCURACY: list[Measure] = [
    ("Strings right", lambda result: result.string_accuracy if result.strings else None),
    ("Word error", lambda result: result.word_error if result.strings else None),
]
DECISIONS: list[Measure] = [
    ("Accepted, right", lambda result: result.accepted_right if result.answered else None),
    ("Accepted, wrong", lambda result: result.accepted_wrong if result.answered else None),
    ("Rejected", lambda result: result.rejected if result.answered else None),
]
_FEWEST_PLOTTED = 5  # a calibration bin with fewer guesses is noise


class Chart(NamedTuple):
    name: str
    svg: str


def sweep_charts(evaluation: Evaluation, measures: Sequence[Measure]) -> Iterator[Chart]:
    """Each measure against each setting that was swept, with a curve for each method."""
    results = {(result.condition, result.method): result for result in evaluation.results}
    sweeps: dict[str, dict[float, str]] = {}
    for condition in evaluation.conditions:
        if condition.point:
            sweeps.setdefault(condition.point.setting, {})[condition.point.value] = condition.name
    for setting, names in sweeps.items():
        values = sorted(names)
        x, label = ([100 * v for v in values], "Packet loss, %") if setting == "loss" else (values, setting)
        for title, rate in measures:
            axes = new_axes(label, "%", title)
            curves = []
            for method in evaluation.methods:
                rates = {at: rate(results[names[v], method.name]) for at, v in zip(x, values, strict=True)}
                known = {at: measured for at, measured in rates.items() if measured is not None}
                curves.append(Curve(method.name, list(known), list(known.values())))
            draw_curves(axes, curves)
            axes.set_ylim(bottom=0)
            yield Chart(f"{title} against {setting}", to_svg(axes))


def calibration_charts(evaluation: Evaluation) -> Iterator[Chart]:
    kinds = {
        "Answers": {method.name: method.answer_calibration for method in evaluation.methods},
        "Words": {method.name: method.word_calibration for method in evaluation.methods},
    }
    for title, by_method in kinds.items():
        axes = new_axes("Confidence given, %", "Really right, %", title)
        axes.plot([0, 100], [0, 100], color="#999999", linestyle=":")
        curves = []
        for name, bins in by_method.items():
            full = [group for group in bins if group.count >= _FEWEST_PLOTTED]
            curves.append(Curve(name, [100 * b.confidence for b in full], [100 * b.right for b in full]))
        draw_curves(axes, curves)
        yield Chart(f"Calibration of {title.lower()}", to_svg(axes))


def save_charts(evaluation: Evaluation, folder: Path) -> None:
    for name, svg in (*sweep_charts(evaluation, ACCURACY + DECISIONS), *calibration_charts(evaluation)):
        write_file(folder / f"{re.sub('[^a-z]+', '-', name.lower())}.svg", svg)
