"""A learning curve, and maps of a table's actions and values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import ACCENT, SECOND


class Curve(NamedTuple):
    steps: Sequence[int]
    success_rate: Sequence[float]
    mean_steps: Sequence[float]


class BoxTable(NamedTuple):
    """`values` has an axis for each feature and then one for the actions; so has `visits`."""

    labels: Sequence[str]
    edges: Sequence[Floats]
    actions: Sequence[str]
    values: Floats
    visits: Floats


def policy_figure(title: str, curve: Curve, tables: Sequence[BoxTable]) -> Figure:
    views = [(table, pair) for table in tables for pair in _telling_pairs(table)]
    figure = new_figure(11, 2.8 + 3.0 * len(views), title)
    rows = figure.subplots(1 + len(views), 2, squeeze=False)
    _draw_curve(rows[0, 0], curve.steps, curve.success_rate, "success", ACCENT)
    rows[0, 0].set_ylim(-0.03, 1.03)
    rows[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    _draw_curve(rows[0, 1], curve.steps, curve.mean_steps, "steps a training episode", SECOND)
    for (left, right), (table, pair) in zip(rows[1:], views, strict=True):
        _draw_maps(figure, left, right, table, pair)
    return figure


def _draw_curve(
    axes: Axes, steps: Sequence[int], values: Sequence[float], label: str, colour: str
) -> None:
    axes.plot(steps, values, marker="o", markersize=3, color=colour)
    axes.set(xlabel="steps learned", ylabel=label, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)


def _telling_pairs(table: BoxTable) -> list[tuple[int, int]]:
    """The most finely divided feature, against each of the next two."""
    if len(table.edges) < 2:
        return [(0, 1)]
    finest, *others = sorted(range(len(table.edges)), key=lambda axis: -len(table.edges[axis]))
    return [
        (finest, other) for other in others[:2] if other == others[0] or table.edges[other].size
    ]


def _draw_maps(
    figure: Figure, left: Axes, right: Axes, table: BoxTable, pair: tuple[int, int]
) -> None:
    """Features that are not shown are averaged over, by how often learning met them."""
    if len(table.edges) < 2:
        table = table._replace(
            labels=[*table.labels, ""],
            edges=[*table.edges, np.zeros(0)],
            values=table.values[:, None],
            visits=table.visits[:, None],
        )
    across, up = pair

    def total(cells: Floats) -> Floats:
        shown = np.moveaxis(cells, (up, across), (0, 1))
        return np.asarray(shown.reshape(*shown.shape[:2], -1).sum(axis=2))

    visits, best = table.visits.sum(axis=-1), table.values.argmax(axis=-1)
    met = np.ma.masked_equal(total(visits), 0)
    count = len(table.actions)
    usual = np.argmax([total(visits * (best == action)) for action in range(count)], axis=0)
    corners = _corners(table.edges[across]), _corners(table.edges[up])

    colours = colormaps["coolwarm" if count == 2 else "Spectral"].resampled(count)
    actions = np.ma.masked_where(np.ma.getmaskarray(met), usual)
    mesh = left.pcolormesh(*corners, actions, cmap=colours, vmin=-0.5, vmax=count - 0.5)
    figure.colorbar(mesh, label="usual action").set_ticks(range(count), labels=table.actions)
    mesh = right.pcolormesh(*corners, total(visits * table.values.max(axis=-1)) / met)
    figure.colorbar(mesh, label="value")
    for axes in (left, right):
        axes.set_xlabel(table.labels[across], parse_math=False)
        axes.set_ylabel(table.labels[up], parse_math=False)


def _corners(edges: Floats) -> Floats:
    """The outer bins have no end: draw them as wide as the widest other."""
    if not edges.size:
        return np.array([-1.0, 1.0])
    width = np.diff(edges).max() if edges.size > 1 else 1.0
    return np.concatenate([[edges[0] - width], edges, [edges[-1] + width]])
