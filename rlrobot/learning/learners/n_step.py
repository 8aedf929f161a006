"""n-step SARSA (Sutton and Barto, 2018, section 7.2): the target is n rewards, and then a value.

When an episode ends, the steps that still wait learn from what there is.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from rlrobot.kernels import Floats, Ints, cache_padded, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import OneStep, StepSettings, correction
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Unsaved
from rlrobot.learning.table import Table

OLDEST, NEXT, ACTIVE, TERMINATED = range(4)


class NStepSettings(StepSettings):
    n: int = Field(default=4, ge=1, le=10_000)


class Window(NamedTuple):
    """A ring of the last n steps, and of the state and action that follow them."""

    cells: Ints  # [place, tiling]
    actions: Ints
    rewards: Floats
    marks: Ints

    @kernel
    def put(self, number: int, cells: Cells, action: int, reward: float) -> None:
        place = number % len(self.actions)
        self.actions[place], self.rewards[place] = action, reward
        for tiling in range(len(cells)):
            self.cells[place, tiling] = cells[tiling]

    @kernel
    def pair(self, number: int) -> tuple[Cells, int]:
        place = number % len(self.actions)
        return self.cells[place][: self.marks[ACTIVE]], self.actions[place]


class NStepSarsa(NamedTuple):
    table: Table
    exploration: Exploration
    alpha: Schedule
    gamma: float
    window: Unsaved[Window]

    @staticmethod
    def settings_model() -> type[NStepSettings]:
        return NStepSettings

    @classmethod
    def create(cls, parts: Parts[NStepSettings]) -> Self:
        size = parts.settings.n + 1
        shapes = (size, parts.settings.tilings), size, 4
        cells, actions, marks = (np.zeros(shape, dtype=np.int64) for shape in shapes)
        window = Window(cells, actions, np.zeros(size), marks)
        return cls(*OneStep.create(parts), cache_padded(window))

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        window, marks = self.window, self.window.marks
        window.put(marks[NEXT], step.cells, step.action, step.reward)
        marks[NEXT] += 1
        window.put(marks[NEXT], step.next_cells, step.next_action, 0.0)
        marks[ACTIVE], marks[TERMINATED] = len(step.cells), step.terminated
        if marks[NEXT] - marks[OLDEST] == len(window.actions) - 1:
            self.learn_oldest()

    @kernel
    def end_episode(self) -> None:
        while self.window.marks[OLDEST] < self.window.marks[NEXT]:
            self.learn_oldest()

    @kernel
    def learn_oldest(self) -> None:
        window, marks = self.window, self.window.marks
        cells, action = window.pair(marks[NEXT])
        gain = 0.0 if marks[TERMINATED] else self.exploration.worth(self.table, cells, action)
        for number in range(marks[NEXT] - 1, marks[OLDEST] - 1, -1):
            gain = window.rewards[number % len(window.rewards)] + self.gamma * gain
        cells, action = window.pair(marks[OLDEST])
        whole = Transition(cells, action, gain, cells, action, True)
        change = correction(self.table, self.alpha, whole, 0.0)
        for cell in cells:
            self.table.weights[cell, action] += change
        marks[OLDEST] += 1

    def action_values(self) -> Floats:
        return self.table.weights
