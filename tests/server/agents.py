"""`agents.py FRAMEWORK PORT KEY GRAMMAR < PCM` prints the finals that a real Deepgram plugin gives its agent.

It runs in the frameworks' own environment, which `make check-agents` builds, so it imports nothing of ours.
"""

import asyncio
import json
import sys

RATE, PACKET = 16000, 640
PAUSE_AT = 110 * PACKET  # between two digits of the sample


def keep_to_loopback(event, arguments):
    """Pipecat falls back to Deepgram's own address if it cannot use ours."""
    address = {"socket.getaddrinfo": arguments, "socket.connect": arguments[-1:] and arguments[-1]}.get(event)
    if address and address[0] != "127.0.0.1":
        raise RuntimeError("this check may reach only 127.0.0.1")


async def livekit(host, key, grammar, pcm):
    import aiohttp
    from livekit import rtc
    from livekit.agents.stt import SpeechEventType
    from livekit.plugins import deepgram

    async with aiohttp.ClientSession() as http:
        stt = deepgram.STT(
            base_url=f"http://{host}/v1/listen",
            api_key=key,
            numerals=True,
            tags=[f"grammar={grammar}", "unclear=[unclear]"],
            http_session=http,
        )
        frame = rtc.AudioFrame(pcm, RATE, 1, len(pcm) // 2)
        stream = stt.stream()
        stream.push_frame(frame)
        stream.end_input()
        events = [event async for event in stream]
        assert SpeechEventType.END_OF_SPEECH in [event.type for event in events]
        assert (await stt.recognize(frame)).alternatives[0].text == "41592608"  # a file carries no tags
    return [event.alternatives[0].text for event in events if event.type == SpeechEventType.FINAL_TRANSCRIPT]


async def pipecat(host, key, grammar, pcm):
    from pipecat.frames.frames import InputAudioRawFrame, TranscriptionFrame, VADUserStoppedSpeakingFrame
    from pipecat.services.deepgram.stt import DeepgramSTTService
    from pipecat.tests.utils import SleepFrame, run_test

    stt = DeepgramSTTService(
        base_url=f"ws://{host}",
        api_key=key,
        settings=DeepgramSTTService.Settings(
            numerals=True, extra={"tag": [f"grammar={grammar}", "unclear=[unclear]"]}
        ),
    )
    frames = []
    for at in range(0, len(pcm), PACKET):
        frames += [InputAudioRawFrame(pcm[at : at + PACKET], RATE, 1), SleepFrame(0.02)]
        frames += [VADUserStoppedSpeakingFrame()] * (at == PAUSE_AT)
    frames += [VADUserStoppedSpeakingFrame(), SleepFrame(4)]
    down, _ = await run_test(stt, frames_to_send=frames, start_timeout=60)
    return [frame.text for frame in down if isinstance(frame, TranscriptionFrame)]


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    framework, port, key, grammar = sys.argv[1:]
    run = {"livekit": livekit, "pipecat": pipecat}[framework]
    print(json.dumps(asyncio.run(run(f"127.0.0.1:{port}", key, grammar, sys.stdin.buffer.read()))))
