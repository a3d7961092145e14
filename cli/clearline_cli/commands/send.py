import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated

import numpy as np
import typer

from clearline.audio.files import read_tracks, within_full_scale
from clearline.audio.tracks import Tracks
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Event, Failure, Final, Partial, Problem, Transcript
from clearline.rtp.dtmf import key_codes
from clearline.rtp.payloads import parse_payload_types
from clearline.units import RATE, Audio
from clearline_cli.output import JsonFlag, print_results, printable
from clearline_client import Client, Sending, Stream, StreamError, microphone
from clearline_client.asynchronous import DEFAULT_URL

Dial = Callable[..., AbstractContextManager[Stream]]
_CLEAR_LINE = "\r\x1b[K"


def command(
    options: Options,
    sending: Sending,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", show_default=False)] = None,
    url: Annotated[str, typer.Option(help="The server, or a link in front of it")] = DEFAULT_URL,
    json: JsonFlag = False,
    mic: Annotated[bool, typer.Option("--mic", help="Send the microphone until Ctrl-C")] = False,
    device: Annotated[str | None, typer.Option(help="The microphone's number, or part of its name")] = None,
    keys: Annotated[str, typer.Option(help="Keypad keys to press after each file, or alone")] = "",
    api_key: Annotated[str | None, typer.Option(envvar="CLEARLINE_API_KEY", help="The server's key")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="A PEM certificate to trust for wss://")] = None,
    payload_types: Annotated[str, typer.Option(help="Dynamic payload types, such as 97=opus,100=dtmf")] = "",
) -> None:
    """Stream audio to a server as RTP, a call for each track. A terminal shows the words as they come."""
    if mic == bool(files or keys):
        raise ClearlineError("bad-option", "give either files (or --keys) or --mic")
    key_codes(keys)
    client = Client(url, api_key, ca_file=ca_file, payload_types=parse_payload_types(payload_types))
    dial = partial(client.stream, options, on_event=_show_progress, **sending.model_dump())
    if mic:
        _send_microphone(dial, int(device) if device and device.isdecimal() else device, json)
    else:
        calls: list[Path | None] = [*files] if files else [None]
        results = chain.from_iterable(_send(dial, file, keys) for file in calls)
        print_results(results, json, named=len(files or ()) > 1)


def _send(dial: Dial, file: Path | None, keys: str) -> Iterator[Transcript | Failure]:
    name = str(file or "keys")
    try:
        tracks = read_tracks(file) if file else Tracks({0: np.zeros(0, np.float32)})
    except ClearlineError as error:
        yield Failure(file=name, error=Problem(code=error.code, message=error.message))
        return
    heard: list[list[Final]] = [[] for _ in tracks.parties]
    try:
        for index, audio in enumerate(tracks.audio()):
            with dial() as stream:
                _play(stream, audio)
                if keys and index == len(heard) - 1:
                    stream.press(keys)
            heard[index] = stream.finals
    except StreamError as error:
        _show("")
        heard[index] = error.finals
        if any(heard):
            yield Transcript.of(name, tracks.join(heard))
        raise
    yield Transcript.of(name, tracks.join(heard))


def _play(stream: Stream, audio: Audio) -> None:
    stream.send(within_full_scale(audio.samples), audio.lost)
    if audio.lost.any():  # a server learns of missing packets only from one that follows them
        stream.send(np.zeros(RATE // 10, np.float32))


def _send_microphone(dial: Dial, device: int | str | None, as_json: bool) -> None:
    def show(event: Event) -> None:
        _show_progress(event)
        if isinstance(event, Final):
            print_results([Transcript.of("microphone", [event])], as_json, named=False)

    blocks = microphone(device)
    first = next(blocks)
    # The microphone sets the pace.
    with dial(on_event=show, fast=True) as stream, suppress(KeyboardInterrupt):
        print("Listening; Ctrl-C ends the call.", file=sys.stderr)
        for samples in chain([first], blocks):
            stream.send(samples)


def _show_progress(event: Event) -> None:
    if isinstance(event, Partial | Final):
        _show(event.text if isinstance(event, Partial) else "")


def _show(text: str) -> None:
    """Rewrite the terminal's last line. A redirected standard error is a log, and gets no digits."""
    if sys.stderr.isatty():
        print(
            _CLEAR_LINE + printable(text)[1 - get_terminal_size().columns :],
            end="",
            file=sys.stderr,
            flush=True,
        )
