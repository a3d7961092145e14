"""A small MRCPv2 client, for testing Clearline or any other recogniser."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import numpy as np

from clearline.addresses import host_and_port
from clearline.errors import ClearlineError
from clearline.grammar.builtins import find_builtin
from clearline.grammar.notations import notation_of
from clearline.mrcp.framing import Frame, FrameReader, Headers
from clearline.mrcp.message import CHANNEL, MrcpMessage
from clearline.mrcp.outcome import RECOGNITION_COMPLETE, Cited, final_of, refusal
from clearline.mrcp.sip import address
from clearline.results import Final
from clearline.rtp.payloads import DTMF, PAYLOAD_TYPES, payload_type
from clearline.rtp.sdp import Section, clock_of, encoding_of, parse_sdp, write_sdp
from clearline.units import RATE, Floats, Mask
from clearline_client.packetizer import Outgoing, Packetizer
from clearline_client.settings import Sending
from clearline_client.sip import Dialog

_URI = re.compile(r"(builtin|session|https?):\S+", re.IGNORECASE)
_MEDIA_TYPES = {"xml": "application/srgs+xml", "abnf": "application/srgs", "jsgf": "application/x-jsgf"}
_PATIENCE_SECONDS = 60
_LARGEST_RESULT = 1 << 20
_FAST = 10  # times real time: UDP cannot tell a sender to wait


@asynccontextmanager
async def mrcp_call(url: str, sending: Sending | None = None) -> AsyncIterator[MrcpCall]:
    """Call `sip:HOST:PORT`, and hang up when the block ends."""
    user, _, place = re.sub("^(sip|mrcp):(//)?", "", url.strip()).rpartition("@")
    server, loop = host_and_port(place), asyncio.get_running_loop()
    dialog = Dialog(f"sip:{user or 'mresources'}@{address(*server)}")
    async with AsyncExitStack() as stack:
        try:
            stack.callback((await loop.create_datagram_endpoint(lambda: dialog, remote_addr=server))[0].close)
            rtp, _ = await loop.create_datagram_endpoint(asyncio.DatagramProtocol, (dialog.host, 0))
            stack.callback(rtp.close)
            call = MrcpCall(dialog, rtp, sending or Sending())
            stack.push_async_callback(call.hang_up)
            await call.connect()
        except OSError as error:
            raise ClearlineError("unreachable", f"cannot call {url}: {error.strerror}") from None
        yield call


class MrcpCall:
    audio_address: tuple[str, int]  # change it to send the RTP through a relay

    def __init__(self, dialog: Dialog, rtp: asyncio.DatagramTransport, sending: Sending) -> None:
        self.dialog = dialog
        self.events: list[MrcpMessage] = []  # of the latest recognition
        self.began = 0.0  # when its first packet was sent, on the event loop's clock
        self._rtp, self._sending = rtp, sending
        self._packetizer = Packetizer(sending)
        self._control: asyncio.StreamWriter | None = None
        self._frames = FrameReader(_LARGEST_RESULT)
        self._unread: Iterator[object] = iter(())
        self._last_id = 0

    async def connect(self) -> None:
        sections = parse_sdp(await self.dialog.invite(self._offer()))
        control, audio = (
            next((s for s in sections if s.port and s.media == m), None) for m in ("application", "audio")
        )
        if not (control and audio):
            raise ClearlineError("refused", "the server gave no speechrecog channel, or took no audio")
        self.channel, self.audio_address = control.attribute("channel"), (audio.host, audio.port)
        self._reader, self._control = await asyncio.open_connection(control.host, control.port)

    async def hang_up(self, bye: bool = True) -> None:
        """Without `bye`, vanish as a crashed platform would."""
        self.dialog.is_up &= bye
        try:
            with suppress(ClearlineError):
                await self.dialog.hang_up()
        finally:
            if self._control:
                self._control.close()

    async def request(
        self, name: str, headers: Mapping[str, object] | None = None, body: str = ""
    ) -> MrcpMessage:
        """Send any request, and give its response whatever the status."""
        assert self._control
        self._last_id += 1
        pairs = [(key, str(value)) for key, value in {CHANNEL: self.channel, **(headers or {})}.items()]
        self._control.write(bytes(MrcpMessage(self._last_id, Headers(pairs), body.encode(), name)))
        while not ((message := await self.receive()).status and message.id == self._last_id):
            pass
        return message

    async def receive(self, seconds: float = _PATIENCE_SECONDS) -> MrcpMessage:
        """The next response or event."""
        try:
            async with asyncio.timeout(seconds):
                while not isinstance(frame := next(self._unread, None), Frame):
                    if not (data := await self._reader.read(_LARGEST_RESULT)):
                        raise ConnectionResetError
                    self._unread = iter(list(self._frames.push(data)))
        except OSError as error:
            cause = "stopped answering" if isinstance(error, TimeoutError) else "closed the connection"
            raise ClearlineError("disconnected", f"the recogniser {cause}") from None
        if (message := MrcpMessage.of(frame)).name:
            self.events.append(message)
        return message

    async def define(self, name: str, grammar: str) -> str:
        """Give the grammar's URI. Only Clearline takes one that is not SRGS or JSGF."""
        kind = _MEDIA_TYPES.get(notation_of(grammar) or "", "text/plain")
        await self._demand("DEFINE-GRAMMAR", {"Content-Type": kind, "Content-Id": name}, grammar)
        return f"session:{name}"

    async def recognize(
        self,
        grammar: str | Sequence[str],
        samples: Floats | None = None,
        lost: Mask | None = None,
        keys: str = "",
        headers: Mapping[str, object] | None = None,
    ) -> Final:
        """Ask one question, and send the samples, the keys and then silence until it is answered.

        A grammar is a URI, or anything that the `grammar` option takes. `headers` go on the RECOGNIZE.
        """
        cited: list[tuple[int, Cited]] = []
        for place, text in enumerate([grammar] if isinstance(grammar, str) else grammar):
            cited += [(place, Cited(uri, text)) for uri in await self._uris(f"grammar{place}", text)]
        self.events.clear()
        given = {"Content-Type": "text/uri-list", "Cancel-If-Queue": "false", **(headers or {})}
        await self._demand("RECOGNIZE", given, "\r\n".join(one.uri for _, one in cited))
        sender = asyncio.create_task(self.send(self._answer(samples, lost, keys)))
        try:
            seconds = _PATIENCE_SECONDS + (0 if samples is None else len(samples) / RATE)
            while (event := await self.receive(seconds)).name != RECOGNITION_COMPLETE:
                pass
        finally:
            sender.cancel()
            with suppress(asyncio.CancelledError):
                await sender
        final = final_of(event, [one for _, one in cited])
        final.grammar = None if final.grammar is None else cited[final.grammar][0]
        for other in final.alternatives:
            other.grammar = cited[other.grammar][0]
        return final

    async def send(self, packets: Iterable[Outgoing]) -> None:
        loop = asyncio.get_running_loop()
        due = self.began = loop.time()
        for data, seconds in packets:
            if data:
                self._rtp.sendto(data, self.audio_address)
            due += seconds / (_FAST if self._sending.fast else 1)
            await asyncio.sleep(due - loop.time())

    def _answer(self, samples: Floats | None, lost: Mask | None, keys: str) -> Iterator[Outgoing]:
        # A packet at a time, so that none is numbered and then left unsent.
        size = self._sending.packet_ms * RATE // 1000
        for at in range(0, 0 if samples is None else len(samples), size):
            assert samples is not None
            yield from self._packetizer.push(
                samples[at : at + size], None if lost is None else lost[at : at + size]
            )
        for key in keys:
            yield from self._packetizer.press(key)
        while True:
            yield from self._packetizer.push(np.zeros(size, np.float32))

    async def _uris(self, name: str, grammar: str) -> list[str]:
        if _URI.fullmatch(grammar.strip()):
            return [grammar.strip()]
        if find_builtin(grammar, ("yes",)):
            return [f"builtin:{mode}/{grammar.strip()}" for mode in ("grammar", "dtmf")]
        return [await self.define(name, grammar)]

    async def _demand(self, name: str, headers: Mapping[str, object], body: str) -> None:
        if (response := await self.request(name, headers, body)).status >= 300:
            raise refusal(response)

    def _offer(self) -> bytes:
        encoding = encoding_of(self._sending.codec)
        codec, keys = (str(payload_type(name, PAYLOAD_TYPES)) for name in (self._sending.codec, DTMF))
        control = [("setup", "active"), ("connection", "new"), ("resource", "speechrecog"), ("cmid", "1")]
        audio = [
            ("rtpmap", f"{codec} {encoding}"),
            ("rtpmap", f"{keys} telephone-event/{clock_of(encoding)}"),
        ]
        audio += [("fmtp", f"{keys} 0-15"), ("ptime", str(self._sending.packet_ms)), ("mid", "1")]
        port = self._rtp.get_extra_info("sockname")[1]
        return write_sdp(
            self.dialog.host,
            [
                Section("application", 9, "TCP/MRCPv2", ["1"], control),
                Section("audio", port, "RTP/AVP", [codec, keys], audio, direction="sendonly"),
            ],
        )
