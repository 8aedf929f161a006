"""The report of a comparison: one page that needs no other file, and runs no script."""

import base64
import json
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from rlrobot.comparison.figures import COLOURS, with_curves
from rlrobot.comparison.results import Comparison
from rlrobot.comparison.runs import described
from rlrobot.comparison.statistics import CONFIDENCE
from rlrobot.drawing import draw_policy
from rlrobot.errors import BadInput
from rlrobot.plots.canvas import encoded
from rlrobot.plots.scene import Request
from rlrobot.tasks.task import FIT_SUCCESS_RATE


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
    drawn = with_curves(standings)
    lowest = min(rate for each in standings for rate in each.success if not math.isnan(rate))
    metrics = dict.fromkeys(metric for each in standings for metric in each.means)
    try:
        picture = _address(draw_policy(best, Request())[0], "png", "png")
    except BadInput:  # A task that a policy cannot name has no picture.
        picture = None
    return templates.get_template("report.html").render(
        dict(comparison),
        predicts=comparison.predicts,
        metric=comparison.metric,
        metrics=[metric for metric in metrics if metric != "success_rate"],
        floor=min(max(math.floor(10 * lowest), 0), 9) / 10,
        colours={each.name: colour for each, colour in zip(drawn, COLOURS, strict=False)},
        curves=_address(comparison.drawn(), "svg", "svg+xml", metadata={"Date": None}),
        picture=picture,
        settings=described(standings[0].variant.experiment),
        confidence=CONFIDENCE,
        solved_at=FIT_SUCCESS_RATE,
        version=version("rlrobot"),
    )


def _address(figure: Any, kind: str, media_type: str, **options: Any) -> str:
    data = base64.b64encode(encoded(figure, kind, **options)).decode()
    return f"data:image/{media_type};base64,{data}"


def _number(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "\N{INFINITY}", -math.inf: "-\N{INFINITY}"}.get(value, "none")
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
