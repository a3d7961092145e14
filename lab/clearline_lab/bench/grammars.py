"""Large grammars: how soon they are ready, what they cost to search, and what they do to other calls."""

import asyncio
import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from statistics import median

import numpy as np

from clearline.acoustic.loading import load_model
from clearline.answer.preparing import compiled
from clearline.lexicon.dictionary import bundled_dictionary
from clearline.options import Options
from clearline.recognizer import Recognizer
from clearline.units import RATE, Audio
from clearline_lab.bench.material import Material
from clearline_lab.bench.measuring import Figure, Sizes, cpu_seconds
from clearline_lab.bench.serving import dial, fast_call, packets
from clearline_server.process import ServerProcess

_ANSWER_SECONDS = 3
_BETWEEN_CALLS_SECONDS = 0.05


def names(size: int, seed: int) -> str:
    """Two words each, from the dictionary. A quarter of the surnames are made up, and must be guessed."""
    rng = np.random.default_rng(seed)
    words = [word for word in bundled_dictionary().words() if word.isalpha() and len(word) > 3]

    def some(among: list[str], number: int) -> list[str]:
        return [among[index] for index in rng.integers(len(among), size=number)]

    given, surnames = some(words, 1 + size // 10), some(words, size)
    surnames[::4] = [a[:4] + b[-4:] for a, b in zip(surnames[::4], surnames[1::4], strict=False)]
    return "\n".join(f"{a} {b}".title() for a, b in zip(some(given, size), some(surnames, size), strict=True))


def grammar_figures(material: Material, sizes: Sizes) -> Iterator[Figure]:
    model, seeds = load_model("english"), count()
    Recognizer(grammar=names(100, next(seeds)))
    clips = material.clips(int(sizes.long // _ANSWER_SECONDS), _ANSWER_SECONDS)
    audio = [Audio(clip, np.zeros(len(clip), np.bool_), True) for clip in clips]
    seconds = sum(map(len, clips)) / RATE
    scores = [model.score([model.open(Options())], [one])[0] for one in audio]
    cpu = cpu_seconds(lambda: [model.score([model.open(Options())], [one]) for one in audio], sizes.least_cpu)
    yield Figure(name="Front end and networks, a second of audio", value=1000 * cpu / seconds, unit="ms")

    def searching(options: Options) -> None:
        for own in scores:
            for search in compiled(options, model.topology).listener(model.topology).searches:
                search.advance(own.values, own.lost)

    for size, runs in ((sizes.names // 50, sizes.starts), (sizes.names, 1)):
        asked = [Options(grammar=names(size, next(seeds))) for _ in range(runs)]
        cpu = median(cpu_seconds(partial(Recognizer, options), 0) for options in asked)
        yield Figure(name=f"A new grammar of {size:,} names", value=1000 * cpu, unit="ms")
        cpu = cpu_seconds(partial(Recognizer, asked[-1]), sizes.least_cpu)
        yield Figure(name=f"{size:,} names, from the cache", value=1000 * cpu, unit="ms")
        cpu = cpu_seconds(partial(searching, asked[-1]), sizes.least_cpu)
        yield Figure(
            name=f"Search of {size:,} names, a second of audio", value=1000 * cpu / seconds, unit="ms"
        )


def disturbance_figures(server: ServerProcess, material: Material, sizes: Sizes) -> Iterator[Figure]:
    """Short calls, one after another, first alone and then while another call brings a large grammar."""
    messages = packets(material.stretch(_ANSWER_SECONDS))
    listen = json.dumps({"type": "listen", "grammar": names(sizes.names, 1000)})

    async def asking() -> float:
        async with dial(server.ws) as socket:
            began = time.perf_counter()
            await socket.send(listen)
            while (kind := json.loads(await socket.recv())["type"]) != "listening":
                if kind == "error":
                    raise RuntimeError("the server refused the grammar")
            return time.perf_counter() - began

    async def calls_during(work: asyncio.Task[float]) -> list[float]:
        waits = []
        while not work.done():
            waits.append(1000 * await fast_call(server.ws, messages))
            await asyncio.sleep(_BETWEEN_CALLS_SECONDS)
        return waits

    async def both() -> tuple[list[float], list[float], float]:
        alone = await calls_during(asyncio.create_task(asyncio.sleep(sizes.call / 4, 0.0)))
        return alone, await calls_during(work := asyncio.create_task(asking())), work.result()

    alone, beside, ready = asyncio.run(both())
    yield Figure(name=f"From listen to listening, {sizes.names:,} new names", value=ready, unit="s")
    for when, waits in (("alone", alone), ("meanwhile", beside)):
        yield Figure(name=f"A 3 s call sent at once, {when}, median", value=median(waits), unit="ms")
        yield Figure(name=f"A 3 s call sent at once, {when}, slowest", value=max(waits), unit="ms")
