"""Dyna-Q (Sutton and Barto, 2018, section 8.2): Q-learning on each step, and on remembered ones.

The book's model keeps the last outcome of each action. This one draws from all that it has
counted, which is the same in a deterministic world, and right in any other.
"""

from typing import NamedTuple, Self

from pydantic import Field

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.counts import KNOWN, Counts
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import OneStep, StepSettings, correction
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Model
from rlrobot.learning.table import Table
from rlrobot.randomness import RandomGenerator


class DynaSettings(StepSettings):
    planning_steps: int = Field(default=10, ge=0, le=10_000)  # After each real one.


class DynaQ(NamedTuple):
    table: Table
    exploration: Exploration
    alpha: Schedule
    gamma: float
    planning_steps: int
    counts: Model[Counts]
    generator: RandomGenerator

    @staticmethod
    def settings_model() -> type[DynaSettings]:
        return DynaSettings

    @classmethod
    def create(cls, parts: Parts[DynaSettings]) -> Self:
        own = parts.settings.planning_steps, Counts.create(parts), parts.second_generator()
        return cls(*OneStep.create(parts), *own)

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        future = self.gamma * self.exploration.best_value(self.table, step.next_cells)
        change = correction(self.table, self.alpha, step, future)
        self.table.weights[step.cells[0], step.action] += change
        self.counts.record(step)
        for _ in range(self.planning_steps):
            self.plan()

    @kernel
    def plan(self) -> None:
        """A remembered step is no visit, so it moves no schedule on."""
        table, counts = self.table, self.counts
        cell, action, slot = self.remembered()
        target, next_cell = counts.rewards[cell, action, slot], counts.targets[cell, action, slot]
        if next_cell < len(counts.known):
            target += self.gamma * self.exploration.best_value(table, (next_cell,))
        step_size = self.alpha.at(table.clock[0], table.visits[cell, action])
        table.weights[cell, action] += step_size * (target - table.weights[cell, action])

    @kernel
    def remembered(self) -> tuple[int, int, int]:
        """Any state that was met, any action that was taken there, and the slot of an outcome."""
        counts, generator = self.counts, self.generator
        cell = counts.known[generator.below(counts.cursor[KNOWN])]
        action = generator.below(counts.used.shape[1])
        while not counts.used[cell, action]:
            action = generator.below(counts.used.shape[1])
        chosen, total = 0, counts.counts[cell, action, 0]
        for slot in range(1, counts.used[cell, action]):  # Weighted reservoir sampling.
            total += counts.counts[cell, action, slot]
            if generator.fraction() * total < counts.counts[cell, action, slot]:
                chosen = slot
        return cell, action, chosen

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.table.weights
