import os
import random

# More rounds of every fuzz test, for a longer search.
_EFFORT = int(os.environ.get("CLEARLINE_FUZZ", 1))
_PIECES = [
    *(bytes([byte]) for byte in b'\x00\xff\r\n \t:;,="\\<>/%&?#*-.0'),
    *(b"\r\n", b"\r\n\r\n", b"9" * 30, b"9" * 5000, b"nan", b"65536", b"%ff", b"&#0;", b"'"),
    *(text.encode() for text in "²٣İ\u2028"),
]


def mutants(data, count):
    """Copies with a few random edits each, the same in every run."""
    chance = random.Random(0)
    for _ in range(count * _EFFORT):
        mutant = bytearray(data)
        for _ in range(chance.choice([1, 1, 2, 4])):
            at, other = chance.randrange(len(mutant) + 1), chance.randrange(len(data))
            piece = chance.choice([b"", chance.choice(_PIECES), chance.choice(_PIECES), data[other:][:20]])
            mutant[at : at + chance.choice([0, 1, 1, 3, 12])] = piece
        yield bytes(mutant)
