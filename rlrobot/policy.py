"""A trained policy, and the controller that runs it inside any loop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers, cache_padded
from rlrobot.learning.player import Player, Stage
from rlrobot.learning.protocol import Environment
from rlrobot.rig import Rig
from rlrobot.tasks import stored_task_class
from rlrobot.tasks.environment import Observer, RobotEnvironment
from rlrobot.tasks.task import Summary, Task


@dataclass(frozen=True)
class Checkpoint:
    """A point of the learning curve: training since the last one, and the table's validation."""

    steps: int
    episodes: int
    falls: int
    mean_steps: float
    mean_reward: float
    success_rate: float


class Effort(NamedTuple):
    """How long to learn: until either runs out."""

    steps: int
    episodes: int | None = None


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

    @property
    def rig(self) -> Rig | None:
        """The cart that it was trained for."""
        rig = getattr(self.task().options, "rig", None)
        return rig if isinstance(rig, Rig) else None

    @property
    def commands(self) -> Floats:
        return np.concatenate([stage.actions for stage in self.stages])

    def task(self, **changes: Any) -> Task[Any]:
        """The task that it was trained on, with any settings changed."""
        kind = stored_task_class(self.task_name)
        values = {**self.options, **changes}
        return kind(kind.options_model.checked(values, f"the settings of {self.task_name}"))

    def check_fits(self, task: Task[Any]) -> None:
        if task.sensors != self.sensors:
            raise BadInput(
                f"The policy reads ({', '.join(self.sensors)}), but the task '{task.name}' has "
                f"({', '.join(task.sensors)}). Pass the task that it was trained on."
            )
        if task.period_s != self.period_s:
            raise BadInput(f"The policy acts every {self.period_s} s. Train for another period.")

    def check_fit_to_deploy(self) -> None:
        """Refuse a policy that `train` called unfit, with the reason."""
        summary = self.training.summary
        if objections := self.task().objections(summary) if summary else []:
            raise BadInput(
                f"This policy is unfit to deploy. {' '.join(objections)} "
                "Train it further, or run it all the same with --allow-unfit."
            )

    def controller(self) -> "Controller":
        return Controller(self)

    def fitted(self, environment: Environment) -> Environment:
        """`environment`, seen through this policy's observer and driven by its commands."""
        if not isinstance(environment, RobotEnvironment):
            return environment
        return environment._replace(observer=cache_padded(self.observer), commands=self.commands)


class Controller:
    """Turns readings into commands. Call `step` every `period_s`, and `reset` between runs."""

    def __init__(self, policy: Policy) -> None:
        self.period_s = policy.period_s
        self._sensors = policy.sensors
        self._observer = cache_padded(policy.observer)
        self._player = Player.of(policy.stages)
        self._commands = policy.commands
        self._command: Floats | None = None

    def reset(self) -> None:
        self._player.end_episode()
        self._command = None

    def step(self, sensors: Sequence[float], ticks: int = 1) -> Numbers:
        """The command for this reading. After a missed reading, pass `ticks=2`."""
        reading = tuple(map(float, sensors))
        if len(reading) != len(self._sensors) or not all(map(math.isfinite, reading)):
            names = ", ".join(self._sensors)
            raise BadInput(f"A reading is a finite number for each of ({names}), not {reading}.")
        if ticks < 1 or ticks != int(ticks):
            raise BadInput(
                f"ticks counts the periods since the last reading; it cannot be {ticks}."
            )

        if self._command is None:
            observation = self._observer.begin(reading)
        else:
            observation = self._observer.observe(reading, int(ticks), self._command)
        self._command = self._commands[self._player.choose(observation, int(ticks))]
        return tuple(self._command.tolist())
