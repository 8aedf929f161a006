"""The report of a comparison: one page that needs no other file, and runs no script."""

import base64
import io
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6741d9", "#495057")
CURVES = {
    "success_rate": "Success in validation",
    "mean_steps": "Steps a training episode",
    "mean_reward": "Reward a training episode",
}


class Entry(NamedTuple):
    """A row of the tables. Estimates are (mean, low, high), and quartiles ascend."""

    name: str
    curve: int | None  # Its place among the curves.
    success: Sequence[float]
    behind: Sequence[float] | None
    solved: int
    steps_to_solve: Sequence[float]
    falls_to_solve: Sequence[float]
    figures: Mapping[str, float]
    failed: int
    problem: str


class Curves(NamedTuple):
    steps: Floats
    bands: Floats  # [mean, low or high; each of `CURVES`; point]


def page(
    entries: Sequence[Entry], curves: Sequence[Curves], picture: bytes | None, **facts: Any
) -> str:
    """`facts` are named in `comparison.html`. Names reach the page as escaped text alone."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "figure": _figure,
        "percent": "{:z.1%}".format,
        "points": lambda share: f"{100 * share:z.1f}",
        "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    lowest = min(rate for entry in entries for rate in entry.success if not math.isnan(rate))
    return templates.get_template("comparison.html").render(
        entries=entries,
        figures=list(dict.fromkeys(figure for entry in entries for figure in entry.figures)),
        floor=min(max(math.floor(10 * lowest), 0), 9) / 10,
        colours=COLOURS,
        curves=_address(_drawn(curves), "svg+xml"),
        picture=picture and _address(picture, "png"),
        **facts,
    )


def _drawn(curves: Sequence[Curves]) -> bytes:
    figure = new_figure(11, 3.4)
    figure.set_layout_engine(None)
    margins = {"left": 0.05, "right": 0.985, "bottom": 0.14, "top": 0.91, "wspace": 0.24}
    panels = figure.subplots(1, len(CURVES), gridspec_kw=margins)
    for column, (axes, title) in enumerate(zip(panels, CURVES.values(), strict=True)):
        for (steps, bands), colour in reversed(list(zip(curves, COLOURS, strict=False))):
            mean, low, high = bands[:, column]
            axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(steps, mean, color=colour, marker="o", markersize=3)
        axes.set_title(title, fontsize="medium", loc="left", y=1)
        axes.set(xlabel="steps learned", xlim=(0, None))
        axes.xaxis.set(major_formatter=EngFormatter(), major_locator=MaxNLocator(5))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    panels[0].set_ylim(-0.03, 1.03)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()


def _address(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "\N{INFINITY}", -math.inf: "-\N{INFINITY}"}.get(value, "none")
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
