import json
import threading
from contextlib import ExitStack

import pytest
from websockets.sync.server import serve

from clearline.results import Final, Partial


class Peer:
    """A stand-in server's end of one call."""

    def __init__(self, socket):
        self.socket, self.request, self.packets = socket, socket.request, []

    def control(self):
        """Collect packets up to the next text message."""
        while isinstance(message := self.socket.recv(), bytes):
            self.packets.append(message)
        return json.loads(message)

    def say(self, **message):
        self.socket.send(json.dumps(message))

    def answer(self, text):
        self.socket.send(Partial(text=text).model_dump_json())
        self.socket.send(Final(status="match", text=text, reason="silence", time=1).model_dump_json())


@pytest.fixture
def scripted():
    """Starts a server that runs `script(peer)` on each call; gives its address and the peers so far."""
    with ExitStack() as stack:

        def start(script, **keywords):
            peers = []

            def handle(socket):
                peers.append(Peer(socket))
                script(peers[-1])

            server = stack.enter_context(serve(handle, "127.0.0.1", 0, **keywords))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return f"ws{'s' * ('ssl' in keywords)}://127.0.0.1:{server.socket.getsockname()[1]}", peers

        yield start
