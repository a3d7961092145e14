"""A Vosk client, pointed at Clearline.  python examples/vosk_client.py ws://127.0.0.1:8000 MONO_16_BIT.wav"""

import json
import sys
import wave

from websockets.sync.client import connect

url, file = sys.argv[1:]
with wave.open(file) as audio, connect(f"{url}/vosk?grammar=digits") as server:
    server.send(json.dumps({"config": {"sample_rate": audio.getframerate()}}))
    while chunk := audio.readframes(1600):
        server.send(chunk)
        print(server.recv())
    server.send(json.dumps({"eof": 1}))
    print(server.recv())
