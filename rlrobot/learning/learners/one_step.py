"""One-step temporal-difference control: Q(s, a) += alpha (r + gamma next - Q(s, a)).

For Q-learning (Watkins, 1989), `next` is the best value in the next state.
For SARSA (Rummery and Niranjan, 1994), it is the value of the action taken there.
For expected SARSA, it is the mean value of the actions that might be taken there.
"""

from typing import NamedTuple, Self

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import LearnerSettings, Parts, ScheduledShare
from rlrobot.learning.table import Table


class StepSettings(LearnerSettings):
    alpha: ScheduledShare = 0.1


class OneStep(NamedTuple):
    """A subclass defines `next_value`, the value of the next state."""

    table: Table
    exploration: Exploration
    alpha: Schedule
    gamma: float

    @staticmethod
    def settings_model() -> type[StepSettings]:
        return StepSettings

    @classmethod
    def create(cls, parts: Parts[StepSettings]) -> Self:
        settings = parts.settings
        return cls(
            parts.table(), parts.exploration(), parts.schedule(settings.alpha), settings.gamma
        )

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        change = correction(self.table, self.alpha, step, self.gamma * self.next_value(step))
        for cell in step.cells:
            self.table.weights[cell, step.action] += change

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.table.weights

    def next_value(self, step: Transition) -> float:
        raise NotImplementedError


class QLearning(OneStep):
    @kernel
    def next_value(self, step: Transition) -> float:
        return self.exploration.best_value(self.table, step.next_cells)


class Sarsa(OneStep):
    @kernel
    def next_value(self, step: Transition) -> float:
        return self.exploration.worth(self.table, step.next_cells, step.next_action)


class ExpectedSarsa(OneStep):
    @kernel
    def next_value(self, step: Transition) -> float:
        return self.exploration.expected_value(self.table, step.next_cells)


@kernel
def correction(table: Table, alpha: Schedule, step: Transition, future: float) -> float:
    """Count the step, and return alpha times its error."""
    step_size = alpha.at(table.clock[0], table.tries(step.cells, step.action))
    return step_size * counted_error(table, step, future)


@kernel
def counted_error(table: Table, step: Transition, future: float) -> float:
    """Count the step, and return its error. Nothing follows a terminal state."""
    table.tally(step.cells, step.action)
    target = step.reward if step.terminated else step.reward + future
    return target - table.value(step.cells, step.action)


@kernel
def state_correction(values: Table, alpha: Schedule, step: Transition, future: float) -> float:
    """The same for state values, which a table with one column holds."""
    any_action = Transition(step.cells, 0, step.reward, step.next_cells, 0, step.terminated)
    return correction(values, alpha, any_action, future)
