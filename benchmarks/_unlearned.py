"""A rule that learned nothing: push toward the lean, or in its middle bin reverse the last push."""

import numpy as np

from rlrobot.policy import Policy, Training
from rlrobot.training.experiment import Experiment


def rule_policy(rig="reference", **settings) -> Policy:
    """With the observer, the duty and the bins of the two-push table."""
    task = Experiment.of("balance", {"rig": rig, "actions": 2, "fallen_deg": 30, **settings}).task
    grid = task.grid()
    *_, lean, last_push = np.indices(grid.bins)
    middle = grid.bins[4] // 2
    wish = np.where(lean != middle, lean - middle, 1 - last_push).ravel().astype(float)
    stages = task.stages(grid, np.stack([-wish, wish], axis=1))
    about = task.name, task.options.model_dump(mode="json"), task.sensors, task.period_s
    return Policy(*about, task.observer(), stages, Training({}))
