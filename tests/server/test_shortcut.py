import random

import pytest
from websockets.frames import Frame, Opcode

from clearline_server.wire.shortcut import Shortcut


@pytest.mark.parametrize("seed", range(100))
def test_every_frame_is_taken_or_passed_on_whole_and_in_order(seed):
    rng = random.Random(seed)
    frames = [
        Frame(
            rng.choice([Opcode.BINARY] * 3 + [Opcode.TEXT, Opcode.CONT]),
            rng.randbytes(size),
            rng.random() < 0.8,
        )
        for size in rng.choices([0, 1, 125, 126, 172, 65535, 65536], [3, 3, 3, 3, 9, 1, 1], k=30)
    ]
    masked = [rng.random() < 0.9 for _ in frames]
    encoded = [frame.serialize(mask=mask) for frame, mask in zip(frames, masked, strict=True)]
    stream, seen = b"".join(encoded), bytearray()
    starts = {sum(map(len, encoded[:i])): i for i in range(len(frames))}

    def take(message):
        index = starts[len(seen)]
        assert frames[index] == Frame(Opcode.BINARY, message) and masked[index]
        if taken := rng.random() < 0.8:
            seen.extend(encoded[index])
        return taken

    shortcut, at = Shortcut(take, seen.extend), 0
    while at < len(stream):
        size = rng.choice([1, 2, 3, 200, 1000, 20000])
        shortcut.feed(stream[at : at + size])
        at += size
    assert seen == stream


def test_whole_binary_messages_skip_the_parser():
    taken, passed = [], []
    shortcut = Shortcut(lambda message: not taken.append(message), passed.append)
    shortcut.feed(b"".join(Frame(Opcode.BINARY, data).serialize(mask=True) for data in (b"a" * 172, b"b")))
    assert (taken, passed) == ([b"a" * 172, b"b"], [])
