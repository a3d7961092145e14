"""The page at `/`, and its WebSocket: audio goes through the channel, then to several recognisers."""

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, WebSocket
from pydantic import BaseModel, ConfigDict
from starlette.responses import FileResponse

from clearline.acoustic.interface import AcousticModel, AcousticStream, Scores
from clearline.call.session import Session
from clearline.codecs.pcm import encode_pcm
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline.sample import SAMPLES
from clearline.units import RATE, Audio, Floats
from clearline_channel import Channel
from clearline_server.connection import Connection, bad_message
from clearline_server.pcm_stream import PcmStream

router = APIRouter(include_in_schema=False)

STATIC = Path(__file__).parent.parent / "static"
_POLICY = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
_PAPERS_LANES = {
    "baseline": {"model": "classic", "compensation": "none"},
    "paper": {"model": "classic", "compensation": "frc-afop"},
}


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": _POLICY})


@router.get("/docs")
async def reference() -> FileResponse:
    policy = f"{_POLICY}; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    return FileResponse(STATIC / "docs.html", headers={"Content-Security-Policy": policy})


@router.get("/static/samples.json")
async def samples() -> dict[str, dict[str, str]]:
    return {kind: {"title": s.title, "text": s.text, "grammar": s.grammar} for kind, s in SAMPLES.items()}


@router.get("/static/samples/{kind}")
async def sample(kind: str) -> FileResponse:
    if kind not in SAMPLES:
        raise HTTPException(404)
    return FileResponse(SAMPLES[kind].path)


@router.websocket("/v1/compare")
async def compare(socket: WebSocket) -> None:
    await Connection(socket).serve("page", lambda connection: Comparison(connection).run())


class PageQuery(BaseModel):
    """The only link settings that a client may give: others name files. The channel checks the values."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    sample_rate: float = RATE
    loss: str | None = None
    burst: str | None = None
    noise: str | None = None
    noise_rate: str | None = None
    sinr_db: str | None = None
    seed: str | None = None


class DamageTap:
    """An acoustic model for one stream, which keeps the S(t) that passes through it."""

    def __init__(self, model: AcousticModel) -> None:
        self._model = model
        self._damage: list[float] = []
        self.topology = model.topology

    def open(self, options: Options) -> AcousticStream:
        return self._model.open(options)

    def score(self, streams: Sequence[Any], audio: Sequence[Audio]) -> list[Scores]:
        (scores,) = self._model.score(streams, audio)
        self._damage += [round(value, 2) for value in scores.damage.tolist()]
        return [scores]

    def take(self) -> list[float]:
        damage, self._damage = self._damage, []
        return damage


class Comparison:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        query = validated(PageQuery, connection.query)
        self._pcm = PcmStream(query.sample_rate)
        self._channel = Channel(**query.model_dump(exclude={"sample_rate"}, exclude_none=True))
        self._lanes: dict[str, tuple[Session, DamageTap]] = {}

    async def run(self) -> None:
        message = await self._connection.receive()
        if isinstance(message, dict) and message.get("type") == "listen":
            await self._open_lanes({"grammar": message.get("grammar")})
            message = await self._connection.receive()
        else:
            await self._open_lanes({})
        while isinstance(message, bytes):
            if not message:
                self._connection.chatter.spend()
            for samples in self._pcm.push(message):
                await self._report(samples)
            message = await self._connection.receive()
        if message.get("type") != "end":
            raise bad_message('"type" must be "end"')
        await self._report(self._pcm.flush(), last=True)

    async def _open_lanes(self, options: Mapping[str, object]) -> None:
        choose = self._connection.choose
        choices = {"default": await choose(options)}
        with suppress(ClearlineError):  # the papers' model knows few words
            choices |= {name: await choose({**options, **own}) for name, own in _PAPERS_LANES.items()}
        if len(choices) == 1:
            choices["unrepaired"] = await choose({**options, "compensation": "none"})
        for name, choice in choices.items():
            self._lanes[name] = Session(choice.options, tap := DamageTap(choice.acoustic)), tap

    async def _report(self, samples: Floats, last: bool = False) -> None:
        heard = self._channel.push(samples, last)
        sessions, taps = zip(*self._lanes.values(), strict=True)
        for session in sessions:
            session.hear(heard.samples, lost=heard.lost)
            if last:
                session.end()
        results = await self._connection.service.scheduler.advance(list(sessions))
        lanes = {
            name: {
                "step": tap.topology.step / RATE,
                "damage": tap.take(),
                "events": [event.model_dump() for event in events],
            }
            for name, tap, events in zip(self._lanes, taps, results, strict=True)
        }
        report = {
            "type": "report",
            "audio": base64.b64encode(encode_pcm(heard.samples)).decode(),
            "lost": self._channel.lost_packets.astype(np.uint8).tolist(),
            "lanes": lanes,
        }
        await self._connection.socket.send_text(json.dumps(report))
