"""Policies that take no training."""

import numpy as np

from rlrobot.learning.player import Stage
from rlrobot.policy import Policy, Training
from rlrobot.registry import task_class
from rlrobot.robots.pendulum.observer import FEATURES
from rlrobot.robots.pendulum.stage import CartStage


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

    def stage(task, ticks=1):
        weights = random.integers(4, size=(task.grid().size, 2)).astype(float)
        plain = Stage.everywhere(task.grid(), weights, task.actions, ticks)
        return CartStage.of(plain, watched=FEATURES.index("angle"), patience=2 * (ticks == 1))

    if name == "balance":
        return _policy(task, [stage(task)])
    later = task.building_on(tuple(map(stage, task.subtasks()))).later_stages
    return _policy(task, [stage(task, task.options.swing_ticks), *later])


def balancing_policy():
    """For the reference rig, by a fixed rule: push toward the lean, and a little past mid-rail."""
    task = _task("balance", duty=0.4, position_bins=15, velocity_bins=9, lean_bins=41, lean_range=2)
    grid, units = task.grid(), task.observer().units(task.period_s)
    middles = [
        np.convolve([edges[0], *edges, edges[-1]], [0.5, 0.5], "valid") if len(edges) else [0]
        for edges in grid.axes
    ]
    position, velocity, _, _, lean, _ = np.meshgrid(*middles, indexing="ij")
    wish = (lean * units[4] + 0.15 * position * units[0] + 0.1 * velocity * units[1]).ravel()
    return _policy(task, task.stages(grid, np.stack([-wish, wish], axis=1)))
