"""The recognition experiments of Ding, "Soft decision strategy and adaptive compensation"."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from clearline.options import Compensation, Detector, Options
from clearline_channel import LinkSettings
from clearline_lab.papers.study import Accuracies, Finding, Study, accuracy_chart, accuracy_table
from clearline_lab.scoring import Rate
from clearline_lab.tables import Table

RATES = (5, 10, 20, 30, 40, 50)
_METHODS: dict[str, Compensation] = {"FOP": "fop", "AFOP": "afop", "FRC": "frc", "FRC+AFOP": "frc-afop"}
_FLOOR_STEPS = (-12, -8, -5, -2, 0, 2, 4)
_RATE = "Occurrence rate, %"


def bursts(study: Study) -> Finding:
    """Figure 4, with the paper's detector and with ours."""
    published = _methods(study, "likelihood", list(_METHODS))
    learned = _methods(study, "noise", list(_METHODS))
    others = {"FRC+AFOP, hmm": study.method("frc-afop", "hmm"), "auto": study.method("auto")}
    found = _measure(study, [study.bursts(rate) for rate in RATES], published | learned | others)
    charts = {
        f"bursts-{detector}": accuracy_chart(
            f"White-noise bursts, detector={detector}",
            _RATE,
            RATES,
            {name.partition(",")[0]: found[name] for name in ("none", *methods)},
        )
        for detector, methods in (("likelihood", published), ("noise", learned))
    }
    return Finding("White-noise bursts of 25 ms", _with_reductions(found), charts)


def gunfire(study: Study) -> Finding:
    """Figure 5."""
    names = ["FOP", "FRC+AFOP"]
    methods = _methods(study, "likelihood", names) | _methods(study, "noise", names)
    methods |= {"FRC+AFOP, hmm": study.method("frc-afop", "hmm"), "auto": study.method("auto")}
    found = _measure(study, [study.gunfire(rate, -10) for rate in RATES], methods)
    title, drawn = "Gunfire at -10 dB SINR", dict(list(found.items())[:5])
    return Finding(title, _with_reductions(found), {"gunfire": accuracy_chart(title, _RATE, RATES, drawn)})


def floor_sweep(study: Study) -> Finding:
    """Figure 3: fixed FOP, as the floor of C0 to C3 moves about the model's own."""
    parameters = study.parameters
    floors = parameters.settings.floors
    values = [floors.high[0] + step for step in _FLOOR_STEPS]
    methods = {}
    for value in values:
        moved = {"floors": replace(floors, high=(value, floors.high[1]))}
        model = study.save(
            f"floor{value}", replace(parameters, settings=parameters.settings.model_copy(update=moved))
        )
        methods[f"{value:.1f}"] = study.method("fop", "likelihood", model)
    lines = {"clean": LinkSettings(), "bursts, 10 %": study.bursts(10), "bursts, 30 %": study.bursts(30)}
    by_floor = study.accuracies(list(lines.values()), methods)
    found = {name: [rates[index] for rates in by_floor.values()] for index, name in enumerate(lines)}
    title = "FOP against the floor of C0 to C3"
    chart = accuracy_chart(title, "Floor, log density", values, found)
    return Finding(title, accuracy_table("Floor", list(methods), found), {"floor": chart})


def _methods(study: Study, detector: Detector, names: Sequence[str]) -> dict[str, Options]:
    return {f"{name}, {detector}": study.method(_METHODS[name], detector) for name in names}


def _measure(study: Study, links: Sequence[LinkSettings], methods: dict[str, Options]) -> Accuracies:
    return study.accuracies(links, {"none": study.method("none")} | methods)


def _with_reductions(found: Accuracies) -> Table:
    table = accuracy_table("Method, detector", [f"{rate} %" for rate in RATES], found)
    reductions = (f"{mean_error_reduction(found['none'], rates):.0f} %" for rates in found.values())
    rows = [[*row, reduction] for row, reduction in zip(table.rows, reductions, strict=True)]
    return Table([*table.header, "Mean error reduction"], rows)


def mean_error_reduction(baseline: Sequence[Rate], method: Sequence[Rate]) -> float:
    """The paper's ERR in per cent, averaged over the lines on which the baseline makes any error."""
    pairs = [
        (100 - before.percent, 100 - after.percent) for before, after in zip(baseline, method, strict=True)
    ]
    return 100 * fmean([1 - after / before for before, after in pairs if before > 0] or [0])
