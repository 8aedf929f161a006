"""Policies that take no training."""

import numpy as np

from rlrobot.policy import Policy, Training
from rlrobot.registry import task_class


def _task(name, **options):
    kind = task_class(name)
    return kind(kind.options_model.checked(options, "a test"))


def _policy(task, stages):
    options = task.options.model_dump(mode="json")
    about = task.name, options, task.sensors, task.period_s, task.observer()
    return Policy(*about, tuple(stages), Training({}))


def random_policy(name, seed=0, **options):
    """The task's own grids and regions, with random actions and some ties."""
    random, task = np.random.default_rng(seed), _task(name, **options)

    def stages(task):
        weights = random.integers(4, size=(task.grid().size, len(task.actions))).astype(float)
        return task.stages(task.grid(), weights)

    task = task.building_on(sum(map(stages, task.subtasks()), ()))
    return _policy(task, [each._replace(patience=min(each.patience, 2)) for each in stages(task)])


def balancing_policy():
    """For the reference rig, by a fixed rule: push toward the lean, and a little past mid-rail."""
    task = _task(
        "balance",
        actions=2,
        duty=0.4,
        position_bins=15,
        velocity_bins=9,
        lean_bins=41,
        lean_range=2,
    )
    grid, units = task.grid(), task.observer().units(task.period_s)
    middles = [
        np.convolve([edges[0], *edges, edges[-1]], [0.5, 0.5], "valid") if len(edges) else [0]
        for edges in grid.axes
    ]
    position, velocity, _, _, lean, _ = np.meshgrid(*middles, indexing="ij")
    wish = (lean * units[4] + 0.15 * position * units[0] + 0.1 * velocity * units[1]).ravel()
    return _policy(task, task.stages(grid, np.stack([-wish, wish], axis=1)))
