"""Bundled samples through a real link and server, heard in several ways at once."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clearline.audio.files import read_audio
from clearline.options import Options
from clearline.results import Final
from clearline.sample import SAMPLE_TEXT, SAMPLES, Sample
from clearline_channel import LinkSettings, Report
from clearline_channel.proxy import websocket_proxy
from clearline_client import AsyncClient
from clearline_lab.scoring import count_errors

_CLASSIC = (Options(model="classic", compensation="none"), Options(model="classic", compensation="frc-afop"))
_ENGLISH = (Options(model="english", compensation="none"), Options(model="english", compensation="auto"))
_DIGITS = SAMPLES["digits"]._replace(grammar=f"digits?length={len(SAMPLE_TEXT.split())}")
# The classic model knows only digits, yes and no.
QUESTIONS = ((SAMPLES["menu"], _ENGLISH), (SAMPLES["order"], _ENGLISH), (_DIGITS, _CLASSIC + _ENGLISH))
_PACKETS_A_SECOND = 50
_MOST_TRIES = 3


class Heard(NamedTuple):
    options: Options
    finals: list[Final]
    link: Report

    def errors(self, said: str) -> int:
        return sum(count_errors(said.split(), [word.word for final in self.finals for word in final.words]))

    @property
    def values(self) -> str:
        """What a phone system would act on."""
        return " ".join(json.dumps(f.value) if f.status == "match" else "ask again" for f in self.finals)


async def hear_sample(
    sample: Sample, methods: Sequence[Options], server: str, link: LinkSettings, fast: bool
) -> list[Heard]:
    """Each method's call is the first on a link of its own, so all of them lose the same packets."""
    samples = read_audio(sample.path)

    async def call(options: Options) -> Heard:
        reports: list[Report] = []
        async with (
            websocket_proxy(link, server, on_report=reports.append) as port,
            AsyncClient(f"ws://127.0.0.1:{port}").stream(
                options, grammar=sample.grammar, fast=fast
            ) as stream,
        ):
            await stream.send(samples)
        return Heard(options, stream.finals, reports[0])

    return await asyncio.gather(*map(call, methods))


def ask_again(sample: Sample, first: Heard, server: str, link: LinkSettings, fast: bool) -> Iterator[Heard]:
    """As a phone system would, until an answer is accepted. Each try meets new damage."""
    heard = first
    for again in range(1, _MOST_TRIES):
        if any(final.status == "match" for final in heard.finals):
            return
        later = link.model_copy(update={"seed": link.seed + again})
        (heard,) = asyncio.run(hear_sample(sample, [first.options], server, later, fast))
        yield heard


def packet_rows(report: Report) -> Iterator[str]:
    """A row for each second: a dot for a packet that arrived, an x for one that was lost."""
    lost = set(report.lost_packets)
    marks = "".join("x" if packet in lost else "." for packet in range(report.packets))
    for second, start in enumerate(range(0, len(marks), _PACKETS_A_SECOND)):
        yield f"{second:2} s  {marks[start : start + _PACKETS_A_SECOND]}"
