"""Charts in one style, as SVG."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Any

from clearline_lab.extras import require
from clearline_lab.scoring import Rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, with a marker each, so that lines differ without colour too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX*"
_LITERAL = str.maketrans({"$": r"\$"})  # a pair of dollars would start mathematics


@dataclass(frozen=True)
class Curve:
    """Rates are drawn with their intervals as a band."""

    label: str
    x: Sequence[float]
    y: Sequence[float] | Sequence[Rate]
    dashed: bool = False


def new_axes(x_label: str, y_label: str, title: str = "") -> Axes:
    figure = require("matplotlib.figure", "report").Figure(figsize=(5.6, 3.9), layout="constrained")
    axes: Axes = figure.subplots()
    axes.set(xlabel=x_label.translate(_LITERAL), ylabel=y_label, title=title.translate(_LITERAL))
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def draw_curves(axes: Axes, curves: Sequence[Curve]) -> None:
    lines = []
    for curve, colour, marker in zip(curves, cycle(COLOURS), cycle(MARKERS)):
        rates = [y if isinstance(y, Rate) else Rate(percent=y) for y in curve.y]
        style: dict[str, Any] = {
            "marker": marker,
            "markersize": 4,
            "linestyle": "--" if curve.dashed else "-",
        }
        lines += axes.plot(curve.x, [rate.percent for rate in rates], color=colour, **style)
        bands = [(r.low, r.high) for r in rates if r.low is not None and r.high is not None]
        if len(bands) == len(rates):
            axes.fill_between(curve.x, [b[0] for b in bands], [b[1] for b in bands], fc=colour, alpha=0.12)
    axes.legend(lines, [curve.label.translate(_LITERAL) for curve in curves], frameon=False, fontsize=9)


def to_svg(axes: Axes) -> str:
    """The same chart always gives the same bytes."""
    out = io.StringIO()
    with require("matplotlib", "report").rc_context({"svg.fonttype": "none", "svg.hashsalt": "clearline"}):
        figure: Any = axes.figure
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return out.getvalue()


def line_chart(curves: Sequence[Curve], x_label: str, y_label: str, title: str = "") -> str:
    axes = new_axes(x_label, y_label, title)
    draw_curves(axes, curves)
    return to_svg(axes)
