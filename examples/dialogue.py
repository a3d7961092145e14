"""Collect a card number, a confirmation and a PIN on one call, asking again when needed.

    python examples/dialogue.py ws://127.0.0.1:8000 clearline/sample/digits.wav '4111111111111111#' 1 1234

The arguments after the address stand in for the caller: each reply is an audio file, or keys to press
(1 is yes, 2 is no). Here the first reply is no card number, so the question is repeated.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from clearline import ClearlineError
from clearline.audio.files import read_audio
from clearline_client import Client, Stream

TRIES = 3
PAUSE = np.zeros(4 * 8000, np.float32)  # a real line carries on after the caller stops


def ask(call: Stream, replies: Iterator[str], question: str, grammar: str) -> str:
    for _ in range(TRIES):
        print(question)
        call.listen(grammar=grammar, no_input_ms=3000)
        reply = next(replies, "")
        if set(reply) <= set("0123456789*#"):
            call.press(reply)
        else:
            call.send(read_audio(Path(reply)))
        call.send(PAUSE)
        final = call.next_final()
        if final and final.value:
            return final.value
        print("I heard nothing." if final and final.status == "no-input" else "Sorry, I did not get that.")
    sys.exit("Putting you through to a person.")


def collect(call: Stream, replies: Iterator[str]) -> tuple[str, str]:
    for _ in range(TRIES):
        card = ask(call, replies, "What is your card number?", "card")
        if ask(call, replies, f"Is that the card ending {card[-4:]}?", "boolean") == "yes":
            return card, ask(call, replies, "What is your PIN?", "digits?length=4")
    sys.exit("Putting you through to a person.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        with Client(sys.argv[1]).stream(fast=True) as call:
            card, pin = collect(call, iter(sys.argv[2:]))
    except ClearlineError as error:
        sys.exit(error.message)
    print(f"Thank you: I have a {len(pin)}-digit PIN for the card ending {card[-4:]}.")
