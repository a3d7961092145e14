import shlex
import shutil
import sys
from typing import Annotated

import typer

from clearline_channel import LinkSettings
from clearline_channel.settings import RECORDING_ONLY
from clearline_cli.flags import Without


def command(
    link: Annotated[LinkSettings, Without(*RECORDING_ONLY)],
    fast: Annotated[bool, typer.Option("--fast", help="Send at once instead of in real time")] = False,
) -> None:
    """Stream a sample through a real link and server. By default the link loses 20 % in bursts."""
    import asyncio

    from clearline.sample import SAMPLE_TEXT
    from clearline_cli.output import describe
    from clearline_lab.demo import GRAMMAR, hear_sample, packet_rows
    from clearline_lab.scoring import count_errors
    from clearline_lab.tables import Table
    from clearline_server.process import ServerProcess

    if link.model_fields_set <= {"seed"}:
        link = LinkSettings(loss=0.2, burst=3, seed=link.seed)
    print("Starting a server; the first time, this compiles its kernels.", flush=True)
    with ServerProcess() as server:
        print(f"\nSaid, by a synthesised voice: {SAMPLE_TEXT}\nGrammar: {GRAMMAR}", flush=True)
        calls = asyncio.run(hear_sample(server.ws, link, fast))

    print(f"\nThe link: {calls[0].link}. Each mark is a 20 ms packet; x was lost.\n")
    print(*packet_rows(calls[0].link), sep="\n")
    rows = []
    for options, finals, _ in calls:
        errors = count_errors(SAMPLE_TEXT.split(), [word.word for final in finals for word in final.words])
        confidence = " ".join(f"{final.confidence:.2f}" for final in finals)
        rows.append([options.model, options.compensation, describe(finals), confidence, str(sum(errors))])
    print("", Table(["Model", "Compensation", "Heard", "Confidence", "Errors"], rows, labels=3), "", sep="\n")
    if any(final.status == "no-match" for call in calls for final in call.finals):
        print("[no-match] marks a guess too unsure to accept: a phone system would ask again.")
    print("One synthesised sample proves little: `clearline evaluate` measures your own recordings.")
    # After `make demo` the command is not on the path.
    program = "clearline" if shutil.which("clearline") else shlex.quote(sys.argv[0])
    print(f"Next, try:\n  {program} demo --seed 2\n  {program} demo --preset gunfire\n  {program} serve")
