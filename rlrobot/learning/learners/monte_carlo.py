"""First-visit Monte Carlo (Sutton and Barto, 2018, chapter 5): Q(s, a) += alpha (return - Q(s, a)).

With tiles, a visit is a first one if any of its tiles is new to the episode.

An episode that is cut short, by a time limit or a full buffer, bootstraps from its last state.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlrobot.kernels import Floats, Ints, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import OneStep, StepSettings, correction
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Unsaved
from rlrobot.learning.table import Table

BUFFER_SIZE = 2**18  # Steps, times the cells that each activates.
LENGTH, ACTIVE = range(2)
REVISIT = -1


class Episode(NamedTuple):
    cells: Ints  # Of each step in turn.
    actions: Ints  # REVISIT where the step is not a first visit.
    rewards: Floats
    seen: NDArray[np.bool_]  # [cell, action]
    sizes: Ints
    rest: Floats  # One number: the value of what follows the last step.


class MonteCarlo(NamedTuple):
    table: Table
    exploration: Exploration
    alpha: Schedule
    gamma: float
    episode: Unsaved[Episode]

    @staticmethod
    def settings_model() -> type[StepSettings]:
        return StepSettings

    @classmethod
    def create(cls, parts: Parts[StepSettings]) -> Self:
        cells, actions, sizes = (
            np.zeros(size, dtype=np.int64) for size in (BUFFER_SIZE, BUFFER_SIZE, 2)
        )
        seen = np.zeros((parts.cells, parts.actions), dtype=np.bool_)
        episode = Episode(cells, actions, np.zeros(BUFFER_SIZE), seen, sizes, np.zeros(1))
        return cls(*OneStep.create(parts), episode)

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        episode = self.episode
        length, active = episode.sizes[LENGTH], len(step.cells)
        episode.actions[length], episode.rewards[length] = REVISIT, step.reward
        for place in range(active):
            cell = episode.cells[length * active + place] = step.cells[place]
            if not episode.seen[cell, step.action]:
                episode.seen[cell, step.action], episode.actions[length] = True, step.action
        episode.sizes[LENGTH], episode.sizes[ACTIVE] = length + 1, active
        rest = self.exploration.worth(self.table, step.next_cells, step.next_action)
        episode.rest[0] = 0.0 if step.terminated else rest
        if (length + 2) * active > len(episode.cells):
            self.end_episode()

    @kernel
    def end_episode(self) -> None:
        episode = self.episode
        gain, active = episode.rest[0], episode.sizes[ACTIVE]
        for index in range(episode.sizes[LENGTH] - 1, -1, -1):
            cells, action = episode.cells[index * active :][:active], episode.actions[index]
            gain = episode.rewards[index] + self.gamma * gain
            if action == REVISIT:
                continue
            to_the_end = Transition(cells, action, gain, cells, action, True)
            change = correction(self.table, self.alpha, to_the_end, 0.0)
            for cell in cells:
                self.table.weights[cell, action] += change
                episode.seen[cell, action] = False
        episode.sizes[LENGTH] = 0

    def action_values(self) -> Floats:
        return self.table.weights
