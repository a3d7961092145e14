"""The `clearline` command. A subcommand's module is imported only when it runs, so help is instant."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from clearline.errors import ClearlineError

COMMANDS = {
    "demo": "Stream a menu choice, an order and digits through a real server and a lossy link",
    "serve": "Run the recognition server",
    "transcribe": "Recognise audio files and packet captures in this process",
    "send": "Stream audio files or the microphone to a server",
    "parse": "Show what a grammar makes of typed answers",
    "redact": "Silence the spoken and keyed numbers in a recording",
    "channel": "Run a lossy link between clients and a server",
    "degrade": "Damage an audio file as a bad line would",
    "train": "Train a model from labelled recordings",
    "evaluate": "Measure how much damage a recogniser survives",
    "papers": "Repeat the two papers' experiments on a corpus",
    "fit-noise": "Fit the impulsive-noise model to a recording",
    "bench": "Measure speed, latency and memory",
}
BAD_INPUT = 2
# Our matrix products are small: more BLAS threads only spin. Read when NumPy is first imported.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main(arguments: Sequence[str] | None = None) -> None:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in ("--help", "-h"):
            print(_overview())
        elif name == "--version":
            print(import_module("importlib.metadata").version("clearline"))
        else:
            _run(name, rest)
    except ClearlineError as error:
        _fail(error.message)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _overview() -> str:
    commands = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: clearline COMMAND [OPTIONS]\n\n"
        "Speech recognition for digits and short answers over a bad line.\n\n"
        f"Commands:\n{commands}\n\n"
        "`clearline COMMAND --help` lists a command's options; `clearline --version` gives the version."
    )


def _run(name: str, arguments: list[str]) -> None:
    if name not in COMMANDS:
        raise ClearlineError(
            "bad-option", f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}"
        )
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    atexit.register(gc.freeze)  # collecting numba's objects on the way out would take 0.3 s

    import typer

    from clearline_cli.flags import with_flags

    command = import_module(f"clearline_cli.commands.{name.replace('-', '_')}").command
    # Plain output: rich's would treat users' text as markup, and its tracebacks print local variables.
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(
        help=command.__doc__ or COMMANDS[name],
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )(with_flags(command))
    app(arguments, prog_name=f"clearline {name}")


def _fail(message: str) -> None:
    from clearline_cli.output import complain

    complain(message)
    sys.exit(BAD_INPUT)
