"""A large model behind Clearline, beside plain transformers; and live calls while it dictates a long file.

    python benchmarks/large.py peer MANIFEST [--count 86] [--model nvidia/parakeet-ctc-0.6b]
    python benchmarks/large.py calls MANIFEST [--count 100] [--minutes 60]

`peer` gives both the same damaged sentences and the same cores. Plain transformers runs in float32, in
batches of like length, and hears lost packets concealed. `calls` joins the sentences into one file, and posts
it to a server of its own while real-time calls say the bundled sample.
"""

import argparse
import asyncio
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import httpx
import numpy as np
import psutil
from overload import offer
from rapidfuzz.distance import Levenshtein

from clearline.addresses import RECOGNIZE_PATH
from clearline.audio.files import encode_audio, read_audio
from clearline.audio.resampling import resample
from clearline.options import Options
from clearline.results import text_of
from clearline.transcription import transcribe_audio
from clearline.units import RATE, Audio
from clearline_channel import Channel
from clearline_channel.concealment import Concealer
from clearline_lab.corpus import Utterance, read_corpus
from clearline_large import large_model
from clearline_server.process import ServerProcess

LINES = {
    "clean": {},
    "30 % loss": {"loss": 0.3, "burst": 3},
    "20 % bursts": {"noise": "bursts", "noise_rate": 0.2},
}
BATCH, CALL_SECONDS = 4, 8
Dictate = Callable[[Sequence[Audio]], list[str]]


def ours(audio: Sequence[Audio]) -> list[str]:
    return list(map(text_of, transcribe_audio(audio, Options(grammar="dictation"))))


def plain(name: str) -> Dictate:
    import torch
    from transformers import AutoModelForCTC, AutoProcessor

    processor, network = (
        AutoProcessor.from_pretrained(name),
        AutoModelForCTC.from_pretrained(name, dtype=torch.float32),
    )
    rate = processor.feature_extractor.sampling_rate

    @torch.inference_mode()
    def dictate(audio: Sequence[Audio]) -> list[str]:
        waves, texts = [resample(Concealer().push(one.samples, one.lost), RATE, rate) for one in audio], []
        for first in range(0, len(waves), BATCH):
            inputs = processor(
                waves[first : first + BATCH], sampling_rate=rate, return_tensors="pt", padding=True
            )
            paths = (
                network.generate(**inputs) if network.can_generate() else network(**inputs).logits.argmax(-1)
            )
            texts += processor.batch_decode(paths)
        return texts

    return dictate


def cpu() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))


def row(name: str, dictate: Dictate, said: Sequence[Utterance], lines: list[list[Audio]]) -> str:
    dictate(lines[0][:1])
    began, wall, errors = cpu(), time.perf_counter(), []
    for audio in lines:
        heard = [re.findall(r"[a-z']+", text.lower()) for text in dictate(audio)]
        wrong = sum(
            Levenshtein.distance(list(one.words), words) for one, words in zip(said, heard, strict=True)
        )
        errors.append(f"{100 * wrong / sum(len(one.words) for one in said):.1f}")
    seconds = sum(len(one.samples) for audio in lines for one in audio) / RATE
    speeds = (f"{seconds / spent:.1f}" for spent in (cpu() - began, time.perf_counter() - wall))
    return f"| {' | '.join((name, *errors, *speeds))} |"


def peer(model: str, corpus: list[Utterance], count: int | None, **_: object) -> Iterator[str]:
    speech = {one: read_audio(one.path) for one in corpus[:count]}
    said = sorted(speech, key=lambda one: len(speech[one]))
    lines = [
        [Channel(connection=index, **line).degrade(speech[one]) for index, one in enumerate(said)]
        for line in LINES.values()
    ]
    yield f"| Word error, {len(said)} sentences | {' | '.join(LINES)} | Audio a CPU second | Audio a second |"
    with large_model(model):
        yield row("Clearline", ours, said, lines)
    yield row("Plain transformers", plain(model), said, lines)


def calls(model: str, corpus: list[Utterance], count: int | None, minutes: float) -> Iterator[str]:
    count, speech = count or 100, np.concatenate([read_audio(one.path) for one in corpus[:500]])
    wav = encode_audio(np.resize(speech, int(minutes * 60 * RATE)))

    def waits(name: str, seconds: list[float]) -> str:
        return f"| {name} | {len(seconds)} | " + " | ".join(
            f"{1000 * x:.0f}" for x in np.percentile(seconds, (50, 95))
        )

    async def measure(server: ServerProcess) -> list[str]:
        alone, during = (await offer(server, count, 0, CALL_SECONDS)).waits, []
        async with httpx.AsyncClient(
            trust_env=False, timeout=None, params={"grammar": "dictation"}
        ) as client:
            began = time.perf_counter()
            posting = asyncio.create_task(client.post(server.http + RECOGNIZE_PATH, files={"file": wav}))
            while not posting.done():
                during += (await offer(server, count, 0, CALL_SECONDS)).waits
            (result,) = posting.result().raise_for_status().json()["results"]
        words, seconds = len(result["text"].split()), time.perf_counter() - began
        took = f"{minutes:g} minutes gave {words} words within {seconds:.0f} s"
        return [waits("Alone", alone) + " |", waits("During dictation", during) + " |", took]

    yield f"| {count} calls at once | Calls | End to final, median ms | 95th percentile |"
    with ServerProcess("--large-model", model) as server:
        yield from asyncio.run(measure(server))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("peer", "calls"))
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="nvidia/parakeet-ctc-0.6b")
    parser.add_argument("--count", type=int, help="of sentences, or of calls")
    parser.add_argument("--minutes", type=float, default=60)
    given = parser.parse_args()
    check = {"peer": peer, "calls": calls}[given.check]
    for line in check(given.model, read_corpus([given.manifest]), given.count, minutes=given.minutes):
        print(line, flush=True)
