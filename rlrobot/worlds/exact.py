"""A world's exact values, and how far a learned table is from them."""

import math

import numpy as np

from rlrobot.kernels import Floats
from rlrobot.tasks.task import Summary
from rlrobot.worlds.equations import Equations, steps_from
from rlrobot.worlds.mdp import FiniteMdp
from rlrobot.worlds.solvers import policy_iteration, value_iteration


class ExactValues:
    def __init__(self, model: FiniteMdp, gamma: float) -> None:
        self.model, self.equations = model, Equations(model, gamma)
        solver = policy_iteration if model.actions == 1 else value_iteration
        self.values = solver(self.equations).values
        links = self.equations.links(np.ones((model.states, model.actions), dtype=bool))
        self.reachable = np.isfinite(steps_from(model.start > 0, links)) & model.live

    def accuracy(self, table: Floats) -> Summary:
        learned = table.max(axis=1)
        results = {
            "start_value": self._at_start(learned),
            "exact_start_value": self._at_start(self.values),
            "rms_error": self.rms_error(table),
        }
        if self.model.actions > 1:
            results["policy_loss"] = self.policy_loss(table)
        return results

    def rms_error(self, table: Floats) -> float:
        errors = (table.max(axis=1) - self.values)[self.reachable]
        return math.hypot(*errors.tolist()) / math.sqrt(len(errors))

    def policy_loss(self, table: Floats) -> float:
        """What the greedy policy loses from the start: infinite if it may never end."""
        earned = self.equations.values_of(table.argmax(axis=1))
        loss = self._at_start(self.values - earned)
        return np.inf if np.isnan(loss) else max(round(loss, 8), 0.0) + 0.0

    def _at_start(self, values: Floats) -> float:
        starts = self.model.start > 0
        return float(self.model.start[starts] @ values[starts])
