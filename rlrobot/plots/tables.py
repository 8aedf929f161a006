"""The picture that suits any policy: its learning curve, and maps of its actions and values."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.learning.tiles import weights_on
from rlrobot.plots.canvas import draw_curve, new_figure
from rlrobot.plots.scene import ACCENT, SECOND
from rlrobot.policy import Policy


def policy_figure(policy: Policy) -> Figure:
    tables = [_Table(policy, stage) for stage in policy.stages]
    views = [(table, pair) for table in tables for pair in table.pairs()]
    figure = new_figure(11, 2.8 + 3.0 * len(views), policy_title(policy))
    (success, length), *rows = figure.subplots(1 + len(views), 2, squeeze=False)
    curve = policy.training.curve
    steps = [point.steps for point in curve]
    # Earlier stages may catch every fall in validation. Training then still shows the learning.
    draw_curve(success, steps, [1 - at.falls / at.episodes for at in curve], SECOND, "")
    draw_curve(success, steps, [point.success_rate for point in curve], ACCENT, "success")
    success.legend(["no fall in training", "in validation"], frameon=False)
    success.set_ylim(-0.03, 1.03)
    success.yaxis.set_major_formatter(PercentFormatter(1))
    draw_curve(length, steps, [at.mean_steps for at in curve], SECOND, "steps a training episode")
    for (left, right), (table, pair) in zip(rows, views, strict=True):
        table.draw(figure, left, right, *pair)
    return figure


def policy_title(policy: Policy) -> str:
    training = policy.training
    title = f"{policy.task_name}, {training.settings.get('algo', '')}"
    if rig := getattr(policy.rig, "name", None):
        title += f", rig {rig}"
    if "success_rate" in training.summary:
        title += f": {training.summary['success_rate']:.1%} success on fresh episodes"
    return title


class _Table:
    """A stage's values and visits, with an axis for each feature and then one for the actions."""

    def __init__(self, policy: Policy, stage: Stage) -> None:
        task, grid, weights = policy.task(), stage.discretizer, stage.weights
        visits: Any = policy.training.state.get("learner.table.visits")
        if not isinstance(grid, Grid):
            grid, visits = task.grid(), None
            weights = weights_on(grid, stage.discretizer, weights)
        if visits is None or visits.shape != weights.shape:
            visits = np.ones_like(weights)
        self.axes: list[tuple[str, Floats]] = []  # The label and the bin edges of each feature.
        for (name, unit), scale, edges in zip(task.features, task.scales, grid.axes, strict=False):
            label = f"{name} ({unit.replace('rad', 'deg')})" if unit else name
            self.axes.append((label, np.degrees(edges * scale) if "rad" in unit else edges * scale))
        if len(self.axes) == 1:
            self.axes.append(("", np.zeros(0)))
        self.actions = [", ".join(f"{value:+g}" for value in action) for action in stage.actions]
        self.values = weights.reshape(*(len(edges) + 1 for _, edges in self.axes), -1)
        self.visits = visits.reshape(self.values.shape)

    def pairs(self) -> list[tuple[int, int]]:
        """The most finely divided feature, against each of the next two."""
        bins = self.values.shape[:-1]
        first, second, *rest = sorted(range(len(bins)), key=lambda axis: -bins[axis])
        return [(first, second), *((first, third) for third in rest[:1] if bins[third] > 1)]

    def draw(self, figure: Figure, left: Axes, right: Axes, across: int, up: int) -> None:
        """Features that are not shown are averaged over, weighted by their visits."""

        def total(cells: Floats) -> Floats:
            shown = np.moveaxis(cells, (up, across), (0, 1))
            return np.asarray(shown.reshape(*shown.shape[:2], -1).sum(axis=2))

        visits, best = self.visits.sum(axis=-1), self.values.argmax(axis=-1)
        met, count = np.ma.masked_equal(total(visits), 0), len(self.actions)
        usual = np.argmax([total(visits * (best == action)) for action in range(count)], axis=0)
        corners = _corners(self.axes[across][1]), _corners(self.axes[up][1])

        colours = colormaps["coolwarm" if count == 2 else "Spectral"].resampled(count)
        actions = np.ma.masked_where(np.ma.getmaskarray(met), usual)
        mesh = left.pcolormesh(*corners, actions, cmap=colours, vmin=-0.5, vmax=count - 0.5)
        figure.colorbar(mesh, label="usual action").set_ticks(range(count), labels=self.actions)
        mesh = right.pcolormesh(*corners, total(visits * self.values.max(axis=-1)) / met)
        figure.colorbar(mesh, label="value")
        for axes in (left, right):
            axes.set_xlabel(self.axes[across][0], parse_math=False)
            axes.set_ylabel(self.axes[up][0], parse_math=False)


def _corners(edges: Floats) -> Floats:
    """The outer bins have no end: draw them as wide as the widest other."""
    if not edges.size:
        return np.array([-1.0, 1.0])
    width = np.diff(edges).max() if edges.size > 1 else 1.0
    return np.concatenate([[edges[0] - width], edges, [edges[-1] + width]])
