"""The actor and critic of Barto, Sutton and Anderson (1983).

The critic learns state values by TD(lambda). Its error also raises or lowers the actor's
preference for each action that was taken lately.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.eligibility import Eligibility
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import state_correction
from rlrobot.learning.learners.td_lambda import TraceSettings, traces_for
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Unsaved
from rlrobot.learning.table import Table


class ActorCriticSettings(TraceSettings):
    actor_lambda: float = Field(default=0.95, ge=0, le=1)  # `lambda` is the critic's.


class Traces(NamedTuple):
    actor: Eligibility
    critic: Eligibility


class ActorCritic(NamedTuple):
    table: Table  # The actor's preferences.
    critic: Table  # With one column.
    exploration: Exploration
    alpha: Schedule
    gamma: float
    eligibility: Unsaved[Traces]

    @staticmethod
    def settings_model() -> type[ActorCriticSettings]:
        return ActorCriticSettings

    @classmethod
    def create(cls, parts: Parts[ActorCriticSettings]) -> Self:
        settings, critic = parts.settings, replace(parts, actions=1)
        traces = Traces(
            traces_for(parts, settings.actor_lambda), traces_for(critic, settings.lambda_)
        )
        alpha = parts.schedule(settings.alpha)
        return cls(
            parts.table(), critic.table(), parts.exploration(), alpha, settings.gamma, traces
        )

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        future = self.gamma * self.critic.value(step.next_cells, 0)
        change = state_correction(self.critic, self.alpha, step, future)
        self.table.tally(step.cells, step.action)
        actor, critic = self.eligibility
        actor.mark(step.cells, step.action)
        actor.credit(self.table.weights, change)
        critic.mark(step.cells, 0)
        critic.credit(self.critic.weights, change)

    @kernel
    def end_episode(self) -> None:
        self.eligibility.actor.cut()
        self.eligibility.critic.cut()

    def action_values(self) -> Floats:
        """The preferences, shifted so that the best in each cell is the critic's value."""
        preferences = self.table.weights
        return np.asarray(preferences - preferences.max(axis=1)[:, None] + self.critic.weights)
