"""The report of a comparison: one page that needs no other file, and runs no script."""

import base64
import json
import math
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rlrobot.comparison.results import Comparison
from rlrobot.comparison.runs import described
from rlrobot.comparison.statistics import CONFIDENCE, Standing
from rlrobot.drawing import draw_policy
from rlrobot.errors import BadInput
from rlrobot.plots.canvas import draw_curve, encoded, new_figure
from rlrobot.plots.scene import Request
from rlrobot.tasks.task import FIT_SUCCESS_RATE

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6741d9", "#495057")
CURVES = {
    "success_rate": "Success in validation",
    "mean_steps": "Steps a training episode",
    "mean_reward": "Reward a training episode",
}


def report_of(comparison: Comparison) -> str:
    """Names reach the page as escaped text alone."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": _number,
        "percent": "{:z.1%}".format,
        "points": lambda share: f"{100 * share:z.1f}",
        "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    standings, best = comparison.standings, comparison.best_policy
    drawn = [each for each in standings if each.failed < len(each.runs)][: len(COLOURS)]
    lowest = min(rate for each in standings for rate in each.success if not math.isnan(rate))
    metrics = dict.fromkeys(metric for each in standings for metric in each.means)
    try:
        picture = _address(draw_policy(best, Request())[0], "png", "png")
    except BadInput:  # A task that a policy cannot name has no picture.
        picture = None
    return templates.get_template("report.html").render(
        dict(comparison),
        predicts=comparison.predicts,
        metrics=[metric for metric in metrics if metric != "success_rate"],
        floor=min(max(math.floor(10 * lowest), 0), 9) / 10,
        colours={each.name: colour for each, colour in zip(drawn, COLOURS, strict=False)},
        curves=_address(_curves(drawn), "svg", "svg+xml", metadata={"Date": None}),
        picture=picture,
        settings=described(standings[0].variant.experiment),
        confidence=CONFIDENCE,
        solved_at=FIT_SUCCESS_RATE,
        version=version("rlrobot"),
    )


def _curves(standings: Sequence[Standing]) -> Any:
    figure = new_figure(11, 3.4)
    figure.set_layout_engine(None)
    margins = {"left": 0.05, "right": 0.985, "bottom": 0.14, "top": 0.91, "wspace": 0.24}
    panels = figure.subplots(1, len(CURVES), gridspec_kw=margins)
    curves = [each.curves(list(CURVES)) for each in standings]
    for column, (axes, title) in enumerate(zip(panels, CURVES.values(), strict=True)):
        for (steps, bands), colour in reversed(list(zip(curves, COLOURS, strict=False))):
            mean, low, high = bands[:, column]
            axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
            draw_curve(axes, steps, mean, colour, "")
        axes.set_xlim(0, 1.05 * max(steps[-1] for steps, _ in curves))
        axes.set_title(title, fontsize="medium", loc="left", y=1)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylim(-0.03, 1.03)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _address(figure: Any, kind: str, media_type: str, **options: Any) -> str:
    data = base64.b64encode(encoded(figure, kind, **options)).decode()
    return f"data:image/{media_type};base64,{data}"


def _number(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "\N{INFINITY}", -math.inf: "-\N{INFINITY}"}.get(value, "none")
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
