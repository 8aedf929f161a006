"""Adaptive dynamic programming (Russell and Norvig): count what happens, and plan on the counts.

Planning is value iteration, spread over the steps: each backs up the state just left, and a few
others in rotation.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.counts import Counts
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.protocol import Transition
from rlrobot.learning.settings import LearnerSettings, Parts
from rlrobot.learning.state import Model
from rlrobot.learning.table import Table


class AdpSettings(LearnerSettings):
    backups: int = Field(default=8, ge=0, le=100_000)  # States planned on at each step.


class Adp(NamedTuple):
    table: Table
    exploration: Exploration
    gamma: float
    backups: int
    counts: Model[Counts]
    values: Floats  # Of each cell, and then 0 for the terminal state.

    @staticmethod
    def settings_model() -> type[AdpSettings]:
        return AdpSettings

    @classmethod
    def create(cls, parts: Parts[AdpSettings]) -> Self:
        settings, table, exploration = parts.settings, parts.table(), parts.exploration()
        values = np.append(np.full(parts.cells, exploration.best_value(table, (0,))), 0.0)
        counts = Counts.create(parts)
        return cls(table, exploration, settings.gamma, settings.backups, counts, values)

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        self.table.tally(step.cells, step.action)
        self.counts.record(step)
        for turn in range(self.counts.turns(self.backups)):
            cell = self.counts.due(step, turn)
            self.counts.look_ahead(self.table.weights, self.values, self.gamma, cell)
            self.values[cell] = self.exploration.best_value(self.table, (cell,))

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.table.weights
