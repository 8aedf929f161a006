"""What users pass to be run, paired with the task that it is run on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isfunction
from typing import Any, Self, TypeAlias

from rlrobot.control.own import checked_controller, own_law
from rlrobot.controllers import Baseline, ControlLaw, Controller, LawController
from rlrobot.errors import BadInput
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.policy import Policy
from rlrobot.registry import preset_of, robots, task_class
from rlrobot.robot import default_robot, own_task
from rlrobot.settings import given_settings
from rlrobot.tasks.task import RobotTask, Task
from rlrobot.usercode import is_reference, made_by, referent

ControllerLike: TypeAlias = PolicyLike | Controller
TaskGiven: TypeAlias = Task[Any] | str | None  # A task, its name, or FILE.py:NAME.


@dataclass(frozen=True)
class Pairing:
    source: Policy | Controller
    task: Task[Any]

    @classmethod
    def of(cls, source: ControllerLike, task: TaskGiven, conditions: Mapping[str, Any]) -> Self:
        """With no `task`, the one that `source` was made for. `conditions` change its settings."""
        conditions, given = given_settings(conditions), own_task(task)
        source = _found(source, conditions)
        if isinstance(source, Policy) and isinstance(given, Task):
            source = source.with_task(given)
            given = source.own_task or given
        if not isinstance(given, Task):
            given = _named(given, source, conditions)
        pairing = cls(source, given.under(conditions))
        pairing._check()
        return pairing

    @property
    def policy(self) -> Policy | None:
        return self.source if isinstance(self.source, Policy) else None

    def law(self, timed: bool = False) -> ControlLaw:
        """With a state of its own, but for a user's controller, which is run as it is.

        If that is `timed`, it must keep to its period.
        """
        source, task = self.source, self.task
        if isinstance(source, Policy | Baseline):
            return source.controller().law
        if isinstance(source, LawController):
            return source.law
        if isinstance(task, RobotTask):
            return own_law(source, [(each.low, each.high) for each in task.spec.commands], timed)
        return own_law(source, [(task.actions.min(), task.actions.max())], timed)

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


def is_controller(given: object) -> bool:
    """Whether this, where a learner might be named, is something to run as it is."""
    if is_reference(given):
        given = referent(str(given))
    if isinstance(given, str):
        return given.endswith(".npz") or _baseline(given, {}) is not None
    return isinstance(given, Policy | os.PathLike) or hasattr(given, "step") or isfunction(given)


def _found(source: Any, conditions: Mapping[str, Any]) -> Policy | Controller:
    if is_reference(source):
        source = made_by(source)
    if isinstance(source, Policy | str | os.PathLike):
        return _baseline(source, conditions) or load_policy(source)
    return checked_controller(source)


def _named(name: str | None, source: Policy | Controller, conditions: dict[str, Any]) -> Task[Any]:
    if isinstance(source, Policy | Baseline):
        if name and source.task().name != name.lower():
            raise BadInput(f"This policy is for '{source.task().name}', not '{name}'.")
        return source.task()
    kind = task_class(name) if name else default_robot().tasks[0]
    settings = kind.options_model.model_fields
    values = preset_of(name or "") | {key: conditions[key] for key in conditions if key in settings}
    if "period_s" in settings:
        values["period_s"] = source.period_s
    return kind(kind.options_model.checked(values, "the controller's settings"))


def _baseline(name: object, conditions: Mapping[str, Any]) -> Baseline | None:
    """Only a bare word names one: ./lqr, or a `Path`, is the user's file."""
    if not (isinstance(name, str) and name.isalpha()):
        return None
    found = (robot.baseline(name, conditions.get("rig")) for robot in robots())
    return next(filter(None, found), None)
