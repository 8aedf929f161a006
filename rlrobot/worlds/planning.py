"""Planning on a world by the method that a user chose, and the plan as a policy."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rlrobot.learning.player import Stage
from rlrobot.learning.settings import ANY_CASE
from rlrobot.policy import Policy, Training
from rlrobot.settings import Settings
from rlrobot.worlds import solvers
from rlrobot.worlds.equations import Equations
from rlrobot.worlds.world import World


class SolveSettings(Settings):
    method: Annotated[
        Literal["value-iteration", "policy-iteration", "evaluate", "evaluate-iteratively"], ANY_CASE
    ]
    horizon: int | None = Field(default=None, ge=0)
    tolerance: float = Field(default=solvers.TOLERANCE, gt=0)

    @property
    def is_iterated(self) -> bool:
        return self.horizon is None and self.method in ("value-iteration", "evaluate-iteratively")


def planned(world: World[Any], how: SolveSettings) -> tuple[solvers.Plan, Policy]:
    world.check_model()
    equations = Equations(world.acted_model, world.options.gamma)
    if how.horizon is not None:
        plan = solvers.backward_induction(equations, how.horizon)
    elif how.is_iterated:
        plan = solvers.value_iteration(equations, how.tolerance)
    else:
        plan = solvers.policy_iteration(equations)
    # Each chosen action is raised just above those it ties with, so that a greedy policy picks it.
    weights = plan.action_values.copy()
    chosen = solvers.best_actions(equations, weights)
    states = np.flatnonzero(chosen != weights.argmax(axis=1))
    weights[states, chosen[states]] = np.nextafter(weights[states].max(axis=1), np.inf)
    return plan, Policy(
        task_name=world.name,
        options=world.options.model_dump(mode="json"),
        sensors=world.sensors,
        period_s=world.period_s,
        observer=world.observer(),
        stages=(Stage.everywhere(world.grid(), weights, world.actions),),
        training=Training({"algo": how.method, "horizon": how.horizon}),
    )
