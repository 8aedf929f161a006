"""Signals over time."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rlrobot.files.logs import Log
from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import ACCENT, SECOND

MOST_POINTS = 3000
MOST_JUDGED = 1_000_000
CLOSE_UP_S = 3.0


def signals_figure(title: str, time_s: Floats, signals: Mapping[str, Floats]) -> Figure:
    """A row for each signal: all of it, and for a long run its last seconds too."""
    spans = {"": slice(None)}
    if time_s[-1] - time_s[0] > 3 * CLOSE_UP_S:
        first = int(np.searchsorted(time_s, time_s[-1] - CLOSE_UP_S))
        spans[f"the last {CLOSE_UP_S:g} s"] = slice(first, None)
    figure = new_figure(11, 0.8 + 1.7 * len(signals), title)
    ratios = (3, 1)[: len(spans)]
    rows = figure.subplots(
        len(signals), len(spans), sharex="col", squeeze=False, width_ratios=ratios
    )
    for row, (name, values) in zip(rows, signals.items(), strict=True):
        values = _with_fewest_wraps(values) if name.endswith("_rad") else values
        row[0].set_ylabel(name, parse_math=False)
        for axes, span, colour in zip(row, spans.values(), (SECOND, ACCENT), strict=False):
            _draw(axes, time_s[span], values[span], colour)
    for top, bottom, heading in zip(rows[0], rows[-1], spans, strict=True):
        top.set_title(heading, fontsize="medium")
        bottom.set_xlabel("time (s)")
    return figure


def overlay_figure(title: str, logs: Mapping[str, Log]) -> Figure:
    """A row for each signal and a colour for each log, with time from each log's start."""
    names = [*dict.fromkeys(name for log in logs.values() for name in log.signals)]
    figure = new_figure(11, 1.2 + 1.7 * len(names), title)
    rows = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(rows, names, strict=True):
        axes.set_ylabel(name, parse_math=False)
        for at, log in enumerate(logs.values()):
            if (values := log.signals.get(name)) is not None:
                values = _with_fewest_wraps(values) if name.endswith("_rad") else values
                _draw(axes, log.time_s - log.time_s[0], values, f"C{at}", opacity=0.7)
    keys = [Line2D([], [], color=f"C{at}") for at in range(len(logs))]
    legend = figure.legend(keys, [*logs], loc="outside lower center", ncols=min(len(logs), 3))
    for label in legend.get_texts():
        label.set_parse_math(False)
    rows[-1].set_xlabel("time (s)")
    return figure


def _with_fewest_wraps(angle: Floats) -> Floats:
    """A swing about the place where an angle wraps is drawn as a swing, and not as jumps."""
    sample = angle[:MOST_JUDGED]

    def wrapped(values: Floats, lowest: float | None) -> Floats:
        return values if lowest is None else (values - lowest) % math.tau + lowest

    def jumps(lowest: float | None) -> int:
        return int(np.sum(np.abs(np.diff(wrapped(sample, lowest))) > math.pi))

    return wrapped(angle, min((None, 0.0, -math.pi), key=jumps))


def _draw(axes: Axes, time_s: Floats, values: Floats, colour: str, opacity: float = 1.0) -> None:
    if len(values) <= MOST_POINTS:
        axes.plot(
            time_s, values, color=colour, alpha=opacity, linewidth=0.8, drawstyle="steps-post"
        )
    else:  # The band between each stretch's extremes hides no spike.
        starts = np.linspace(0, len(values), MOST_POINTS // 2, endpoint=False, dtype=int)
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        axes.fill_between(time_s[starts], low, high, color=colour, alpha=opacity, linewidth=0.8)
    axes.grid(alpha=0.3)
