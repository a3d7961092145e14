"""Taking requests from a socket, and answering them in batches."""

import logging
import pickle
import socket
import traceback
from contextlib import suppress

from clearline.answer.large.interface import Request
from clearline_large.engine import Engine
from clearline_large.waiting import Waiting

_TRANSFER_SECONDS = 5
Batch = list[tuple[Request, socket.socket]]


class _AbandonedError(Exception):
    """Nobody waits for the batch in hand any more."""


class Worker:
    """A connection that closes with no reply means `busy`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: Waiting[socket.socket] = Waiting(engine.speed, engine.batch_seconds)
        self._in_hand: Batch = []
        engine.between_layers(self._give_way)

    def accept(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                link, _ = listener.accept()
                link.settimeout(_TRANSFER_SECONDS)
                with link.makefile("rb") as requests:
                    request = pickle.load(requests)
                link.settimeout(None)
                if not self._waiting.offer(request, link):
                    link.close()

    def run(self) -> None:
        while True:
            self._answer(self._waiting.take())

    def _give_way(self) -> None:
        """A caller waits for one layer of a recording's batch, and not for all of it."""
        while batch := self._waiting.take(below=self._in_hand[0][0].patience):
            self._answer(batch)
        if all(_withdrawn(link) for _, link in self._in_hand):
            raise _AbandonedError

    def _answer(self, batch: Batch) -> None:
        before, self._in_hand = self._in_hand, batch
        try:
            if wanted := [(request, link) for request, link in batch if not _withdrawn(link)]:
                replies = self._engine.hear([request for request, _ in wanted])
                for (_, link), reply in zip(wanted, replies, strict=True):
                    with suppress(OSError):
                        link.sendall(pickle.dumps(reply))
        except _AbandonedError:
            pass
        except Exception as fault:
            # Its message could quote what a caller said.
            stack = "".join(traceback.format_tb(fault.__traceback__))
            logging.getLogger("clearline").error("%s in the large model:\n%s", type(fault).__name__, stack)
        finally:
            self._in_hand = before
            for _, link in batch:
                link.close()


def _withdrawn(link: socket.socket) -> bool:
    try:
        return not link.recv(1, socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
