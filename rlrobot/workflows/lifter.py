"""A swing-up policy in place of the hand that lifts the pole between episodes."""

import math

import numpy as np

from rlrobot.robots.pendulum.spec import TAKEOVER_ANGLE_RAD
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.kernels import Numbers
from rlrobot.policy import Policy
from rlrobot.robots.pendulum.balance import Balance
from rlrobot.tasks.environment import RobotEnvironment
from rlrobot.robots.pendulum.swing_rules import SWING_LIMIT_S
from rlrobot.robots.pendulum.swing_up import SwingUp

TRIES = 5
STEADY_S = 1.5
STEADY_RAD = math.radians(4)


class Lifter:
    def __init__(self, helper: Policy, learning: Balance) -> None:
        if helper.task_name != SwingUp.name:
            raise BadInput(
                f"--helper takes a swing-up policy, not one for '{helper.task_name}'. "
                "Make one with `rlrobot train swing-up`."
            )
        if helper.period_s != learning.period_s:
            raise BadInput(
                f"The helper acts every {helper.period_s} s and the learner every "
                f"{learning.period_s} s. Give both the same --rig, or the same period_s."
            )
        self.task = SwingUp(helper.task(rig=learning.rig).options)
        self._controller = helper.controller()

    def lift(self, environment: RobotEnvironment) -> Numbers:
        """Swing up until the pole is steady, and return the learner's first observation."""
        for _ in range(TRIES):
            if observation := self._swing(environment):
                environment.elapsed_ticks[0] = 0
                return observation
        raise DeviceFault(
            f"The helper did not steady the pole in {TRIES} tries. Check it on this cart with "
            "`rlrobot deploy`."
        )

    def _swing(self, environment: RobotEnvironment) -> Numbers | None:
        """The learner's estimator looks on, so that it is settled when the learner takes over."""
        plant, observer, period_s = environment.plant, environment.observer, self.task.period_s
        rules, sensors = self.task.rules(), plant.restart()
        self._controller.reset()
        observer.begin(sensors)
        ticks, steady_s = 1, 0.0
        for _ in range(round(2 * SWING_LIMIT_S / period_s)):
            command = np.array(self._controller.step(sensors, ticks))
            sensors, ticks = plant.advance(command)
            observation = observer.observe(sensors, ticks, command)
            if rules.judge(sensors)[1]:
                break
            steady_s = steady_s + ticks * period_s if abs(sensors[1]) < STEADY_RAD else 0.0
            if steady_s >= STEADY_S and abs(sensors[1]) <= TAKEOVER_ANGLE_RAD:
                return observation
        return None
