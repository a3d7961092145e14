import shlex
import shutil
import sys
from textwrap import indent
from typing import Annotated

import typer

from clearline_channel import LinkSettings
from clearline_channel.settings import RECORDING_ONLY
from clearline_cli.flags import Without


def command(
    link: Annotated[LinkSettings, Without(*RECORDING_ONLY)],
    fast: Annotated[bool, typer.Option("--fast", help="Send at once instead of in real time")] = False,
) -> None:
    """Stream a menu choice, an order and digits through a real server and a link that loses 20 %."""
    import asyncio

    from clearline_cli.output import describe
    from clearline_lab.demo import QUESTIONS, ask_again, hear_sample, packet_rows
    from clearline_lab.tables import Table
    from clearline_server.process import ServerProcess

    if link.model_fields_set <= {"seed"}:
        link = LinkSettings(loss=0.2, burst=3, seed=link.seed)
    print("Starting a server; the first time, this compiles its kernels.", flush=True)
    any_rejected = False
    with ServerProcess() as server:
        for sample, methods in QUESTIONS:
            grammar = indent(f"\n{sample.grammar}", "  ") if "\n" in sample.grammar else f" {sample.grammar}"
            print(f"\n== {sample.title} ==\n\nGrammar:{grammar.rstrip()}\n")
            print(f"Said, by a synthesised voice: {sample.text}", flush=True)
            calls = asyncio.run(hear_sample(sample, methods, server.ws, link, fast))
            print(f"The link: {calls[0].link}. Each mark is a 20 ms packet; x was lost.\n")
            print(*packet_rows(calls[0].link), "", sep="\n")
            rows = []
            for call in calls:
                options, finals, _ = call
                confidence = " ".join(f"{final.confidence:.2f}" for final in finals)
                errors = str(call.errors(sample.text))
                rows.append([options.model, options.compensation, describe(finals), confidence, errors])
                any_rejected |= any(final.status == "no-match" for final in finals)
            print(Table(["Model", "Compensation", "Heard", "Confidence", "Errors"], rows, labels=3))
            print(f"\nThe answer, with the defaults: {calls[-1].values}", flush=True)
            for call in ask_again(sample, calls[-1], server.ws, link, fast):
                print(f"Said again ({call.link}): {call.values}", flush=True)

    print()
    if any_rejected:
        print("[no-match] marks a guess too unsure to accept: a phone system would ask again.")
    print("Synthesised samples prove little: `clearline evaluate` measures your own recordings.")
    # After `make demo` the command is not on the path.
    program = "clearline" if shutil.which("clearline") else shlex.quote(sys.argv[0])
    print(f"Next, try:\n  {program} demo --seed 2\n  {program} demo --preset gunfire\n  {program} serve")
