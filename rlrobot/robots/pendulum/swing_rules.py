"""The rules of swinging up: those that the swing is learned by, and those that judge the whole."""

import math
from typing import Any, NamedTuple

from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.learning.player import Stage, within
from rlrobot.learning.protocol import Outcome
from rlrobot.learning.table import greedy
from rlrobot.robots.pendulum.simulator import CartSimulator
from rlrobot.robots.pendulum.spec import TAKEOVER_ANGLE_RAD
from rlrobot.robots.pendulum.upright import UPRIGHT_RAD
from rlrobot.tasks.environment import RobotEnvironment, RobotScenario

SWING_LIMIT_S = 15.0
STANDING_S = 1.0  # A pole that only whirls over the top is upright for less.
SETTLED_S = 1.5  # By then the hold has calmed the cart.
ELAPSED_S, UPRIGHT_S = range(2)

_step = RobotScenario.step  # Compiled code has no super().


class GetUpright(NamedTuple):
    """Only the end of travel is a failure. Success is to be up in time, and to stay up."""

    end: float  # In the first sensor's unit.
    period_s: float
    clock: Floats

    @kernel
    def begin(self, sensors: Numbers) -> None:
        self.clock[ELAPSED_S] = self.clock[UPRIGHT_S] = 0.0

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        upright = abs(sensors[1]) <= UPRIGHT_RAD
        seconds = ticks * self.period_s
        self.clock[ELAPSED_S] += seconds
        self.clock[UPRIGHT_S] = self.clock[UPRIGHT_S] + seconds if upright else 0.0
        return (0.0 if upright else -1.0), abs(sensors[0]) >= self.end

    @kernel
    def standing_s(self) -> float:
        """For how long the pole has stood. A swing has succeeded once this is above 0."""
        upright_s = float(self.clock[UPRIGHT_S])
        return upright_s if upright_s >= STANDING_S else 0.0

    @kernel
    def swing_s(self) -> float:
        """When the pole last came upright: never, unless it stands."""
        standing_s = self.standing_s()
        return float(self.clock[ELAPSED_S]) - standing_s if standing_s else math.inf

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated and self.swing_s() <= SWING_LIMIT_S


class ComeToStart:
    """Ends a swing that has succeeded, at a moment when the pole is as a hand would let it go."""

    def __init__(self, swing: Any) -> None:
        self._swing: GetUpright = swing
        self.begin, self._is_ready = swing.begin, False

    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        reward, crashed = self._swing.judge(sensors, ticks, command)
        stands = not crashed and self._swing.standing_s() >= SETTLED_S
        self._is_ready = stands and abs(sensors[1]) <= TAKEOVER_ANGLE_RAD
        return reward, crashed or self._is_ready

    def succeeded(self, last: Outcome) -> bool:
        return self._is_ready


class SwingTrial(RobotScenario):
    """Measures the swing's time, and the motor's load in the second half of the episode."""

    plant: CartSimulator
    rules: GetUpright

    @kernel
    def step(self, command: Floats) -> tuple[Outcome, int]:
        if self.elapsed_ticks[0] == self.time_limit_ticks // 2:
            self.plant.forget_load()
        return _step(self, command)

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
        self.robot.conclude(last, measures)
        return within(last.observation, self.catch.enter)
