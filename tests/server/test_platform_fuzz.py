"""Whatever a platform sends, the call goes on or ends with its cause, and the server has no fault."""

import json
import random
from contextlib import suppress
from urllib.parse import urlencode

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from clearline_server.protocols.deepgram.query import Query
from tests.server import test_jambonz, test_twilio
from tests.server.support import AUTHORIZED, dial, http, rest, send, silence

ODD = [
    None,
    True,
    -1,
    0,
    1e308,
    float("nan"),
    10**30,
    "",
    "-1",
    "9" * 30,
    "\ud800",
    "é=",
    [],
    [[]],
    {},
    {"a": 1},
]
CALLS = {
    "/twilio": [
        *test_twilio.opening(once="false"),
        *test_twilio.media(silence(0.04)),
        test_twilio.event("dtmf", digit="1"),
    ],
    "/jambonz": [test_jambonz.start(), bytes(320)],
    "/v1/listen?model=neural&encoding=alaw&sample_rate=8000": [
        bytes(160),
        '{"type": "Configure", "keyterms": []}',
        '{"type": "Finalize"}',
    ],
}
ENDINGS = ['{"event": "stop", "type": "stop"}', '{"type": "CloseStream"}']


def mutated(value, rng):
    if not (isinstance(value, dict) and value) or rng.random() < 0.1:
        return rng.choice(ODD)
    name = rng.choice([*value, *(key for key in value if isinstance(value[key], dict))] * 3)
    others = {key: kept for key, kept in value.items() if key != name}
    return others if rng.random() < 0.2 else others | {name: mutated(value[name], rng)}


def close_code(server, path, messages):
    with dial(server, path, AUTHORIZED | test_twilio.signed(server)) as socket:
        with suppress(ConnectionClosed):
            send(socket, [*messages, ENDINGS["listen" in path]])
        rest(socket)
        return socket.close_code


@pytest.mark.parametrize("path", CALLS)
def test_changed_messages(strict, path):
    rng, codes = random.Random(path), set()
    for _ in range(50):
        messages = list(CALLS[path])
        at = rng.randrange(len(messages))
        is_text = isinstance(messages[at], str) and rng.random() < 0.9
        messages[at] = (
            json.dumps(mutated(json.loads(messages[at]), rng)) if is_text else rng.randbytes(rng.randrange(9))
        )
        codes.add(close_code(strict, path, messages))
    assert codes == {1000, 1008}


def test_changed_deepgram_queries(server):
    rng = random.Random(2)
    values = [
        "",
        "0",
        "-1",
        "2",
        "8",
        "99999",
        "9" * 30,
        "true",
        "nan",
        "mulaw",
        "g729",
        "é",
        "=",
        "grammar=(",
    ]
    for _ in range(40):
        changes = {name: rng.choice(values) for name in rng.sample([*Query.model_fields, "tag"], 1)}
        query = urlencode({"model": "neural", "encoding": "linear16", "sample_rate": 8000} | changes)
        reply = http.post(f"{server.http}/v1/listen?{query}", content=rng.randbytes(rng.randrange(400)))
        assert reply.status_code in (200, 400), query
        try:
            assert close_code(server, f"/v1/listen?{query}", [rng.randbytes(99)]) in (1000, 1008), query
        except InvalidStatus as refused:
            assert refused.response.status_code == 400
