"""A metric of a sweep, drawn against steps, episodes or a swept setting."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from rlrobot.comparison.statistics import Standing
from rlrobot.comparison.sweep import name_of
from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6741d9", "#495057")
STYLES = list(product(("-", "--"), COLOURS))
MARKED_POINTS = 40  # At most.
COLUMNS = 3
LEGEND: dict[str, Any] = {"fontsize": "small", "frameon": False}


def figure_of(standings: Sequence[Standing], panels: Sequence[tuple[str, str]]) -> Figure:
    """A panel for each metric, and what it is drawn against."""
    rows, columns = -(-len(panels) // COLUMNS), min(len(panels), COLUMNS)
    figure = new_figure(*((7.5, 4.2) if len(panels) == 1 else (11, 0.5 + 3.4 * rows)))
    legends = []
    for place, (metric, against) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, place + 1)
        draw(axes, standings, metric, against)
        if len(panels) == 1 or against in standings[0].choices:
            legends.append(axes.legend(**LEGEND))
        elif place == 0:  # The curves of every panel share their colours.
            legends.append(figure.legend(loc="outside upper center", ncols=COLUMNS, **LEGEND))
    for text in (text for legend in legends for text in legend.get_texts()):
        text.set_parse_math(False)
    return figure


def with_curves(standings: Sequence[Standing]) -> list[Standing]:
    """Those that are drawn against steps or episodes, in the order of `COLOURS`."""
    return [each for each in standings if any(run.curve for run in each.runs)][: len(COLOURS)]


def draw(axes: Axes, standings: Sequence[Standing], metric: str, against: str) -> None:
    is_swept = against in standings[0].choices
    (_draw_setting if is_swept else _draw_curves)(axes, standings, metric, against)
    axes.set(xlabel=against, ylabel=metric)
    if metric == "success_rate":
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)


def _draw_curves(axes: Axes, standings: Sequence[Standing], metric: str, against: str) -> None:
    for each, style in zip(with_curves(standings), STYLES, strict=False):
        places, bands = each.curve(metric, against)
        _draw_line(axes, places, bands, each.name, style)
        if len(places) <= MARKED_POINTS and places[-1] > 50 * places[0]:
            axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter())


def _draw_setting(axes: Axes, standings: Sequence[Standing], metric: str, setting: str) -> None:
    """A line for each combination of the other settings. One without this setting is level."""
    in_order = sorted(standings, key=lambda each: each.variant.number)
    values = list(dict.fromkeys(each.choices[setting] for each in in_order))
    values = [value for value in values if value is not None]
    is_numeric = all(isinstance(value, int | float) for value in values)
    places = {value: value if is_numeric else index for index, value in enumerate(values)}
    lines: dict[str, dict[float, Any]] = {}
    for each in in_order:
        at, others = each.choices[setting], {**each.choices, setting: None}
        covered = places.values() if at is None else [places[at]]
        points = dict.fromkeys(covered, each.estimate_of(metric))
        lines.setdefault(name_of(others) or metric, {}).update(points)
    for (name, points), style in zip(lines.items(), STYLES, strict=False):
        across = sorted(points)
        _draw_line(axes, across, np.array([points[at] for at in across]).T, name, style)
    if not is_numeric:
        axes.set_xticks(range(len(values)), labels=list(map(str, values)), parse_math=False)
    elif max(values) > 50 * min(values) > 0:
        axes.set_xscale("log")
    lowest, highest = axes.dataLim.intervaly
    means = [mean for points in lines.values() for mean, _, _ in points.values()]
    if highest > 1000 * (least := np.nanmin(means)) > 0:  # A diverging run would hide the rest.
        axes.set_ylim(max(lowest, 0), 5 * least)


def _draw_line(axes: Axes, places: Any, bands: Floats, name: str, style: tuple[str, str]) -> None:
    (mean, low, high), (dashes, colour) = bands, style
    marker = "o" * (len(mean) <= MARKED_POINTS)
    diverges = (high > 100 * low) & (low > 0) & (mean > 10 * low)  # Its band would fill the panel.
    axes.fill_between(places, low, high, where=~diverges, color=colour, alpha=0.15, linewidth=0)
    axes.plot(places, mean, dashes + marker, markersize=3, lw=1.3, color=colour, label=name)
