from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.outputs import check_file_name, check_outputs, write_file
from clearline_channel import LinkSettings
from clearline_cli.inputs import corpus_files, model_file
from clearline_cli.large import LargeModelFlag, with_large_model
from clearline_cli.output import SOME_FILES_FAILED, complain, printable
from clearline_lab.executors import Workers

if TYPE_CHECKING:
    from clearline_lab.evaluation.summary import Evaluation

_FAILURES_PRINTED, _FAILURES_IN_REPORT = 10, 100


def _repeatable(name: str, example: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar="SPEC", help=f"{example}; repeatable")
    return option


def command(
    *,
    corpus: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Manifests, or folders of words")],
    conditions: Annotated[
        list[str] | None, _repeatable("--condition", "A line: a preset, or settings as in loss=0.2,burst=3")
    ] = None,
    sweeps: Annotated[
        list[str] | None, _repeatable("--sweep", "A curve over one link setting, as in loss=0,0.1,0.2")
    ] = None,
    methods: Annotated[
        list[str] | None,
        _repeatable("--method", "Clearline's options, as in classic,frc-afop or threshold=0.9"),
    ] = None,
    engines: Annotated[
        list[str] | None,
        _repeatable(
            "--engine",
            "KIND=URL for clearline, vosk, openai, deepgram or mrcp; python=FILE.py:FUNCTION; "
            "or clearline alone, for this process",
        ),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(min=0.01, max=3600, help="Seconds that an engine has, beyond a recording's length"),
    ] = 15,
    require: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Exit 1 if any line has fewer accepted rightly")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(help="Exit 1 if this run, saved with --json, is significantly better")
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Write those checks here, as JUnit XML")] = None,
    failures: Annotated[
        int | None, typer.Option(min=0, help="How many to show  [default: 10, and 100 in the report]")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Write every failure here")] = None,
    embed_audio: Annotated[
        bool, typer.Option("--embed-audio", help="Put the failures' damaged audio in the report")
    ] = False,
    target: Annotated[
        float, typer.Option(min=1, max=100, help="Per cent accepted rightly, for the verdict")
    ] = 95,
    html: Annotated[Path | None, typer.Option(help="Write a self-contained report here")] = None,
    charts: Annotated[Path | None, typer.Option(help="Write its charts into this folder, as SVG")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables")] = False,
    url: Annotated[str | None, typer.Option(help="The same as --engine clearline=URL")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="CLEARLINE_API_KEY", help="Its key")] = None,
    large_model: LargeModelFlag = "",
    context: typer.Context,
    workers: Workers,
    options: Options,
    link: LinkSettings,
) -> None:
    """Measure how much damage a recogniser survives. With no line described, loss is swept to 50 %."""
    from clearline_lab import extras
    from clearline_lab.corpus import read_corpus
    from clearline_lab.evaluation import gate, report
    from clearline_lab.evaluation.charts import save_charts
    from clearline_lab.evaluation.engines.kinds import open_engine
    from clearline_lab.evaluation.failures import failures_csv
    from clearline_lab.evaluation.plan import plan_conditions, plan_methods
    from clearline_lab.evaluation.run import evaluate

    # What would stop the report is found now, and not after a long run.
    if require is not None and not (require == 0 or 1 <= require <= 100):
        raise ClearlineError("bad-option", f"--require is a percentage such as 95, not {require:g}")
    if embed_audio and not html:
        raise ClearlineError("bad-option", "--embed-audio does nothing without --html")
    named = [*([f"clearline={url}"] if url else []), *(engines or [])] or ["clearline"]
    lines = plan_conditions(link, conditions or [], sweeps or [])
    if "clearline" in named:
        workers = context.with_resource(with_large_model(large_model, workers))
    recognisers = plan_methods(options, methods or [], [open_engine(e, timeout, api_key) for e in named])
    saved = gate.Baseline.read(baseline) if baseline else None
    if saved:
        saved.require(lines, [method.name for method in recognisers])
    files = {flag: path for flag, path in {"--html": html, "--csv": csv, "--junit": junit}.items() if path}
    for flag, path in files.items():
        check_file_name(path, flag)
    if html or charts:
        extras.require("matplotlib", "report")
    if files or charts:
        inputs = [baseline, *corpus_files(corpus), *(file for line in lines for file in line.link.files)]
        inputs += [file for m in recognisers for file in (model_file(m.options.model), m.engine.file)]
        check_outputs([*files.values(), charts, *(charts.glob("*.svg") if charts else ())], inputs)
    if charts:
        charts.mkdir(parents=True, exist_ok=True)

    evaluation = evaluate(read_corpus(corpus), lines, recognisers, workers, target)
    checks = gate.check(evaluation, require, saved)
    if json:
        print(evaluation.model_dump_json(indent=2))
    else:
        _print_tables(evaluation, _FAILURES_PRINTED if failures is None else failures)
    if junit:
        write_file(junit, gate.junit_xml(evaluation, checks))
    if csv:
        write_file(csv, failures_csv(evaluation.failures))
    if html:
        most = _FAILURES_IN_REPORT if failures is None else failures
        write_file(html, report.html_report(evaluation, checks, most, embed_audio).encode(errors="replace"))
    if charts:
        save_charts(evaluation, charts)
    faults = [f"left out {reason}" for reason in evaluation.skipped]
    faults += [f"failed: {fault}" for fault in report.gate_faults(checks)]
    for message in (*evaluation.warnings, *faults):
        complain(message)
    if faults or any(result.errors for result in evaluation.results):
        raise typer.Exit(SOME_FILES_FAILED)


def _print_tables(evaluation: Evaluation, most_failures: int) -> None:
    from clearline_lab.evaluation import report
    from clearline_lab.evaluation.failures import worst

    tables = (
        make(evaluation) for make in (report.accuracy_table, report.decision_table, report.threshold_table)
    )
    print(report.headline(evaluation), *(table for table in tables if table.rows), sep="\n\n", end="\n\n")
    if evaluation.failures:
        print(report.failure_count(evaluation, most_failures), end="\n\n")
    for f in worst(evaluation.failures, most_failures):
        outcome = f"{f.case.decision}{' at ' if f.confidence else ''}{f.confidence}"
        print(printable(f"  {f.case.utterance.path} ({f.condition}, {f.method}): {outcome}"))
        for label, text in {"said": f.said, "heard": f.heard, "damage": f.damage(4)}.items():
            if text:
                print(f"    {label:8}{printable(text)}")
        print()
    for method in evaluation.methods:
        if method.verdict:
            print(f"{printable(method.name)}: {method.verdict}")
