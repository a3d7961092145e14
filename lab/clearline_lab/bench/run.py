"""The whole benchmark, and its tables."""

import platform
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from clearline_lab.bench import features, grammars, lab_work, offline, serving
from clearline_lab.bench.material import Material
from clearline_lab.bench.measuring import Cost, Figure, Sizes
from clearline_lab.executors import cores
from clearline_lab.progress import with_progress
from clearline_lab.tables import Table
from clearline_server.process import ServerProcess


class Benchmark(BaseModel):
    machine: str
    sizes: dict[str, float]
    figures: list[Figure]
    costs: list[Cost]

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Each with its caption."""
        if self.figures:
            rows = [[figure.name, f"{_rounded(figure.value)} {figure.unit}"] for figure in self.figures]
            yield "Speeds are seconds of audio for each second of CPU.", Table(["Measure", "Figure"], rows)
        if self.costs:
            header = ["Feature", *(f"{self.sizes[size]:g} s of audio" for size in ("short", "long"))]
            rows = [[cost.name, _rounded(cost.short), _rounded(cost.long)] for cost in self.costs]
            yield "Milliseconds of CPU for each second of audio.", Table(header, rows)


def run_benchmark(
    material: Material, sizes: Sizes, only: Collection[str], tidigits: Path | None
) -> Benchmark:
    with ExitStack() as stack:
        server = cache(lambda: stack.enter_context(ServerProcess()))
        parts: dict[str, Callable[[], Iterator[Figure | Cost]]] = {
            "sphinx": lambda: offline.sphinx_figures(material, sizes, tidigits),
            "python": lambda: offline.python_figures(material, sizes),
            "command": lambda: offline.command_figures(material, sizes),
            "server": lambda: serving.server_figures(server(), material, sizes),
            "grammars": lambda: grammars.grammar_figures(material, sizes),
            "neighbours": lambda: grammars.disturbance_figures(server(), material, sizes),
            "recognition": lambda: features.recognition_costs(material, sizes),
            "channel": lambda: features.channel_costs(material, sizes),
            "proxy": lambda: features.proxy_costs(server(), material, sizes),
            "lab": lambda: lab_work.lab_costs(sizes),
        }
        chosen = [part for name, part in parts.items() if name in only or not only]
        rows = [row for part in with_progress(chosen, len(chosen), "Measuring") for row in part()]
    software = f"{platform.system()}, Python {platform.python_version()}"
    return Benchmark(
        machine=f"{_processor()}; cores in use: {cores()}; {software}",
        sizes=sizes._asdict(),
        figures=[row for row in rows if isinstance(row, Figure)],
        costs=[row for row in rows if isinstance(row, Cost)],
    )


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.3f}"
