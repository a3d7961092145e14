"""Recognising files, from Python and the command line; start-up; and PocketSphinx beside them."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from clearline.acoustic.loading import BUNDLED
from clearline.audio.files import write_audio
from clearline.transcription import transcribe
from clearline.units import RATE, Floats
from clearline_lab.bench.material import Material
from clearline_lab.bench.measuring import Figure, Sizes, cpu_seconds, speed
from clearline_lab.peers.sphinx import PocketSphinx

CLEARLINE = (sys.executable, "-m", "clearline_cli")


def python_figures(material: Material, sizes: Sizes) -> Iterator[Figure]:
    long, clips = material.stretch(sizes.file), material.clips(sizes.clips)
    for model in BUNDLED:
        transcribe(clips[0], model=model)
        cpu = cpu_seconds(partial(transcribe, long, model=model), sizes.least_cpu)
        yield speed(f"Python, {model}, one long recording", sizes.file, cpu)
    cpu = cpu_seconds(lambda: [transcribe(clip) for clip in clips], sizes.least_cpu)
    yield speed("Python, 3 s recordings, one at a time", sum(map(len, clips)) / RATE, cpu)


def command_figures(material: Material, sizes: Sizes) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        long, *short = _write(Path(folder), [material.stretch(sizes.file), *material.clips(sizes.clips)])
        starts = {"--help": ["--help"], "transcribe, one 3 s file": ["transcribe", short[0]]}
        for name, arguments in starts.items():
            wall, cpu = map(median, zip(*(_run(arguments) for _ in range(sizes.starts)), strict=True))
            yield Figure(name=f"clearline {name}, wall clock", value=wall, unit="s")
            yield Figure(name=f"clearline {name}, CPU", value=cpu, unit="s")
        bulk = (("long files", [long], sizes.file), ("3 s files", short, 3 * len(short)))
        for what, files, seconds in bulk:
            _, cpu = _run(["transcribe", "--jobs", "1", *files * sizes.bulk])
            seconds *= sizes.bulk
            yield speed(f"clearline transcribe, {seconds:,.0f} s in {what}, with start-up", seconds, cpu)


def sphinx_figures(material: Material, sizes: Sizes, tidigits: Path | None) -> Iterator[Figure]:
    if tidigits or find_spec("pocketsphinx"):
        peer, clips = PocketSphinx(tidigits), material.clips(int(sizes.long // 3))
        cpu = cpu_seconds(lambda: list(map(peer, clips)), sizes.least_cpu)
        yield speed(f"{peer.name}, 3 s recordings", 3 * len(clips), cpu)


def _write(folder: Path, recordings: Sequence[Floats]) -> list[str]:
    paths = [folder / f"{number}.wav" for number in range(len(recordings))]
    for path, samples in zip(paths, recordings, strict=True):
        write_audio(path, samples)
    return list(map(str, paths))


def _run(arguments: Sequence[str]) -> tuple[float, float]:
    """A command's wall-clock and CPU seconds."""

    def clocks() -> tuple[float, float]:
        times = psutil.Process().cpu_times()
        return time.perf_counter(), times.children_user + times.children_system

    wall, cpu = clocks()
    subprocess.run([*CLEARLINE, *arguments], check=True, stdout=subprocess.DEVNULL)
    wall_after, cpu_after = clocks()
    return wall_after - wall, cpu_after - cpu
