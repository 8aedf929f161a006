"""What users pass to be run, paired with the task that it is run on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from rlrobot.controllers import Baseline, ControlLaw, Controller, law_of
from rlrobot.errors import BadInput
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.policy import Policy
from rlrobot.registry import robots
from rlrobot.robot import default_robot
from rlrobot.settings import given_settings
from rlrobot.tasks.task import Task

ControllerLike: TypeAlias = PolicyLike | Controller


@dataclass(frozen=True)
class Pairing:
    source: Policy | Controller
    task: Task[Any]

    @classmethod
    def of(
        cls, source: ControllerLike, task: Task[Any] | None, conditions: Mapping[str, Any]
    ) -> Self:
        """With no `task`, the one that `source` was made for. `conditions` change its settings."""
        conditions = given_settings(conditions)
        if not isinstance(source, Policy | Controller):
            source = _baseline(source, conditions) or load_policy(source)
        if isinstance(source, Policy | Baseline):
            task = task or source.task()
        elif task is None:
            kind = default_robot().tasks[0]
            values = conditions | {"period_s": source.period_s}
            task = kind(kind.options_model.checked(values, "the controller's settings"))
        pairing = cls(source, task.under(conditions))
        pairing._check()
        return pairing

    @property
    def policy(self) -> Policy | None:
        return self.source if isinstance(self.source, Policy) else None

    def law(self) -> ControlLaw:
        """With a state of its own, but for a user's controller, which is run as it is."""
        source = self.source
        return law_of(source.controller() if isinstance(source, Policy | Baseline) else source)

    def _check(self) -> None:
        source, task = self.source, self.task
        if isinstance(source, Policy | Baseline) and source.sensors != task.sensors:
            raise BadInput(
                f"The policy reads ({', '.join(source.sensors)}), but the task '{task.name}' has "
                f"({', '.join(task.sensors)}). Pass the task that it was trained on."
            )
        if source.period_s != task.period_s:
            raise BadInput(
                f"The controller acts every {source.period_s} s, and the task every "
                f"{task.period_s} s. Give both the same period_s."
            )


def _baseline(name: object, conditions: Mapping[str, Any]) -> Baseline | None:
    """Only a bare word names one: ./lqr, or a `Path`, is the user's file."""
    if not (isinstance(name, str) and name.isalpha()):
        return None
    found = (robot.baseline(name, conditions.get("rig")) for robot in robots())
    return next(filter(None, found), None)
