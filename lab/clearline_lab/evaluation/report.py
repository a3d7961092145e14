"""An evaluation as tables, and as one HTML page that loads nothing else."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from pydantic import BaseModel

from clearline_lab.evaluation.charts import (
    ACCURACY,
    DECISIONS,
    Chart,
    Measure,
    calibration_charts,
    sweep_charts,
)
from clearline_lab.evaluation.failures import worst
from clearline_lab.evaluation.failures_html import failures_html
from clearline_lab.evaluation.gate import Check
from clearline_lab.evaluation.summary import Evaluation, Result
from clearline_lab.tables import Table


def headline(evaluation: Evaluation) -> str:
    words = max(result.words for result in evaluation.results)
    return (
        f"Recordings: {evaluation.recordings:,} ({evaluation.seconds:,.0f} s, {words:,} words). "
        f"Speakers: {evaluation.speakers:,}. Figures are per cent, with 95 % intervals resampled by speaker."
    )


def accuracy_table(evaluation: Evaluation) -> Table:
    def counts(result: Result) -> str:
        return f"{result.substitutions}/{result.deletions}/{result.insertions}"

    table = _table(evaluation, ACCURACY)
    rows = [[*row, counts(result)] for row, result in zip(table.rows, evaluation.results, strict=True)]
    return Table([*table.header, "S/D/I"], rows, table.labels)


def decision_table(evaluation: Evaluation) -> Table:
    table = _table(evaluation, DECISIONS)
    if not any(result.errors for result in evaluation.results):
        return table
    rows = [[*row, str(result.errors)] for row, result in zip(table.rows, evaluation.results, strict=True)]
    return Table([*table.header, "Engine errors"], rows, table.labels)


def threshold_table(evaluation: Evaluation) -> Table:
    rows = [
        [method.name, f"{at.threshold:g}{' (in use)' * at.in_use}"]
        + [str(rate) for rate in (at.accepted_right, at.accepted_wrong, at.rejected)]
        for method in evaluation.methods
        for at in method.thresholds
    ]
    return Table(["Method", "Threshold", *(name for name, _ in DECISIONS)], rows, labels=2)


def failure_count(evaluation: Evaluation, most: int) -> str:
    count = len(evaluation.failures)
    shown = f" The worst {most:,} follow; --csv lists all." if 0 < most < count else ""
    return f"Not accepted rightly: {count:,} of {evaluation.recordings * len(evaluation.results):,}.{shown}"


def gate_faults(checks: Sequence[Check]) -> list[str]:
    return [
        f"{result.method} on {result.condition}: {fault}" for result, faults in checks for fault in faults
    ]


def _table(evaluation: Evaluation, measures: Sequence[Measure]) -> Table:
    rows = [
        [r.condition, r.method, *(str(rate(r) or "-") for _, rate in measures)] for r in evaluation.results
    ]
    return Table(["Condition", "Method", *(name for name, _ in measures)], rows, labels=2)


def html_report(
    evaluation: Evaluation, checks: Sequence[Check], most_failures: int, embed_audio: bool
) -> str:
    verdicts = (
        f'<p class="verdict">{escape(method.verdict)} <span>{escape(method.name)}</span></p>'
        for method in evaluation.methods
        if method.verdict
    )
    skipped = Table(["Recordings left out"], [[reason] for reason in evaluation.skipped])
    lines = [[c.name, _settings(c.link), f"{c.flagged_loss_percent:.1f}"] for c in evaluation.conditions]
    methods = [[method.name, method.engine, _settings(method.options)] for method in evaluation.methods]
    warnings = [*(f"Failed: {fault}" for fault in gate_faults(checks)), *evaluation.warnings]
    failures, thresholds = worst(evaluation.failures, most_failures), threshold_table(evaluation)
    return Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        headline=escape(headline(evaluation)),
        warnings="\n".join(f'<p class="warning">{escape(text)}</p>' for text in warnings),
        verdicts="\n".join(verdicts),
        skipped=skipped.html() if skipped.rows else "",
        accuracy_charts=_images(sweep_charts(evaluation, ACCURACY)),
        accuracy=accuracy_table(evaluation).html(),
        decision_charts=_images(sweep_charts(evaluation, DECISIONS)),
        decisions=decision_table(evaluation).html(),
        thresholds=thresholds.html() if thresholds.rows else "<p>No engine gave confidences.</p>",
        failure_count=escape(failure_count(evaluation, most_failures)),
        failures=failures_html(failures, embed_audio) if failures else "",
        calibration_charts=_images(calibration_charts(evaluation)),
        conditions=Table(["Condition", "Link", "Flagged as lost, %"], lines, labels=2).html(),
        methods=Table(["Method", "Engine", "Options"], methods, labels=3).html(),
    )


def _settings(model: BaseModel) -> str:
    changed = model.model_dump(mode="json", exclude_defaults=True)
    return ", ".join(f"{name}={value!s:.200}" for name, value in changed.items()) or "defaults"


def _images(charts: Iterable[Chart]) -> str:
    return "\n".join(
        f'<img alt="{escape(name)}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
        for name, svg in charts
    )
