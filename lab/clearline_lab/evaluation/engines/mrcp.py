"""An MRCPv2 recogniser. Each recording is a SIP call with one question, and lost packets are not sent."""

from urllib.parse import parse_qsl

from clearline.audio.files import within_full_scale
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline.units import RATE, Audio
from clearline_client.mrcp import mrcp_call
from clearline_client.settings import Sending
from clearline_lab.evaluation.engines.clearline import packet_ms
from clearline_lab.evaluation.engines.engine import Reply
from clearline_lab.evaluation.engines.retrying import RetryingEngine


class Mrcp(RetryingEngine):
    """The address's query holds `codec` and `fast`, and any other name is a header for RECOGNIZE."""

    is_told_of_loss = True

    def __init__(self, url: str, timeout: float) -> None:
        self._url, _, query = url.partition("?")
        if ":" in self._url.removeprefix("sip:").rpartition("@")[0]:
            raise ClearlineError("bad-option", "an mrcp address is like sip:HOST:5060, with no password")
        super().__init__(f"mrcp={self._url}", timeout)
        self._headers = {name.title(): value for name, value in parse_qsl(query)}
        given = {name.lower(): self._headers.pop(name) for name in ("Codec", "Fast") if name in self._headers}
        self._sending = validated(Sending, given)

    async def ask(self, audio: Audio, options: Options) -> Reply:
        length_ms = 1000 * len(audio.samples) // RATE
        # A no-match holds no guess, so the threshold is applied here. No timer may cut the recording short.
        headers = {
            "Confidence-Threshold": "0.0",
            "No-Input-Timeout": length_ms + 1000,
            "Recognition-Timeout": length_ms + 5000,
            **self._headers,
        }
        sending = self._sending.model_copy(update={"packet_ms": packet_ms(audio)})
        async with mrcp_call(self._url, sending) as call:
            samples = within_full_scale(audio.samples)
            final = await call.recognize(options.grammar, samples, audio.lost, headers=headers)
        return Reply(final.text, final.confidence)
