from pathlib import Path
from typing import Annotated

import typer

from clearline.options import Options
from clearline.outputs import check_file_name, check_outputs, write_file
from clearline_channel import LinkSettings
from clearline_cli.inputs import corpus_files, model_file
from clearline_cli.output import SOME_FILES_FAILED, complain, printable
from clearline_lab.executors import Workers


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
        list[str] | None, _repeatable("--method", "A recogniser, as in classic,frc-afop or threshold=0.9")
    ] = None,
    target: Annotated[
        float, typer.Option(min=1, max=100, help="Per cent of answers that must be accepted rightly")
    ] = 95,
    html: Annotated[Path | None, typer.Option(help="Write a self-contained report here")] = None,
    charts: Annotated[Path | None, typer.Option(help="Write its charts into this folder, as SVG")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables")] = False,
    url: Annotated[str | None, typer.Option(help="Evaluate this running server")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="CLEARLINE_API_KEY", help="Its key")] = None,
    workers: Workers,
    options: Options,
    link: LinkSettings,
) -> None:
    """Measure how much damage a recogniser survives. With no line described, loss is swept to 50 %."""
    from clearline.transcription import transcribe_audio
    from clearline_lab.corpus import read_corpus
    from clearline_lab.evaluation import report
    from clearline_lab.evaluation.charts import save_charts
    from clearline_lab.evaluation.plan import plan_conditions, plan_methods
    from clearline_lab.evaluation.remote import RemoteRecogniser
    from clearline_lab.evaluation.run import evaluate
    from clearline_lab.extras import require

    # What would stop the report is found now, and not after a long run.
    lines, recognisers = (
        plan_conditions(link, conditions or [], sweeps or []),
        plan_methods(options, methods or []),
    )
    if html:
        check_file_name(html, "--html")
    if html or charts:
        require("matplotlib", "report")
        inputs = [*corpus_files(corpus), *(file for line in lines for file in line.link.files)]
        inputs += [model_file(method.options.model) for method in recognisers]
        check_outputs([html, charts, *(charts.glob("*.svg") if charts else ())], inputs)
    if charts:
        charts.mkdir(parents=True, exist_ok=True)
    evaluation = evaluate(
        read_corpus(corpus),
        lines,
        recognisers,
        workers,
        RemoteRecogniser(url, api_key) if url else transcribe_audio,
        target,
    )
    if json:
        print(evaluation.model_dump_json(indent=2))
    else:
        tables = report.accuracy_table(evaluation), report.decision_table(evaluation)
        print(report.headline(evaluation), *tables, sep="\n\n", end="\n\n")
        for method in evaluation.methods:
            if method.verdict:
                print(f"{printable(method.name)}: {method.verdict}")
    if html:
        write_file(html, report.html_report(evaluation))
    if charts:
        save_charts(evaluation, charts)
    for warning in evaluation.warnings:
        complain(warning)
    for reason in evaluation.skipped:
        complain(f"left out {reason}")
    if evaluation.skipped:
        raise typer.Exit(SOME_FILES_FAILED)
