"""Controllers turn readings into commands. A control law is one that can be compiled."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.learning.discretizers import NO_SIGN
from rlrobot.learning.player import Player, Stage
from rlrobot.tasks.environment import Observer
from rlrobot.tasks.task import Task


@runtime_checkable
class Controller(Protocol):
    """Call `step` every `period_s`, and `reset` between runs."""

    period_s: float

    def reset(self) -> None: ...

    def step(self, sensors: Sequence[float], ticks: int = 1) -> Sequence[float]:
        """The commands for this reading. After a missed reading, `ticks` is 2."""


class ControlLaw(Protocol):
    """A controller as the control loop calls it. A named tuple of kernels is compiled."""

    @property
    def command(self) -> Floats:
        """The answer to the last reading. A kernel can write an array, but not return one."""

    def reset(self) -> None: ...

    def step(self, sensors: Numbers, ticks: int) -> None: ...


class TableLaw(NamedTuple):
    """A policy's observer, and its tables played greedily."""

    observer: Observer
    player: Player
    commands: Floats  # A row for each action.
    command: Floats  # NaN before the first.
    target: Floats  # One number, in the unit of the first feature.

    @classmethod
    def of(cls, observer: Observer, stages: tuple[Stage, ...]) -> Self:
        commands = np.concatenate([stage.actions for stage in stages])
        command = cache_padded(np.full(commands.shape[1], np.nan))
        return cls(cache_padded(observer), Player.of(stages), commands, command, np.zeros(1))

    @kernel
    def reset(self) -> None:
        self.player.reset()
        self.command[0] = np.nan

    @kernel
    def step(self, sensors: Numbers, ticks: int) -> None:
        observation = observation_of(self.observer, sensors, ticks, self.command)
        action = self.player.choose(observation, ticks, float(self.target[0]))
        commands = self.commands[action & NO_SIGN]
        self.command[0] = commands[0]  # Often the only one, which is faster without a loop.
        for channel in range(1, len(commands)):
            self.command[channel] = commands[channel]


@kernel
def observation_of(observer: Observer, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
    if math.isnan(command[0]):
        return observer.begin(sensors)
    return observer.observe(sensors, ticks, command)


class LawController:
    """Checks each reading, and gives it to a control law."""

    def __init__(
        self,
        law: ControlLaw,
        sensors: tuple[str, ...],
        period_s: float,
        task: Callable[[], Task[Any]],
    ) -> None:
        """`task` is called only when needed, since a policy can run without its task."""
        self.law, self.sensors, self.period_s, self.task = law, sensors, period_s, task
        self._target = 0.0

    @property
    def target(self) -> float:
        """Where to hold the robot, in the first sensor's unit. It outlasts `reset`."""
        return self._target

    @target.setter
    def target(self, target: float) -> None:
        self._aim(self.law, target)
        self._target = float(target)

    @cached_property
    def _aim(self) -> Callable[[ControlLaw, float], None]:
        return self.task().aim

    def reset(self) -> None:
        self.law.reset()

    def step(self, sensors: Sequence[float], ticks: int = 1) -> Numbers:
        reading = tuple(map(float, sensors))
        if len(reading) != len(self.sensors) or not all(map(math.isfinite, reading)):
            names = ", ".join(self.sensors)
            raise BadInput(f"A reading is a finite number for each of ({names}), not {reading}.")
        if ticks < 1 or ticks != int(ticks):
            raise BadInput(
                f"ticks counts the periods since the last reading; it cannot be {ticks}."
            )
        self.law.step(reading, int(ticks))
        return tuple(self.law.command.tolist())


class Baseline(LawController):
    """A controller that was designed for a task, and not learned."""

    def __init__(self, law: ControlLaw, task: Task[Any]) -> None:
        super().__init__(law, task.sensors, task.period_s, lambda: task)

    def controller(self) -> "Baseline":
        """A copy with a state of its own."""
        copy = Baseline(cache_padded(self.law), self.task())
        copy._target = self.target
        copy.reset()
        return copy


@runtime_checkable
class ControllerLaw(Protocol):
    """The law of a user's controller, which is given its target as it is."""

    def aim(self, target: float) -> None: ...


class _CalledLaw:
    """Lets the control loop call a controller of ours that is plain Python."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller

    def reset(self) -> None:
        self.controller.reset()

    def step(self, sensors: Numbers, ticks: int) -> None:
        self.command = np.array(self.controller.step(sensors, ticks), dtype=np.float64)


def law_of(controller: Controller) -> ControlLaw:
    return controller.law if isinstance(controller, LawController) else _CalledLaw(controller)
