"""A user's own task on a user's own robot, from plain callables.

A policy file keeps the task's description and none of its code. That is enough to run and draw
the policy; whatever needs the robot or the rules asks for the task again.
"""

import math
import weakref
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field, InstanceOf, model_validator

from rlrobot.devices.protocol import Device, DeviceSpec
from rlrobot.devices.serial_sketch import SerialSketch
from rlrobot.devices.simulated import SeededPlant
from rlrobot.errors import BadInput, suggest
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.randomness import RandomGenerator
from rlrobot.settings import Scope, Settings
from rlrobot.tasks.compiled import CompiledModel
from rlrobot.tasks.environment import Scenario
from rlrobot.tasks.task import CUSTOM_PREFIX, Feature, RobotTask, Summary, Trial
from rlrobot.usercode import arguments_taken

Sensors: TypeAlias = Any  # A named tuple, with a field for each sensor.
Edges: TypeAlias = Annotated[tuple[float, ...], Field(max_length=1000)]


class CustomOptions(Settings):
    label: str = Field(min_length=1, max_length=200)
    sensors: tuple[str, ...]
    period_s: float = Field(gt=0)
    actions: Annotated[tuple[tuple[float, ...], ...], Scope.POLICY] = Field(
        min_length=2, max_length=1000
    )
    edges: Annotated[dict[str, Edges], Scope.BINS] = Field(min_length=1)
    episode_s: float = Field(gt=0, le=1e6)
    # Code is never saved.
    simulator: Callable[[], Device] | None = Field(default=None, exclude=True)
    robot: Callable[[str], Device] | None = Field(default=None, exclude=True)
    failed: Callable[[Sensors], Any] | None = Field(default=None, exclude=True)
    reward: Callable[..., float] | None = Field(default=None, exclude=True)
    goal: Callable[[Sensors], Any] | None = Field(default=None, exclude=True)
    drawing: Callable[[Any], Any] | None = Field(default=None, exclude=True)
    machine_code: InstanceOf[CompiledModel] | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _bins_its_sensors(self) -> Self:
        for name in self.edges:
            if name not in self.sensors:
                raise ValueError(
                    f"edges: '{name}' is no sensor. {suggest(name, self.sensors)[:-1]}"
                )
        return self


class CustomRules:
    def __init__(self, options: CustomOptions, spec: DeviceSpec) -> None:
        self._named, self._command = (
            namedtuple(name, [channel.name for channel in side])._make  # type: ignore[attr-defined]
            for name, side in {"Sensors": spec.sensors, "Command": spec.commands}.items()
        )
        self._failed, self._reward, self._goal = options.failed, options.reward, options.goal
        self._sees_command = self._reward and arguments_taken(self._reward) > 1
        self._is_at_goal = False

    def begin(self, sensors: Numbers) -> None:
        self._is_at_goal = False

    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        named = self._named(sensors)
        if self._failed and self._failed(named):
            return -1.0, True
        if self._goal and self._goal(named):
            self._is_at_goal = True
            return 1.0, True
        seen = (named, self._command(command.tolist())) if self._sees_command else (named,)
        reward = self._reward(*seen) if self._reward else 0.0
        if reward is None or not math.isfinite(reward):
            raise BadInput(f"reward must return a finite number, and gave {reward} for {named}.")
        return float(reward), False

    def succeeded(self, last: Outcome) -> bool:
        return self._is_at_goal if self._goal else last.truncated


class CustomTask(RobotTask[CustomOptions]):
    options_model = CustomOptions

    def __init__(self, options: CustomOptions) -> None:
        super().__init__(options)
        self.name, self.is_small = CUSTOM_PREFIX + options.label, not options.machine_code
        self.validation = Trial(episodes=20, seconds=options.episode_s)
        self.evaluation = Trial(episodes=100, seconds=options.episode_s)

    @property
    def spec(self) -> DeviceSpec:
        with self.simulated_device() as device:
            return device.spec

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.options.sensors

    @property
    def period_s(self) -> float:
        return self.options.period_s

    @property
    def actions(self) -> Floats:
        return np.array(self.options.actions)

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(map(Feature, self.sensors))

    def grid(self) -> Grid:
        grid = Grid.with_edges([self.options.edges.get(name, ()) for name in self.sensors])
        check_table_size(grid.size, len(self.actions))
        return grid

    def rules(self) -> CustomRules:
        return CustomRules(self.options, self.spec)

    def trial(self, generator: RandomGenerator, seconds: float) -> Scenario:
        if model := self.options.machine_code:
            return model.scenario(generator, max(round(seconds / self.period_s), 1))
        return super().trial(generator, seconds)

    def drawing(self) -> Any:
        if self.options.simulator is None:
            raise BadInput(f"No drawing of this robot is at hand. {self._without_code()}")
        return self.options.drawing

    def simulator(self, generator: RandomGenerator) -> SeededPlant:
        device = self.simulated_device()
        plant = SeededPlant(device, generator)
        weakref.finalize(plant, device.close)
        return plant

    def training(self, generator: RandomGenerator) -> Environment:
        if self.options.simulator is None:
            raise BadInput("Cannot resume: this task differs from the policy's. Train anew.")
        return super().training(generator)

    def rank(self, summary: Summary) -> tuple[float, ...]:
        steps = -summary["mean_steps"] if self.options.goal else summary["mean_steps"]
        return summary["success_rate"], summary["mean_reward"], steps

    def own_device(self, port: str) -> Device:
        expected = self.spec
        if self.options.robot is None:
            return SerialSketch(port, expected)
        device = self.options.robot(port)
        if (found := _layout(device.spec)) != _layout(expected):
            device.close()
            raise BadInput(
                f"The robot on '{port}' has {found}, but its simulator has {_layout(expected)}. "
                "Give both the same spec."
            )
        return device

    def simulated_device(self) -> Device:
        if self.options.simulator is None:
            raise self._without_code()
        return _simulated(self.options.simulator)

    def _without_code(self) -> BadInput:
        return BadInput(
            f"This policy is for your own task '{self.options.label}', and a policy file holds no "
            "code. Give the task too: --task FILE.py:NAME, or in Python task=task."
        )


def DeviceTask(  # noqa: N802
    name: str,
    *,
    simulator: Callable[[], Device],
    actions: Sequence[Sequence[float]],
    edges: Mapping[str, Sequence[float] | Floats],
    failed: Callable[[Sensors], Any] | None = None,
    reward: Callable[..., float] | None = None,
    goal: Callable[[Sensors], Any] | None = None,
    episode_s: float = 10.0,
    robot: Callable[[str], Device] | None = None,
    drawing: Callable[[Any], Any] | None = None,
    compiled: bool = False,
) -> CustomTask:
    """A task that `train`, `evaluate` and `deploy` take. See docs/new-robot.md.

    `simulator()` makes the device to learn on, and `robot(port)` opens the real one.
    With no `robot`, a port leads to a board that runs your sketch: see docs/own-sketch.md.
    `actions` are commands. `edges` cut sensors into bins; a sensor with none is ignored.
    `failed(sensors)` ends an episode with -1, and `goal(sensors)` with +1. Any other step earns
    `reward(sensors)`, `reward(sensors, command)` or 0.
    """
    if not callable(failed or goal):
        raise BadInput("failed must be callable: a function of the sensors, true on a failure.")
    with _simulated(simulator) as device:
        spec = device.spec
    described = {
        "label": name,
        "sensors": [channel.name for channel in spec.sensors],
        "period_s": spec.period_s,
        "actions": actions,
        "edges": edges,
        "episode_s": episode_s,
    }
    code: dict[str, Any] = {
        "simulator": simulator,
        "robot": robot,
        "failed": failed,
        "reward": reward,
    }
    code |= {"goal": goal, "drawing": drawing}
    code["machine_code"] = CompiledModel(device, failed, reward, goal) if compiled else None
    task = CustomTask(CustomOptions.checked(described | code, f"the task '{name}'"))
    for action in task.options.actions:
        if spec.limited(action) != action:
            raise BadInput(f"The action {action} lies outside the {spec.robot}'s limits.")
    task.grid()
    return task


def _simulated(simulator: Callable[[], Device]) -> Device:
    device = simulator() if callable(simulator) else None
    if not isinstance(device, Device):
        raise BadInput("simulator must make a new Device when called: pass a class or a lambda.")
    if device.is_physical:
        device.close()
        raise BadInput(
            f"The {device.spec.robot} is marked as physical, and training would drive it unasked. "
            "If it is a simulator, set is_physical = False. If not, pass it as robot=."
        )
    return device


def _layout(spec: DeviceSpec) -> str:
    sensors, commands = (
        ", ".join(channel.name for channel in side) for side in (spec.sensors, spec.commands)
    )
    return f"sensors ({sensors}), commands ({commands}) and a period of {spec.period_s:g} s"
