"""Gymnasium, in both directions. This is the only module that imports it."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrobot.devices.protocol import Device
from rlrobot.devices.simulated import DevicePlant
from rlrobot.errors import BadInput, RlrobotError
from rlrobot.kernels import Numbers
from rlrobot.learning.protocol import Environment
from rlrobot.streams import Stream
from rlrobot.tasks.task import RobotTask

try:
    import gymnasium
    from gymnasium import spaces
except ImportError as error:
    raise BadInput("This needs Gymnasium. Install it: pip install 'rlrobot[gym]'") from error

MAX_BOX_NUMBERS = 8


class Axis(NamedTuple):
    """One number of an observation, and its bounds."""

    low: float
    high: float
    whole: bool


def make(env_id: str, keywords: Mapping[str, Any], time_limit: int | None = None) -> Any:
    # Gymnasium would import what precedes a colon, and an ID may come from a stranger's file.
    if ":" in env_id:
        raise BadInput(
            f"'{env_id}' names a module. Import that yourself in Python, and give the bare ID."
        )
    limit = {"max_episode_steps": time_limit} if time_limit else {}
    try:
        return gymnasium.make(env_id, **{**keywords, **limit, "disable_env_checker": True})
    except RlrobotError:
        raise
    except Exception as error:  # An environment may refuse its keywords in any way.
        raise BadInput(f"Gymnasium cannot make '{env_id}': {error}") from error


def actions_of(env: Any) -> range:
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise BadInput(
            f"{env.spec.id} takes actions from {space}. A table needs a Discrete action space."
        )
    return range(int(space.start), int(space.start + space.n))


def axes_of(space: Any) -> list[Axis]:
    if isinstance(space, spaces.Tuple):
        return [axis for part in space for axis in axes_of(part)]
    if isinstance(space, spaces.Discrete):
        lows, highs = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        lows, highs = np.zeros(space.shape), np.ones(space.shape)
    elif isinstance(space, spaces.Box) and math.prod(space.shape) <= MAX_BOX_NUMBERS:
        lows, highs = space.low, space.high
    else:
        raise BadInput(
            f"A table cannot cover observations from {space!s:.200}. It needs discrete ones, "
            f"or a Box of at most {MAX_BOX_NUMBERS} numbers."
        )
    whole = not isinstance(space, spaces.Box)
    bounds = zip(np.ravel(lows).tolist(), np.ravel(highs).tolist(), strict=True)
    return [Axis(float(low), float(high), whole) for low, high in bounds]


def numbers_of(observation: Any) -> Numbers:
    if isinstance(observation, int):
        return (float(observation),)
    if isinstance(observation, tuple):
        return tuple(number for part in observation for number in numbers_of(part))
    return tuple(np.asarray(observation, dtype=np.float64).ravel().tolist())


def register(env_id: str, entry_point: str, **keywords: Any) -> None:
    gymnasium.register(env_id, entry_point, kwargs=keywords)


class RobotEnv(gymnasium.Env[NDArray[np.float32], int]):
    """A robot's task as a Gymnasium environment. Observations are its features, in SI units.

    With `connect` it drives that device, which is opened by the first `reset`.
    """

    def __init__(
        self, task: RobotTask[Any], seconds: float, connect: Callable[[], Device] | None = None
    ) -> None:
        self.task, self.seconds = task, seconds
        self._connect = connect
        self._device: Device | None = None
        self._environment: Environment | None = None
        self._running = False
        self._to_si = np.array(
            [math.radians(scale) if "deg" in unit else scale for _, unit, scale in task.features]
        )
        most = np.finfo(np.float32).max
        self.observation_space = spaces.Box(-most, most, self._to_si.shape, np.float32)
        self._actions = range(len(task.actions))
        self.action_space = spaces.Discrete(len(self._actions))  # type: ignore[assignment]

    @property
    def spec(self) -> Any:
        return self.__dict__.get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """No seed repeats what a real cart does."""
        self.__dict__["spec"] = spec and replace(spec, nondeterministic=bool(self._connect))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self._running = False
        if self._connect:
            self._device = self._device or self._connect()
            self._environment = self.task.environment(DevicePlant(self._device), self.seconds)
        elif seed is not None or self._environment is None:
            stream = Stream.seeded(int(self.np_random.integers(2**63)))
            self._environment = self.task.trial(stream, self.seconds)
        observation = self._environment.reset()
        self._running = True
        return self._seen(observation), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if not (self._running and self._environment):
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset() first.")
        if operator.index(action) not in self._actions:
            raise BadInput(f"The action should be from 0 to {self._actions[-1]}, not {action}.")
        outcome = self._environment.step(int(action))
        terminated, truncated = bool(outcome.terminated), bool(outcome.truncated)
        info = {"missed_tick": not outcome.intact}
        if terminated or truncated:
            self._running = False
            measures = np.zeros(len(self.task.measures))
            info["is_success"] = bool(self._environment.conclude(outcome, measures))
        return self._seen(outcome.observation), float(outcome.reward), terminated, truncated, info

    def close(self) -> None:
        device, self._device, self._running = self._device, None, False
        if device:
            device.close()

    def _seen(self, observation: Numbers) -> NDArray[np.float32]:
        return np.asarray(self._to_si * observation, dtype=np.float32)
