import httpx
import pytest

from clearline.errors import ClearlineError
from clearline.results import Transcript
from clearline_client import Client

BUSY = httpx.Response(503, json={"error": {"code": "busy", "message": "the server is at its limit"}})
HEARD = httpx.Response(200, json={"results": [Transcript.of("a.wav", []).model_dump()]})


@pytest.fixture
def upload(monkeypatch):
    """Uploads files, one to a request, to a stand-in that must be asked for exactly these replies."""
    monkeypatch.setattr("clearline_client.uploads._MOST_FILES", 1)
    monkeypatch.setattr("clearline_client.uploads._BUSY_WAITS", (0, 0))

    def run(count, *replies):
        left = list(replies)

        async def answer(transport, request):
            if isinstance(reply := left.pop(0), Exception):
                raise reply
            return httpx.Response(reply.status_code, content=reply.content)

        monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", answer)
        try:
            results = Client().recognize([("a.wav", b"RIFF")] * count)
        finally:
            assert not left
        return ["heard" if isinstance(result, Transcript) else result.error.code for result in results]

    return run


def test_a_busy_server_is_tried_again_but_not_for_ever(upload):
    assert upload(1, BUSY, BUSY, HEARD) == ["heard"]
    with pytest.raises(ClearlineError, match="at its limit"):
        upload(1, BUSY, BUSY, BUSY)


def test_a_later_failure_loses_no_other_result(upload):
    replies = [HEARD, BUSY, BUSY, BUSY, httpx.ReadError("reset"), HEARD]
    assert upload(4, *replies) == ["heard", "busy", "unreachable", "heard"]


def test_a_proxy_may_refuse_a_file_as_too_large(upload):
    assert upload(2, httpx.Response(413, text="<html>"), HEARD) == ["refused", "heard"]
