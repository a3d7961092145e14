"""Running the papers' experiments, and writing down what they find."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from clearline.errors import ClearlineError
from clearline.outputs import write_file
from clearline_lab.papers import ding, likelihoods, vaseghi
from clearline_lab.papers.study import Finding, Study

EXPERIMENTS: dict[str, Callable[[Study], Finding]] = {
    "bursts": ding.bursts,
    "gunfire": ding.gunfire,
    "histograms": likelihoods.histograms,
    "floor": ding.floor_sweep,
    "rate-by-sinr": vaseghi.rate_by_sinr,
    "pmc": vaseghi.model_combination,
    "declick": vaseghi.declicking,
}


def run(study: Study, names: Sequence[str], out: Path) -> Iterator[Finding]:
    """The named experiments, or all. Each is written to `out` as it ends: NAME.md, and its charts."""
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise ClearlineError("bad-option", f"no experiment {unknown[0]!r}; they are {', '.join(EXPERIMENTS)}")
    out.mkdir(parents=True, exist_ok=True)
    for name in dict.fromkeys(names or EXPERIMENTS):
        finding = EXPERIMENTS[name](study)
        for chart, svg in finding.charts.items():
            write_file(out / f"{chart}.svg", svg)
        images = [f"![{chart}]({chart}.svg)" for chart in finding.charts]
        page = "\n\n".join([f"# {finding.title}", finding.table.markdown(), *images])
        write_file(out / f"{name}.md", page + "\n")
        yield finding
