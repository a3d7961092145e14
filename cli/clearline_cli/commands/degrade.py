from pathlib import Path
from typing import Annotated

import typer

from clearline.audio.files import read_audio, write_audio
from clearline.outputs import check_outputs, write_file
from clearline_channel import Channel, LinkSettings
from clearline_channel.sources import format_trace


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="Any audio file")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="8 kHz mono; the suffix names the format")],
    link: LinkSettings,
    mask: Annotated[Path | None, typer.Option(help="Save which packets were lost, as a trace")] = None,
) -> None:
    """Damage an audio file as a bad line would, and say what was done to it."""
    link.refuse_idle_options()
    check_outputs([target, mask], [source, *link.files])
    channel = Channel(link)
    write_audio(target, channel.degrade(read_audio(source)).samples)
    if mask:
        write_file(mask, format_trace(channel.lost_packets))
    print(channel.report)
