"""A linear-quadratic regulator for a rig. If it balances a cart and a policy does not, blame the
policy; if neither does, blame the cart or its rig file.

It reads the cart through the same observer, and at the same period, as a learned policy.
"""

import math
from typing import NamedTuple

import numpy as np

from rlrobot.controllers import Baseline, observation_of
from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.rig import Rig, RigLike
from rlrobot.robots.pendulum.balance import Balance, BalanceOptions
from rlrobot.robots.pendulum.observer import CartObserver

DUTY_STEPS = 100  # A duty that rounds to 0 leaves the dead band out, and so rests the motor.
# Bryson's rule: these cost as much as each other.
TOLERATED_SHARE_OF_TRAVEL = 0.25
TOLERATED_ANGLE_RAD = math.radians(5)
TOLERATED_SPEED_M_S = 0.3  # Of the speed that the duty asks for.


class Regulator(NamedTuple):
    observer: CartObserver
    gains: Floats  # Duty for each of the observer's features.
    dead_band: float
    command: Floats  # The duty: NaN before the first.

    @kernel
    def reset(self) -> None:
        self.command[0] = np.nan

    @kernel
    def step(self, sensors: Numbers, ticks: int) -> None:
        observation = observation_of(self.observer, sensors, ticks, self.command)
        wanted = 0.0
        for feature in range(len(observation)):
            wanted += self.gains[feature] * observation[feature]
        size = round(min(abs(wanted), 1.0) * DUTY_STEPS) / DUTY_STEPS
        self.command[0] = math.copysign(min(size + self.dead_band, 1.0), wanted) if size else 0.0


def lqr(rig: RigLike | None = None) -> Baseline:
    """The LQR baseline for `rig`."""
    task = Balance(BalanceOptions.checked({} if rig is None else {"rig": rig}, "this rig"))
    position, velocity, angle, sway = regulator_gains(task.rig, task.period_s)
    # The observer's filtered, trimmed angle is lean - sway / frequency.
    per_feature = [position, velocity, 0, sway - angle / task.rig.pole.frequency_rad_s, angle, 0]
    gains = np.multiply(per_feature, task.observer().units(task.period_s))

    law = Regulator(task.observer(), gains, task.rig.cart.dead_band, np.full(1, np.nan))
    return Baseline(law, task)


def regulator_gains(rig: Rig, period_s: float) -> Floats:
    """Duty for each unit of position, velocity, angle and sway."""
    from scipy.linalg import expm, solve_discrete_are

    stepped = expm(_linear_model(rig) * period_s)
    a, b = stepped[:4, :4], stepped[:4, 4:]
    travel_m = TOLERATED_SHARE_OF_TRAVEL * rig.cart.travel_m
    duty = TOLERATED_SPEED_M_S * rig.cart.drag_per_s / rig.cart.gain_m_s2
    q, r = np.diag([travel_m**-2, 0, TOLERATED_ANGLE_RAD**-2, 0]), np.array([[duty**-2]])
    cost = solve_discrete_are(a, b, q, r)
    return np.asarray(-np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)[0], dtype=np.float64)


def _linear_model(rig: Rig) -> Floats:
    """The slope of (position, velocity, angle, sway, duty) near upright, without dry friction."""
    cart, pole = rig.cart, rig.pole
    _, velocity, angle, sway, duty = np.eye(5)
    rate = sway - velocity / pole.length_m
    swing = pole.frequency_rad_s**2 * angle - pole.damping_per_s * rate
    force = cart.gain_m_s2 * duty - cart.drag_per_s * velocity - pole.coupling_m * swing
    acceleration = force / (1 - pole.coupling_m / pole.length_m)
    return np.array([velocity, acceleration, rate, swing, np.zeros(5)])
