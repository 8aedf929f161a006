"""`solve`: the exact values and the best policy of a world whose model is known."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, computed_field

from rlrobot.errors import BadInput
from rlrobot.files.policies import check_policy_output, replace_policy
from rlrobot.learning.learners import setting_names
from rlrobot.paths import PathLike
from rlrobot.policy import Policy
from rlrobot.results import Result, Unprinted
from rlrobot.settings import given_settings
from rlrobot.training.experiment import Experiment, TaskLike
from rlrobot.workflows.display import notebook_html
from rlrobot.worlds.objects import named
from rlrobot.worlds.planning import SolveSettings, planned
from rlrobot.worlds.world import World


class Solution(Result):
    world: Unprinted[World[Any]]
    name: str = Field(serialization_alias="world")
    method: str
    gamma: float
    horizon: int | None
    iterations: int
    shape: tuple[int, int]
    # For each state. NaN where nothing can be, as in a wall.
    values: Annotated[Any, PlainSerializer(lambda values: values.tolist())]
    table: Unprinted[Policy]  # The action values, as `show` and `evaluate` take them.
    path: Path | None = Field(serialization_alias="out")
    backup: Path | None  # A copy of the file that `path` replaced.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def policy(self) -> list[str | int | None]:
        """Each state's action: None in walls and exits, and under the random policy."""
        return self.world.choices(self.table.stages[0].weights)

    def drawn(self) -> Policy:
        return self.table

    def _repr_html_(self) -> str:
        entries = self.model_dump(mode="json", by_alias=True, exclude={"values", "policy"})
        return notebook_html(entries, self.table)

    def text(self) -> str:
        """The values and the policy, drawn for a terminal."""
        return self.world.as_text(self.table.stages[0].weights)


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
    task = Experiment.of(named(world), {"gamma": gamma, "policy": policy, **settings}).task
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

    plan, table = planned(task, how)
    backup = None
    if path and saves:
        backup = replace_policy(table, path, force)
    elif path:
        from rlrobot.workflows.show import show

        backup = show(table, out=path).backup
    return Solution(
        world=task,
        name=task.name,
        method=how.method,
        gamma=task.options.gamma,
        horizon=how.horizon,
        iterations=plan.iterations,
        shape=task.shape,
        values=plan.values,
        table=table,
        path=path,
        backup=backup,
    )
