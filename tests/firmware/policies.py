"""Policies that take no training."""

import numpy as np

from rlrobot.learning.player import Stage
from rlrobot.policy import Policy, Training
from rlrobot.tasks import task_class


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
        return Stage.everywhere(task.grid(), weights, task.actions, ticks)

    if name == "balance":
        return _policy(task, [stage(task)])
    later = task.building_on(tuple(map(stage, task.subtasks()))).later_stages
    return _policy(task, [stage(task, task.options.swing_ticks), *later])
