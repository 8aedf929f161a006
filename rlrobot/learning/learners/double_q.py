"""Double Q-learning (van Hasselt, 2010; Sutton and Barto, 2018, section 6.7).

Each step updates one of two tables, chosen at random. That table selects the best next action and
the other evaluates it, which avoids maximization bias. Actions are chosen on the tables' mean.
"""

from typing import NamedTuple, Self

import numpy as np

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration, best_action, optimism
from rlrobot.learning.learners.one_step import OneStep, StepSettings, correction
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.table import Table, mean_over
from rlrobot.randomness import RandomGenerator


class Half(NamedTuple):
    """One of the two tables, as its offset from their mean."""

    lead: Floats
    side: float  # 1 for the first table, and -1 for the second.

    @kernel
    def worth(self, table: Table, cells: Cells, action: int) -> float:
        return table.value(cells, action) + self.side * mean_over(self.lead, cells, action)


class DoubleQ(NamedTuple):
    table: Table  # The mean of the two tables.
    exploration: Exploration
    alpha: Schedule
    gamma: float
    lead: Floats  # [cell, action]: the first table is this far above the mean, the second below.
    generator: RandomGenerator

    @staticmethod
    def settings_model() -> type[StepSettings]:
        return StepSettings

    @classmethod
    def create(cls, parts: Parts[StepSettings]) -> Self:
        lead = np.zeros((parts.cells, parts.actions))
        return cls(*OneStep.create(parts), lead, parts.second_generator())

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        side = 1.0 - 2.0 * self.generator.below(2)
        best = best_action(Half(self.lead, side), self.table, step.next_cells, self.generator)
        future = Half(self.lead, -side).worth(self.table, step.next_cells, best)
        future += optimism(self.exploration, self.table, step.next_cells)
        # `correction` measures from the mean, and this table is off it by its lead.
        reward = step.reward - side * mean_over(self.lead, step.cells, step.action)
        seen = Transition(step.cells, step.action, reward, step.next_cells, best, step.terminated)
        change = correction(self.table, self.alpha, seen, self.gamma * future)
        for cell in step.cells:
            self.table.weights[cell, step.action] += change / 2
            self.lead[cell, step.action] += side * change / 2

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.table.weights
