import asyncio
import hmac
import json

import httpx
import pytest

from clearline_server import webhook
from clearline_server.settings import Settings
from tests.server.receiver import Receiver


def posted(receiver, count):
    async def scenario():
        hook, last = webhook.Webhook(receiver.url, "secret", pauses=(0, 0, 0)), None
        for number in range(count):
            last = hook.post({"number": number}, last)
        assert not receiver.posts  # posting waited for nothing
        await last
        await hook.close()

    with receiver:
        asyncio.run(scenario())
    return [json.loads(body) for _, body in receiver.posts]


@pytest.mark.parametrize(
    ("statuses", "numbers"),
    [((503, 429), [0, 0, 0, 1]), ((500,) * 4, [0, 0, 0, 1, 1]), ((404,), [0, 1]), ((307,), [0, 1])],
)
def test_retries_are_bounded_and_keep_the_order_and_the_id(statuses, numbers):
    messages = posted(Receiver(*statuses), 2)
    assert [message["number"] for message in messages] == numbers
    assert len({message["id"] for message in messages}) == 2


def test_the_signature_covers_the_time_and_the_body():
    posted(receiver := Receiver(), 1)
    ((headers, body),) = receiver.posts
    fields = dict(field.split("=") for field in headers["Clearline-Signature"].split(","))
    assert fields["v1"] == hmac.new(b"secret", fields["t"].encode() + b"." + body, "sha256").hexdigest()


def test_only_so_many_wait(monkeypatch):
    monkeypatch.setattr(webhook, "_MOST_WAITING", 2)
    assert [message["number"] for message in posted(Receiver(), 5)] == [0, 1]


def test_messages_for_a_stalled_receiver_wait_outside_httpxs_pool(monkeypatch):
    monkeypatch.setattr(webhook, "_MOST_AT_ONCE", 2)
    begun, released = [], asyncio.Event()

    async def stall(self, request):
        begun.append(request)
        await released.wait()
        return httpx.Response(200)

    async def scenario():
        hook = webhook.Webhook("http://127.0.0.1/", None)
        for number in range(5):
            hook.post({"number": number})
        for _ in range(50):
            await asyncio.sleep(0)
        assert len(begun) == 2
        released.set()
        await hook.close()

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", stall)
    asyncio.run(scenario())
    assert len(begun) == 5


def test_a_server_with_any_secret_signs():
    assert Settings(api_key=["a", "b"]).signing_secret == "a"
    assert Settings(api_key=["a"], twilio_token="t", webhook_secret="s").signing_secret == "s"
