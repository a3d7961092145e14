"""PocketSphinx behind Vosk's protocol, as a recogniser to compare with. It listens for digits.

pip install pocketsphinx
python examples/sphinx_server.py 2700 &
clearline evaluate calls.jsonl --engine clearline --engine vosk=ws://127.0.0.1:2700 --html report.html
"""

import asyncio
import json
import sys

import numpy as np
import soxr
from pocketsphinx import Decoder
from websockets.asyncio.server import ServerConnection, serve

DIGITS = "zero | oh | one | two | three | four | five | six | seven | eight | nine"
decoder = Decoder(lm=None, loglevel="FATAL", wip=1e-4, silprob=0.3, bestpath=False)
decoder.add_jsgf_string("digits", f"#JSGF V1.0; grammar digits; public <digits> = ({DIGITS})+;")
decoder.activate_search("digits")


def recognise(pcm: bytes, rate: float) -> str:
    decoder.reinit_feat()  # or one call would colour the next
    decoder.start_utt()
    decoder.process_raw(soxr.resample(np.frombuffer(pcm, "<i2"), rate, 16000).tobytes(), full_utt=True)
    decoder.end_utt()
    return str(best.hypstr) if (best := decoder.hyp()) else ""


async def call(socket: ServerConnection) -> None:
    pcm, rate = bytearray(), 8000
    async for message in socket:
        if isinstance(message, bytes):
            pcm += message
            await socket.send(json.dumps({"partial": ""}))
        elif config := json.loads(message).get("config"):
            rate = config.get("sample_rate", rate)
        else:
            await socket.send(json.dumps({"text": recognise(bytes(pcm), rate) if pcm else ""}))
            return


async def main(port: int) -> None:
    async with serve(call, "127.0.0.1", port) as server:
        print(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
