"""A controller drives a scenario, by commands. A learner drives an environment, by actions."""

from typing import Any, NamedTuple, Protocol

from rlrobot.devices.simulated import Plant
from rlrobot.kernels import Floats, Ints, Numbers, PythonFunction, call_python, kernel
from rlrobot.learning.protocol import Environment, Outcome


class Observer(Protocol):
    """Turns sensors into an observation. A policy carries one, so training and use agree."""

    def begin(self, sensors: Numbers) -> Numbers: ...

    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        """`command` has been applied since the last reading, `ticks` periods ago."""


class Rules(Protocol):
    def begin(self, sensors: Numbers) -> None: ...

    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        """The reward for getting here by `command`, and whether the episode ends here."""

    def succeeded(self, last: Outcome) -> bool: ...


class Scenario(Protocol):
    def reset(self) -> Numbers:
        """Begin an episode, and return the sensors."""

    def step(self, command: Floats) -> tuple[Outcome, int]:
        """The outcome, whose observation is the sensors, and the ticks that passed."""

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        """End the episode, write the task's own measures, and say whether it was a success."""


class AsSensed(NamedTuple):
    """The observer for a robot whose sensors give its whole state."""

    unused: int = 0  # Numba cannot pass an empty named tuple.

    @kernel
    def begin(self, sensors: Numbers) -> Numbers:
        return sensors

    @kernel
    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        return sensors


class Extended(NamedTuple):
    """An observer, with a user's own features after its own."""

    observer: Observer
    features: PythonFunction  # Of an observation.
    like: Numbers

    @kernel
    def begin(self, sensors: Numbers) -> Numbers:
        observation = self.observer.begin(sensors)
        return observation + call_python(self.features, (observation,), self.like)

    @kernel
    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        observation = self.observer.observe(sensors, ticks, command)
        return observation + call_python(self.features, (observation,), self.like)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.observer, name)


class RobotScenario(NamedTuple):
    """A robot under a task's rules, with a time limit."""

    plant: Plant
    rules: Rules
    time_limit_ticks: int
    elapsed_ticks: Ints  # One number.

    @kernel
    def reset(self) -> Numbers:
        return self.begin(self.plant.restart())

    @kernel
    def begin(self, sensors: Numbers) -> Numbers:
        """Begin an episode where the robot is."""
        self.elapsed_ticks[0] = 0
        self.rules.begin(sensors)
        return sensors

    @kernel
    def step(self, command: Floats) -> tuple[Outcome, int]:
        sensors, ticks = self.plant.advance(command)
        self.elapsed_ticks[0] += ticks
        reward, terminated = self.rules.judge(sensors, ticks, command)
        truncated = not terminated and self.elapsed_ticks[0] >= self.time_limit_ticks
        intact = self.plant.was_obeyed() and ticks == 1
        return Outcome(sensors, reward, terminated, truncated, intact), ticks

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        self.plant.finish(measures)
        return self.rules.succeeded(last)


class RobotEnvironment(NamedTuple):
    """A scenario, seen through an observer and driven by a few commands."""

    scenario: Scenario
    observer: Observer
    commands: Floats  # A row for each action.

    @kernel
    def reset(self) -> Numbers:
        return self.observer.begin(self.scenario.reset())

    @kernel
    def step(self, action: int) -> Outcome:
        command = self.commands[action]
        outcome, ticks = self.scenario.step(command)
        sensors, reward, terminated, truncated, intact = outcome
        observation = self.observer.observe(sensors, ticks, command)
        return Outcome(observation, reward, terminated, truncated, intact)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return self.scenario.conclude(last, measures)


class ActionScenario(NamedTuple):
    """An environment with no robot in it. A command is an action's number."""

    environment: Environment
    first_action: int = 0

    @kernel
    def reset(self) -> Numbers:
        return self.environment.reset()

    @kernel
    def step(self, command: Floats) -> tuple[Outcome, int]:
        return self.environment.step(int(command[0]) - self.first_action), 1

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return self.environment.conclude(last, measures)
