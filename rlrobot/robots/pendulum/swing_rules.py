"""The rules of swinging up: those that the swing is learned by, and those that judge the whole."""

import math
from typing import NamedTuple

from rlrobot.robots.pendulum.simulator import CartSimulator
from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.learning.player import Stage, within
from rlrobot.learning.protocol import Outcome
from rlrobot.learning.table import greedy
from rlrobot.tasks.environment import RobotEnvironment
from rlrobot.robots.pendulum.upright import FALLEN_RAD

SWING_LIMIT_S = 15.0
STANDING_S = 1.0  # A pole that only whirls over the top is upright for less.
ELAPSED_S, UPRIGHT_S = range(2)

_step = RobotEnvironment.step  # Compiled code has no super().


class GetUpright(NamedTuple):
    """Only the end of travel is a failure. Success is to be up in time, and to stay up."""

    end_m: float
    period_s: float
    clock: Floats

    @kernel
    def begin(self, sensors: Numbers) -> None:
        self.clock[ELAPSED_S] = self.clock[UPRIGHT_S] = 0.0

    @kernel
    def judge(self, sensors: Numbers) -> tuple[float, bool]:
        upright = abs(sensors[1]) <= FALLEN_RAD
        self.clock[ELAPSED_S] += self.period_s
        self.clock[UPRIGHT_S] = self.clock[UPRIGHT_S] + self.period_s if upright else 0.0
        return (0.0 if upright else -1.0), abs(sensors[0]) >= self.end_m

    @kernel
    def stands(self) -> bool:
        """Whether the swing has succeeded."""
        return bool(self.clock[UPRIGHT_S] >= STANDING_S)

    @kernel
    def swing_s(self) -> float:
        """When the pole last came upright: never, unless it stands."""
        upright_s = float(self.clock[UPRIGHT_S])
        return float(self.clock[ELAPSED_S]) - upright_s if self.stands() else math.inf

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated and self.swing_s() <= SWING_LIMIT_S


class SwingTrial(RobotEnvironment):
    """Measures the swing's time, and the motor's load in the second half of the episode."""

    plant: CartSimulator
    rules: GetUpright

    @kernel
    def step(self, action: int) -> Outcome:
        if self.elapsed_ticks[0] == self.time_limit_ticks // 2:
            self.plant.forget_load()
        return _step(self, action)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        self.plant.finish(measures)
        measures[1] = self.rules.swing_s()
        return self.rules.succeeded(last)


class Swinging(NamedTuple):
    """-1 for each action, held for some ticks, until the next stage would take over."""

    robot: RobotEnvironment
    ticks: int
    catch: Stage
    crash_reward: float
    scratch: Ints

    @kernel
    def reset(self) -> Numbers:
        """The pole starts in motion, which shows only at the second reading."""
        self.robot.reset()
        return self.robot.step(0).observation

    @kernel
    def step(self, action: int) -> Outcome:
        ticks, intact = 0, True
        while True:
            observation, _, crashed, truncated, on_time = self.robot.step(action)
            ticks += 1
            intact &= on_time
            arrived = within(observation, self.catch.enter)
            if crashed or arrived or truncated or ticks == self.ticks:
                risk = 1.0 if crashed else self.risk_of_catching(observation) if arrived else 0.0
                reward = risk * self.crash_reward - 1.0
                return Outcome(observation, reward, crashed or arrived, truncated, intact)

    @kernel
    def risk_of_catching(self, observation: Numbers) -> float:
        """A table that was given -1 for failure holds the chance of it, negated."""
        cells = self.catch.discretizer.cells(observation, self.scratch)
        return -greedy(self.catch.weights, cells)[1]

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        self.robot.plant.finish(measures)
        return within(last.observation, self.catch.enter)
