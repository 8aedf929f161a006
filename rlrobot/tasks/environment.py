"""A robot and the rules of a task, joined into what the learning loop drives."""

from typing import NamedTuple, Protocol

from rlrobot.devices.simulated import Plant
from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.learning.protocol import Outcome


class Observer(Protocol):
    """Turns sensors into an observation. A policy carries one, so training and use agree."""

    def begin(self, sensors: Numbers) -> Numbers: ...

    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        """`command` has been applied since the last reading, `ticks` periods ago."""


class Rules(Protocol):
    def begin(self, sensors: Numbers) -> None: ...

    def judge(self, sensors: Numbers) -> tuple[float, bool]:
        """The reward for getting here, and whether the episode ends here."""

    def succeeded(self, last: Outcome) -> bool: ...


class AsSensed(NamedTuple):
    """The observer for a robot whose sensors give its whole state."""

    unused: int = 0  # Numba cannot pass an empty named tuple.

    @kernel
    def begin(self, sensors: Numbers) -> Numbers:
        return sensors

    @kernel
    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        return sensors


class RobotEnvironment(NamedTuple):
    plant: Plant
    observer: Observer
    rules: Rules
    commands: Floats  # A row for each action.
    time_limit_ticks: int
    elapsed_ticks: Ints  # One number.

    @kernel
    def reset(self) -> Numbers:
        self.elapsed_ticks[0] = 0
        sensors = self.plant.restart()
        self.rules.begin(sensors)
        return self.observer.begin(sensors)

    @kernel
    def step(self, action: int) -> Outcome:
        command = self.commands[action]
        sensors, ticks = self.plant.advance(command)
        self.elapsed_ticks[0] += ticks
        reward, terminated = self.rules.judge(sensors)
        truncated = not terminated and self.elapsed_ticks[0] >= self.time_limit_ticks
        observation = self.observer.observe(sensors, ticks, command)
        intact = self.plant.was_obeyed() and ticks == 1
        return Outcome(observation, reward, terminated, truncated, intact)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        self.plant.finish(measures)
        return self.rules.succeeded(last)
