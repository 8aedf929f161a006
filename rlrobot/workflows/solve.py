"""`solve`: the exact values and the best policy of a world whose model is known."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rlrobot.errors import BadInput
from rlrobot.files.policies import check_policy_output, replace_policy
from rlrobot.kernels import Floats
from rlrobot.learning.learners import setting_names
from rlrobot.learning.player import Stage
from rlrobot.learning.settings import ANY_CASE
from rlrobot.paths import PathLike
from rlrobot.policy import Policy, Training
from rlrobot.settings import Settings, given_settings
from rlrobot.training.experiment import Experiment, TaskLike
from rlrobot.workflows.drawings import drawings_for
from rlrobot.worlds import solvers
from rlrobot.worlds.answers import compile_late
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


@dataclass(frozen=True)
class Solution:
    world: World[Any] = field(repr=False)
    method: str
    horizon: int | None
    iterations: int
    values: Floats  # For each state. NaN where nothing can be, as in a wall.
    table: Policy = field(repr=False)  # The action values, as `show` and `evaluate` take them.
    path: Path | None
    backup: Path | None  # A copy of the file that `path` replaced.

    @property
    def policy(self) -> list[str | int | None]:
        """Each state's action: None in walls and exits, and under the random policy."""
        return self.world.choices(self.table.stages[0].weights)

    def text(self) -> str:
        """The values and the policy, drawn for a terminal."""
        describe: Any = drawings_for(self.world.drawn_as)
        return str(describe.text_of(self.world, self.table.stages[0].weights))

    def as_json(self) -> dict[str, Any]:
        return {
            "world": self.world.name,
            "method": self.method,
            "gamma": self.world.options.gamma,
            "horizon": self.horizon,
            "iterations": self.iterations,
            "shape": self.world.shape,
            "values": [None if math.isnan(value) else value for value in self.values.tolist()],
            "policy": self.policy,
            "out": self.path and str(self.path),
            "backup": self.backup and str(self.backup),
        }


def solve(
    world: TaskLike,
    *,
    method: str | None = None,
    gamma: float | None = None,
    horizon: int | None = None,
    policy: Any = None,
    tolerance: float | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Solution:
    """Plan on a world's model, or evaluate `policy` on it. Any of its settings is a keyword.

    `out` is a picture to draw, or a policy file (.npz) to save. A file that it replaces is
    copied first, though `force` saves a policy without that.
    """
    chosen = given_settings({"method": method, "horizon": horizon, "tolerance": tolerance})
    for key in given_settings(settings).keys() & setting_names():
        raise BadInput(f"'{key}' is a setting for learning, which solve has no use for.")
    task = Experiment.of(world, {"gamma": gamma, "policy": policy, **settings}).task
    if not isinstance(task, World):
        raise BadInput(
            f"'{task.name}' has no known model to plan on. Train on it, or solve grid4x4, "
            "grid4x3, cliff, gait, gym:ID or a world file."
        )
    follows = task.options.policy is not None
    default = {"method": "evaluate" if follows else "value-iteration"}
    how = SolveSettings.checked(default | chosen, "these options")
    if follows and not how.method.startswith("evaluate"):
        raise BadInput(f"{how.method} finds a policy of its own. Use --method evaluate.")
    if how.method.startswith("evaluate") and not follows:
        task = task.changed({"policy": "random"})
    if how.horizon is not None and how.method == "policy-iteration":
        raise BadInput("policy-iteration is for an infinite horizon. Use value-iteration.")
    if tolerance is not None and not how.is_iterated:
        exact = how.method if how.horizon is None else "A solution with a horizon"
        raise BadInput(f"{exact} is exact, and has no use for a tolerance. Leave it out.")
    path = None if out is None else Path(out)
    saves = path is not None and path.suffix.lower() == ".npz"
    if path and saves:
        check_policy_output(path, force)
    elif "episode_steps" in given_settings(settings):
        raise BadInput(
            "episode_steps cuts off the episodes of train and eval, and changes no value. "
            "To plan with so many actions left, give --horizon."
        )

    task.check_model()
    equations = Equations(task.driven, task.options.gamma)
    plan = _plan(equations, how)
    table = _as_policy(task, equations, plan, how)
    backup = None
    if path and saves:
        backup = replace_policy(table, path, force)
    elif path:
        from rlrobot.workflows.show import show

        backup = show(table, out=path).backup
    return Solution(
        task, how.method, how.horizon, plan.iterations, plan.values, table, path, backup
    )


def _plan(equations: Equations, how: SolveSettings) -> solvers.Plan:
    if how.horizon is not None:
        return solvers.backward_induction(equations, how.horizon)
    if how.is_iterated:
        return solvers.value_iteration(equations, how.tolerance, compile_late)
    return solvers.policy_iteration(equations, compile_late)


def _as_policy(
    world: World[Any], equations: Equations, plan: solvers.Plan, how: SolveSettings
) -> Policy:
    """Each chosen action is lifted just clear of those it ties with, so that greed picks it."""
    weights = plan.action_values.copy()
    chosen = solvers.best_actions(equations, weights)
    states = np.flatnonzero(chosen != weights.argmax(axis=1))
    weights[states, chosen[states]] = np.nextafter(weights[states].max(axis=1), np.inf)
    return Policy(
        task_name=world.name,
        options=world.options.model_dump(mode="json"),
        sensors=world.sensors,
        period_s=world.period_s,
        observer=world.observer(),
        stages=(Stage.everywhere(world.grid(), weights, world.actions),),
        training=Training({"algo": how.method, "horizon": how.horizon}),
    )
