"""A large model behind Clearline, beside plain transformers; and live calls while it dictates a long file.

    python benchmarks/large.py peer MANIFEST [--count 86] [--model nvidia/parakeet-ctc-0.6b]
    python benchmarks/large.py calls MANIFEST [--count 100] [--minutes 60]
    python benchmarks/large.py repair MANIFEST [--count 25]

`peer` gives both the same damaged sentences and the same cores. Plain transformers runs in float32, in
batches of like length, and hears lost packets concealed. `calls` joins the sentences into one file, and posts
it to a server of its own while real-time calls say the bundled sample. `repair` changes one step of a
Parakeet's repair at a time, on one thread and on held-out speakers' short sentences.
"""

import argparse
import asyncio
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
from overload import offer
from rapidfuzz.distance import Levenshtein

from clearline.addresses import RECOGNIZE_PATH
from clearline.audio.files import encode_audio, read_audio
from clearline.audio.resampling import resample
from clearline.compensation.cleaning import Cleaner
from clearline.options import Options
from clearline.results import text_of
from clearline.transcription import transcribe_audio
from clearline.units import RATE, Audio, Doubles, Floats
from clearline_channel import Channel
from clearline_channel.concealment import Concealer
from clearline_lab.corpus import Utterance, is_held_out, read_corpus
from clearline_large import features, large_model
from clearline_large.guessing import likelihood
from clearline_server.process import ServerProcess

LINES = {
    "clean": {},
    "30 % loss": {"loss": 0.3, "burst": 3},
    "20 % bursts": {"noise": "bursts", "noise_rate": 0.2},
}
BATCH, CALL_SECONDS = 4, 8
REPAIRS: dict[str, dict[str, Any]] = {
    "No bridging: every gap at the mean": {"bridge": 0},
    "Long gaps bridged too": {"bridge": math.inf},
    "Normalised on all frames": {"on_good": False},
    "Edges not restored": {"edges": False},
    "High bands left as they are": {"empty": False},
    "Flooring added": {"floor": 2.5},
}
LEAST_WORDS, LONGEST_SECONDS = 7, 4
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


def damaged(speech: dict[Utterance, Floats]) -> tuple[list[Utterance], list[list[Audio]]]:
    """The sentences, shortest first, and their audio on each line."""
    said = sorted(speech, key=lambda one: len(speech[one]))
    return said, [
        [Channel(connection=index, **line).degrade(speech[one]) for index, one in enumerate(said)]
        for line in LINES.values()
    ]


def word_error(said: Sequence[Utterance], texts: Sequence[str]) -> float:
    heard = [re.findall(r"[a-z']+", text.lower()) for text in texts]
    wrong = sum(Levenshtein.distance(list(one.words), words) for one, words in zip(said, heard, strict=True))
    return 100 * wrong / sum(len(one.words) for one in said)


def row(name: str, dictate: Dictate, said: Sequence[Utterance], lines: list[list[Audio]]) -> str:
    dictate(lines[0][:1])
    began, wall, errors = cpu(), time.perf_counter(), []
    for audio in lines:
        errors.append(f"{word_error(said, dictate(audio)):.1f}")
    seconds = sum(len(one.samples) for audio in lines for one in audio) / RATE
    speeds = (f"{seconds / spent:.1f}" for spent in (cpu() - began, time.perf_counter() - wall))
    return f"| {' | '.join((name, *errors, *speeds))} |"


def peer(model: str, corpus: list[Utterance], count: int | None, **_: object) -> Iterator[str]:
    said, lines = damaged({one: read_audio(one.path) for one in corpus[:count]})
    yield f"| Word error, {len(said)} sentences | {' | '.join(LINES)} | Audio a CPU second | Audio a second |"
    with large_model(model):
        yield row("Clearline", ours, said, lines)
    yield row("Plain transformers", plain(model), said, lines)


def varied(
    extractor: Any,
    audio: Audio,
    bridge: float = features.LONGEST_BRIDGE,
    on_good: bool = True,
    edges: bool = True,
    empty: bool = True,
    floor: float = math.inf,
) -> features.Features:
    """By default, the repair that is served. Flooring keeps each value within `floor` spreads of its mean."""
    audio = Cleaner().push(audio._replace(last=True))
    samples = resample(audio.samples, RATE, extractor.sampling_rate)
    values, shares = features.log_mel(extractor, samples, audio.lost)
    values, good = features.with_edges_restored(values, shares * edges), shares < features.DAMAGED
    mean, spread = features.scale(values, good | (not on_good))
    values = features.bridged(np.clip((values - mean) / spread, -floor, floor), good, bridge)
    values[:, features.telephone_bands(extractor) :] *= not empty
    return features.Features(values, audio.lost)


def repair(model: str, corpus: list[Utterance], count: int | None, **_: object) -> Iterator[str]:
    from clearline_large.engine import Engine

    speech: dict[Utterance, Floats] = {}
    for one in corpus:
        new = is_held_out(one.speaker) and all(one.speaker != other.speaker for other in speech)
        if new and len(one.words) >= LEAST_WORDS and len(speech) < (count or 25):
            speech |= {one: own} if len(own := read_audio(one.path)) <= LONGEST_SECONDS * RATE else {}
    (said, (clean, *lines)), engine = damaged(speech), Engine(model, spare_cores=psutil.cpu_count())
    extractor, tokens, words = engine.extractor, engine.tokens, sum(len(one.words) for one in said)
    served = [[features.features(extractor, audio, True) for audio in line] for line in (clean, *lines)]
    assert np.allclose(varied(extractor, lines[0][0]).values, served[1][0].values)

    def heard(inputs: list[features.Features]) -> tuple[float, Doubles]:
        """The word error, and each sentence's share of the nats a word that the true texts cost."""
        found = [
            p for at in range(0, len(inputs), BATCH) for p in engine.probabilities(inputs[at : at + BATCH])
        ]
        best = [tokens.best_words(p, own.lost) for p, own in zip(found, inputs, strict=True)]
        nats = [
            -likelihood(p, tokens.spell(" ".join(one.words)), tokens.blank)
            for p, one in zip(found, said, strict=True)
        ]
        return word_error(said, [" ".join(w.word for w in own) for own in best]), np.array(nats) / words

    def beside(name: str, inputs: list[list[features.Features]]) -> str:
        for (error, nats), (_, usual) in zip(map(heard, inputs), usuals, strict=True):
            more = nats - usual
            name += f" | {error:.1f} | {more.sum():+.2f} ± {more.std(ddof=1) * math.sqrt(len(more)):.2f}"
        return f"| {name} |"

    def concealed(audio: Audio) -> features.Features:
        return features.features(extractor, audio._replace(samples=Concealer().push(*audio[:2])), False)

    (error, nats), *usuals = map(heard, served)
    yield f"{len(said)} sentences, {words} words. Clean: {error:.1f} %, {nats.sum():.2f} nats a word"
    yield "| Repair |" + "".join(f" {name}: word error | Nats a word |" for name in list(LINES)[1:])
    yield "| As served |" + "".join(f" {error:.1f} | {nats.sum():.2f} |" for error, nats in usuals)
    yield beside("None: concealed, not cleaned", [list(map(concealed, line)) for line in lines])
    for name, change in REPAIRS.items():
        yield beside(name, [[varied(extractor, audio, **change) for audio in line] for line in lines])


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
    parser.add_argument("check", choices=("peer", "calls", "repair"))
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="nvidia/parakeet-ctc-0.6b")
    parser.add_argument("--count", type=int, help="of sentences, or of calls")
    parser.add_argument("--minutes", type=float, default=60)
    given = parser.parse_args()
    check = {"peer": peer, "calls": calls, "repair": repair}[given.check]
    for line in check(given.model, read_corpus([given.manifest]), given.count, minutes=given.minutes):
        print(line, flush=True)
