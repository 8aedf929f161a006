"""SARSA(lambda) (Sutton and Barto, 2018, section 12.7): each error corrects recent actions too."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from rlrobot.kernels import Floats, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.eligibility import Eligibility
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import OneStep, StepSettings, correction, counted_error
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import INVERSE, Schedule
from rlrobot.learning.settings import ANY_CASE, Parts
from rlrobot.learning.state import Unsaved
from rlrobot.learning.table import Table


class TraceSettings(StepSettings):
    lambda_: float = Field(default=0.8, ge=0, le=1, alias="lambda")
    traces: Annotated[Literal["replacing", "accumulating"], ANY_CASE] = "replacing"


def traces_for(parts: Parts[TraceSettings], lambda_: float) -> Eligibility:
    decay, accumulating = parts.settings.gamma * lambda_, parts.settings.traces == "accumulating"
    return Eligibility.create(parts.cells, parts.actions, decay, accumulating)


class TdLambda(NamedTuple):
    table: Table
    exploration: Exploration
    alpha: Schedule
    gamma: float
    eligibility: Unsaved[Eligibility]

    @staticmethod
    def settings_model() -> type[TraceSettings]:
        return TraceSettings

    @classmethod
    def create(cls, parts: Parts[TraceSettings]) -> Self:
        return cls(*OneStep.create(parts), traces_for(parts, parts.settings.lambda_))

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    @kernel
    def update(self, step: Transition) -> None:
        next_value = self.exploration.worth(self.table, step.next_cells, step.next_action)
        self.back_up(step, self.gamma * next_value)

    @kernel
    def back_up(self, step: Transition, future: float) -> None:
        self.eligibility.mark(step.cells, step.action)
        if self.alpha.kind == INVERSE:
            error = counted_error(self.table, step, future)
            self.eligibility.credit_by_visits(self.table, self.alpha, error)
        else:
            change = correction(self.table, self.alpha, step, future)
            self.eligibility.credit(self.table.weights, change)

    @kernel
    def end_episode(self) -> None:
        self.eligibility.cut()

    def action_values(self) -> Floats:
        return self.table.weights
