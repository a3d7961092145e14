"""A server with OpenAI's transcription API."""

import ssl
from functools import cache

import httpx
from pydantic import BaseModel

from clearline.audio.files import encode_audio
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.units import Audio
from clearline_lab.evaluation.engines.engine import Reply
from clearline_lab.evaluation.engines.retrying import UNREACHABLE, connection_fault
from clearline_lab.evaluation.engines.web import WebEngine

_tls = cache(ssl.create_default_context)


class _Transcription(BaseModel):
    text: str


class OpenAI(WebEngine):
    kind, key_variable, path = "openai", "OPENAI_API_KEY", "/v1/audio/transcriptions"

    async def ask(self, audio: Audio, options: Options) -> Reply:
        form = {"model": "whisper-1", "language": "en", **dict(self.query), "response_format": "json"}
        files = {"file": ("audio.wav", encode_audio(audio.samples), "audio/wav")}
        try:
            async with httpx.AsyncClient(timeout=None, verify=_tls(), trust_env=False) as http:
                response = await http.post(self.http, data=form, files=files, headers=self.headers)
        except httpx.HTTPError as error:
            raise ClearlineError(UNREACHABLE, connection_fault(error)) from None
        if not response.is_success:
            raise self.refusal(response.status_code, response.content)
        return Reply(self.read(_Transcription, response.content).text)
