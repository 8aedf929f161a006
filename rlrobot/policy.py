"""A trained policy: an observer and tables, and how they came about."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrobot.controllers import LawController, TableLaw
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.learning.player import Stage
from rlrobot.registry import stored_task_class
from rlrobot.tasks.environment import Extended, Observer
from rlrobot.tasks.task import CUSTOM_PREFIX, Summary, Task

USUAL_EPISODE_STEPS = 100


@dataclass(frozen=True)
class Checkpoint:
    """A point of the learning curve: training since the last one, and the table's validation."""

    steps: int
    episodes: int
    falls: int
    mean_steps: float
    mean_reward: float
    success_rate: float
    validation: Summary = field(default_factory=dict)  # Its other results.


class Effort(NamedTuple):
    """How long to learn: until either runs out."""

    steps: int
    episodes: int | None = None

    @property
    def likely_steps(self) -> int:
        return min(self.steps, USUAL_EPISODE_STEPS * (self.episodes or self.steps))


@dataclass(frozen=True)
class Training:
    """How a policy came about, and what it takes to go on. Running it needs none of this."""

    settings: Mapping[str, Any]
    curve: tuple[Checkpoint, ...] = ()
    summary: Summary = field(default_factory=dict)
    state: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    on_hardware: bool = False  # Through any port,
    physical: bool = False  # and through a real robot's.
    unfinished: Effort | None = None  # What an interrupted run has left to do.

    @property
    def steps(self) -> int:
        return self.curve[-1].steps if self.curve else 0


@dataclass(frozen=True, eq=False)
class Policy:
    task_name: str
    options: Mapping[str, Any]  # The task's settings, with its rig.
    sensors: tuple[str, ...]
    period_s: float
    observer: Observer = field(repr=False)
    stages: tuple[Stage, ...] = field(repr=False)
    training: Training = field(repr=False)
    own_task: Task[Any] | None = field(default=None, repr=False)  # Code, so never saved.

    @property
    def own_parts(self) -> Mapping[str, Any]:
        """What a user had changed in its task."""
        return dict(self.training.settings.get("own_parts", {}))

    def with_task(self, task: Task[Any]) -> "Policy":
        """Given back the user's code that its file leaves out."""
        if task.name != self.task_name:
            return self
        if task.name.startswith(CUSTOM_PREFIX):
            return replace(self, own_task=task)
        if not task.own_parts:
            return self
        if task.own_parts["features"] != self.own_parts.get("features", []):
            raise BadInput("This task has other features than the policy was trained with.")
        task = task.changed(self.options)
        return replace(self, own_task=task, observer=task.completing(self.observer))

    @property
    def rig(self) -> Any:
        """The parameters of the robot that it was trained for, if its task has any."""
        return getattr(self.task().options, "rig", None)

    @property
    def commands(self) -> Floats:
        return np.concatenate([stage.actions for stage in self.stages])

    def task(self, **changes: Any) -> Task[Any]:
        """The task that it was trained on, with any settings changed."""
        if self.own_task:
            return self.own_task.changed(changes)
        kind = stored_task_class(self.task_name)
        values = {**kind.plain_settings, **self.options, **changes}
        return kind(kind.options_model.checked(values, f"the settings of {self.task_name}"))

    def check_fit_to_deploy(self) -> None:
        """Refuse a policy that `train` called unfit, with the reason."""
        summary = self.training.summary
        if objections := self.task().objections(summary) if summary else []:
            raise BadInput(
                f"This policy is unfit to deploy. {' '.join(objections)} "
                "Train it further, or run it all the same with --allow-unfit."
            )

    def table(self, stage: int = -1) -> Any:
        """Action values as a pandas DataFrame. Its index has each feature's bins, in SI units."""
        from rlrobot.tasks.labels import labelled

        return labelled(self.stages[stage], self.task())

    def _repr_html_(self) -> str:
        from rlrobot.notebooks import table_html

        about = {"task": self.task_name, "algo": self.training.settings.get("algo")}
        tables = ["{:,} cells x {} actions".format(*stage.weights.shape) for stage in self.stages]
        sizes = {"steps": self.training.steps, "tables": tables}
        return table_html(about | sizes | self.training.summary)

    def check_whole(self) -> None:
        if (features := self.own_parts.get("features")) and not isinstance(self.observer, Extended):
            raise BadInput(
                f"This policy needs your own features ({', '.join(features)}), and a policy file "
                "holds no code. Give the task too: --task FILE.py:NAME, or in Python task=task. "
                "Only a computer can run it, not the board."
            )

    def law(self) -> TableLaw:
        self.check_whole()
        return TableLaw.of(self.observer, self.stages)

    def controller(self) -> LawController:
        return LawController(self.law(), self.sensors, self.period_s, self.task)
