"""Importing this registers each robot's task with Gymnasium, such as `rlrobot/Balance-v0`."""

import math
import operator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlrobot.control.operation import confirm_motion, is_simulated, open_device
from rlrobot.devices.protocol import Device
from rlrobot.devices.simulated import DevicePlant
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers, is_kernel, kernel
from rlrobot.learning.protocol import Environment
from rlrobot.monitor import Monitor
from rlrobot.randomness import RandomGenerator
from rlrobot.registry import robots, task_class
from rlrobot.robot import Connection, own_task, robot_of
from rlrobot.settings import given_settings
from rlrobot.tasks.environment import Observer, Scenario
from rlrobot.tasks.task import RobotTask
from rlrobot.worlds.gym_bridge import gymnasium, spaces

Observations: TypeAlias = NDArray[np.float32]

OWN_ID = "rlrobot/Own-v0"  # It takes task=.
IDS = {
    task.name: f"rlrobot/{task.name.title().replace('-', '')}-v0"
    for robot in robots()
    for task in robot.tasks
}
RENDER_MODES = ["rgb_array"]  # From this, `gymnasium.make` offers "human" and "rgb_array_list".


class RecordingObserver:
    """An observer that also keeps the last reading and command, to be drawn."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.ticks = observer, 0
        self.values: tuple[float, ...] = ()

    def begin(self, sensors: Numbers) -> Numbers:
        self.ticks, self.values = 0, tuple(sensors)
        return self.observer.begin(sensors)

    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        self.ticks, self.values = self.ticks + ticks, (*sensors, *command)
        return self.observer.observe(sensors, ticks, command)


@kernel
def step_in_si(
    environment: Environment, action: int, scales: Floats, seen: Observations, measures: Floats
) -> tuple[float, bool, bool, bool, bool]:
    """Write the observation. Return the rest of the `Outcome`, and whether it ends in success."""
    outcome = environment.step(action)
    observation, reward, terminated, truncated, intact = outcome
    write_in_si(observation, scales, seen)
    success = (terminated or truncated) and environment.conclude(outcome, measures)
    return float(reward), bool(terminated), bool(truncated), bool(intact), bool(success)


@kernel
def write_in_si(observation: Numbers, scales: Floats, seen: Observations) -> None:
    for feature in range(len(observation)):
        if feature < len(scales):
            seen[feature] = scales[feature] * observation[feature]


@kernel
def reset_in_si(environment: Environment, scales: Floats, seen: Observations) -> None:
    write_in_si(environment.reset(), scales, seen)


class RobotEnv(gymnasium.Env[Observations, int]):
    """A robot's task as a Gymnasium environment. Observations are its features, in SI units.

    `task` is a name, `FILE.py:NAME` or a task of your own. Any of its settings is a keyword.
    A `port` is opened by the first `reset`, which on a real robot waits for Enter, unless `yes`.
    A simulator is `compiled`, unless it is to be drawn. Its episodes are the same either way.
    """

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(
        self,
        task: str | RobotTask[Any],
        *,
        port: str = "sim",
        seconds: float | None = None,
        yes: bool = False,
        monitor: Monitor | None = None,
        render_mode: str | None = None,
        compiled: bool = True,
        **settings: Any,
    ) -> None:
        made, settings = own_task(task), given_settings(settings)
        if isinstance(made, str):
            kind = task_class(made)
            made = kind(
                kind.options_model.checked(
                    {**kind.plain_settings, **settings}, f"the settings of {made}"
                )
            )
        else:
            made = made.changed(settings)
        if not isinstance(made, RobotTask):
            raise BadInput(f"'{made.name}' is no robot's task.")
        self.task, self.render_mode, self.compiled = made, render_mode, compiled
        self.seconds = made.evaluation.seconds if seconds is None else seconds
        if not 0 < self.seconds < math.inf:
            raise BadInput(f"seconds must be above 0, not {seconds}.")
        if render_mode not in (None, *RENDER_MODES):
            raise BadInput(f"render_mode should be 'rgb_array' or None, not {render_mode!r}.")
        self._port, self._monitor, self._yes = port, monitor or Monitor(), yes
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": 1 / made.period_s}
        self._observer: RecordingObserver | None = None
        self._device: Device | None = None
        self._environment: Environment | None = None
        self._running = False
        self._code: tuple[Any, Any] | None = None
        self._to_si, self._measures = made.scales, np.zeros(len(made.measures))
        most = np.finfo(np.float32).max
        self.observation_space = spaces.Box(-most, most, self._to_si.shape, np.float32)
        self._actions = range(len(made.actions))
        self.action_space = spaces.Discrete(len(self._actions))  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_code": None}

    @property
    def spec(self) -> Any:
        return self.__dict__.get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """No seed repeats what a real robot does."""
        self.__dict__["spec"] = spec and replace(
            spec, nondeterministic=not is_simulated(self._port)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        self._running = False
        if not is_simulated(self._port):
            self._device = self._device or self._connect()
            plant = DevicePlant(self._device)
            self._environment = self._observed(self.task.scenario(plant, self.seconds))
        elif seed is not None or self._environment is None:
            self._environment, self._code = self.simulated(self.np_random), None
        seen = np.empty(len(self._to_si), np.float32)
        (self._code or self._load())[0](self._environment, self._to_si, seen)
        self._running = True
        return seen, {}

    def simulated(self, random: np.random.Generator) -> Environment:
        generator = RandomGenerator.seeded(int(random.integers(2**63)))
        return self._observed(self.task.trial(generator, self.seconds))

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if not (self._running and self._environment):
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset() first.")
        if operator.index(action) not in self._actions:
            raise BadInput(f"The action should be from 0 to {self._actions[-1]}, not {action}.")
        seen = np.empty(len(self._to_si), np.float32)
        reward, terminated, truncated, intact, success = (self._code or self._load())[1](
            self._environment, int(action), self._to_si, seen, self._measures
        )
        info = {"missed_tick": not intact}
        if terminated or truncated:
            self._running, info["is_success"] = False, success
        return seen, reward, terminated, truncated, info

    def render(self) -> Any:
        """In the mode "rgb_array", the robot as its sensors last read."""
        if self.render_mode is None:
            return None
        if not (self._observer and self._observer.values):
            raise gymnasium.error.ResetNeeded("There is nothing to draw yet. Call reset() first.")
        from rlrobot.plots.raster import render

        spec = self.task.spec
        names = (channel.name for channel in spec.sensors + spec.commands)
        signals = dict(zip(names, self._observer.values, strict=False))  # At first, no command.
        signals["time_s"] = self._observer.ticks * spec.period_s
        return np.array(render(robot_of(self.task).drawing(self.task)(signals)))

    def close(self) -> None:
        device, self._device, self._running = self._device, None, False
        if device:
            device.close()

    def _connect(self) -> Device:
        device = open_device(self.task, Connection(self._port, self._monitor, self.task.actions))
        try:
            confirm_motion(device, self._monitor, self._yes)
        except BaseException:
            device.close()
            raise
        return device

    def _observed(self, scenario: Scenario) -> Environment:
        environment = self.task.environment(scenario)
        if self.render_mode:
            self._observer = RecordingObserver(environment.observer)
            environment = environment._replace(observer=self._observer)
        return self.task.rewarded(environment)

    def _load(self) -> tuple[Any, Any]:
        """`reset_in_si` and `step_in_si`, as machine code if they can be."""
        self._code = reset_in_si, step_in_si
        if self.compiled and is_kernel(environment := self._environment):
            from rlrobot.learning.compiler import machine_code

            arrays = self._to_si, np.empty(len(self._to_si), np.float32)
            self._code = (
                machine_code(reset_in_si, environment, *arrays),
                machine_code(step_in_si, environment, 0, *arrays, self._measures),
            )
        return self._code


_ENTRIES: Any = {
    "entry_point": f"{__name__}:RobotEnv",
    "vector_entry_point": f"{__name__}.vector:make",
}
gymnasium.register(OWN_ID, **_ENTRIES)
for _name, _id in IDS.items():
    gymnasium.register(_id, **_ENTRIES, kwargs={"task": _name})
