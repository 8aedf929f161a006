"""Active TD (Russell and Norvig): V(s) += alpha (r + gamma V(s') - V(s)).

State values alone cannot choose an action, so a model is counted too, to look one step ahead.
"""

from dataclasses import replace
from typing import NamedTuple, Self

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.counts import Counts
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration, optimism
from rlrobot.learning.learners.one_step import OneStep, StepSettings, state_correction
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Model
from rlrobot.learning.table import Table


class ActiveTd(NamedTuple):
    table: Table  # Action values, from the latest one-step lookahead.
    exploration: Exploration
    alpha: Schedule
    gamma: float
    counts: Model[Counts]
    values: Table  # One column: each cell's value, and then 0 for the terminal state.

    @staticmethod
    def settings_model() -> type[StepSettings]:
        return StepSettings

    @classmethod
    def create(cls, parts: Parts[StepSettings]) -> Self:
        values = replace(parts, cells=parts.cells + 1, actions=1).table()
        values.weights[-1] = 0.0
        return cls(*OneStep.create(parts), Counts.create(parts), values)

    @kernel
    def act(self, cells: Cells) -> int:
        self.look_ahead(cells)
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        self.table.tally(step.cells, step.action)
        self.counts.record(step)
        future = self.values.value(step.next_cells, 0)
        future += optimism(self.exploration, self.table, step.next_cells)
        change = state_correction(self.values, self.alpha, step, self.gamma * future)
        self.values.weights[step.cells[0], 0] += change
        self.look_ahead(step.cells)

    @kernel
    def look_ahead(self, cells: Cells) -> None:
        self.counts.look_ahead(self.table.weights, self.values.weights[:, 0], self.gamma, cells[0])

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.table.weights
