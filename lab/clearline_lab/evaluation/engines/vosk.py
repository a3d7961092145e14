"""A server that speaks Vosk's WebSocket protocol: one reply for each chunk, and one for `eof`."""

import json
from math import prod

from pydantic import BaseModel

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.units import RATE, Audio
from clearline_lab.evaluation.engines.engine import Reply
from clearline_lab.evaluation.engines.retrying import FAULT
from clearline_lab.evaluation.engines.web import WebEngine, outline, pcm_chunks


class _Word(BaseModel):
    conf: float | None = None


class _Result(BaseModel):
    partial: str | None = None
    text: str | None = None
    result: list[_Word] = []
    alternatives: list[_Result] = []


class Vosk(WebEngine):
    kind, key_variable = "vosk", "VOSK_API_KEY"

    async def ask(self, audio: Audio, options: Options) -> Reply:
        results = []
        messages: list[bytes | str] = [*pcm_chunks(audio), '{"eof" : 1}']  # older servers compare the text
        async with self.socket(self.query) as socket:
            await socket.send(json.dumps({"config": {"sample_rate": RATE, "words": True}}))
            for message in messages:
                await socket.send(message)
                result = self.read(_Result, data := await socket.recv())
                result = result.alternatives[0] if result.alternatives else result
                if result.text is not None:
                    results.append(result)
                elif result.partial is None or isinstance(message, str):
                    raise ClearlineError(FAULT, f"its reply holds no result: {outline(data)}")
        confidences = [word.conf for result in results for word in result.result if word.conf is not None]
        text = " ".join(result.text for result in results if result.text)
        return Reply(text, prod(confidences) if confidences else None)
