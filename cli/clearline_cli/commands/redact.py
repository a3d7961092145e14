from pathlib import Path
from typing import Annotated

import typer

from clearline.outputs import check_outputs
from clearline_cli.inputs import model_file


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="Any audio file")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="Its copy, in the same format and length")],
    model: Annotated[str, typer.Option(help="english, or a model file like it")] = "english",
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each silence")] = False,
) -> None:
    """Silence the numbers in a recording, spoken or keyed, and print where they were."""
    from clearline.redaction import redact

    check_outputs([target], [model_file(model)])
    silences = redact(source, target, model)
    for silence in silences:
        plain = f"channel {silence.channel}: {silence.start:.2f} to {silence.end:.2f} s, {silence.kind}"
        print(silence.model_dump_json() if json else plain)
    if not silences and not json:
        print("No numbers were found.")
