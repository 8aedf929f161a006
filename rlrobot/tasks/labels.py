"""A policy's table with labels: a pandas DataFrame, a row for each cell of the grid."""

from typing import Any

import numpy as np
import pandas as pd

from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.learning.tiles import weights_on
from rlrobot.tasks.task import Task


def labelled(stage: Stage, task: Task[Any]) -> Any:
    """Tiles are sampled on the task's grid. A feature that the grid ignores gets no level."""
    grid, weights = stage.discretizer, stage.weights
    if not isinstance(grid, Grid):
        grid = task.grid()
        weights = weights_on(grid, stage.discretizer, weights)
    axes = zip(task.features, task.scales, grid.given_edges, strict=False)
    levels = [
        _bins(edges * scale, is_count=not unit).rename(f"{name} ({unit})" if unit else name)
        for (name, unit), scale, edges in axes
        if len(edges)
    ]
    index = pd.MultiIndex.from_product(levels) if len(levels) > 1 else next(iter(levels), None)
    actions = pd.Index(_action_names(stage, task), name="action", tupleize_cols=False)
    return pd.DataFrame(weights, index, actions, copy=True)


def _bins(edges: Floats, is_count: bool) -> Any:
    edges = edges.round(9 - int(np.log10(np.abs(edges).max() or 1.0))) + 0.0
    if is_count and edges[0] % 1 == 0.5 and (np.diff(edges) == 1).all():
        return pd.Index(np.arange(len(edges) + 1) + int(edges[0] - 0.5))
    return pd.IntervalIndex.from_breaks([-np.inf, *edges, np.inf], closed="left")


def _action_names(stage: Stage, task: Task[Any]) -> list[Any]:
    """A world's names for them, or a robot's commands."""
    if names := getattr(task, "action_names", None):
        return list(names) if task.options.policy is None else ["value"]
    return [row[0] if len(row) == 1 else tuple(row) for row in stage.actions.tolist()]
