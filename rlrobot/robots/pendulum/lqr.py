"""A linear-quadratic regulator for a rig. If it balances a cart and a policy does not, blame the
policy; if neither does, blame the cart or its rig file.

It reads the cart through the same observer, and at the same period, as a learned policy.
"""

import math
from contextlib import suppress
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlrobot.controllers import Baseline, observation_of
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.rig import Rig, RigLike
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.balance import Balance, BalanceOptions
from rlrobot.robots.pendulum.dynamics import cart_pole_of
from rlrobot.robots.pendulum.observer import CartObserver

DUTY_STEPS = 100  # A duty that rounds to 0 leaves the dead band out, and so rests the motor.
# Bryson's rule: these cost as much as each other.
TOLERATED_SHARE_OF_TRAVEL = 0.25
TOLERATED_ANGLE_RAD = math.radians(5)
TOLERATED_SPEED_M_S = 0.3  # Of the speed that the duty asks for.
CROSSING_S = 3.0  # For half the rail. A sudden change of target would drop the pole.


class Regulator(NamedTuple):
    observer: CartObserver
    gains: Floats  # Duty for each of the observer's features.
    dead_band: float
    command: Floats  # The duty: NaN before the first.
    target: Floats  # In counts; then the reference, which moves toward it
    most_step: float  # by this much a tick.

    @kernel
    def reset(self) -> None:
        self.command[0], self.target[1] = np.nan, 0.0

    @kernel
    def step(self, sensors: Numbers, ticks: int) -> None:
        observation = observation_of(self.observer, sensors, ticks, self.command)
        left = self.target[0] - self.target[1]
        self.target[1] += min(max(left, -ticks * self.most_step), ticks * self.most_step)
        wanted = -self.gains[0] * self.target[1]
        for feature in range(len(observation)):
            wanted += self.gains[feature] * observation[feature]
        size = round(min(abs(wanted), 1.0) * DUTY_STEPS) / DUTY_STEPS
        self.command[0] = math.copysign(min(size + self.dead_band, 1.0), wanted) if size else 0.0


def lqr(
    rig: RigLike | None = None,
    *,
    Q: ArrayLike | None = None,  # noqa: N803
    R: float | None = None,  # noqa: N803
) -> Baseline:
    """The LQR baseline for `rig`, or a regulator with weights of your own.

    `Q` weighs position (m), velocity (m/s), angle (rad) and its rate (rad/s): a 4 x 4 matrix,
    or its diagonal. For an arm, the first two are in rad and rad/s. `R` weighs the duty.
    """
    task = Balance(BalanceOptions.checked({} if rig is None else {"rig": rig}, "this rig"))
    cart = task.rig.drive
    weights = _weights(task.rig, Q, R)
    position, velocity, angle, sway = regulator_gains(task.rig, task.period_s, *weights)
    # The observer's filtered, trimmed angle is lean - sway / frequency, but for any coasting.
    velocity += angle * cart.coasting * task.rig.pole.frequency_rad_s / GRAVITY_M_S2
    per_feature = [position, velocity, 0, sway - angle / task.rig.pole.frequency_rad_s, angle, 0]
    gains = np.multiply(per_feature, task.units)

    most_step = cart.travel_m / 2 / CROSSING_S * task.period_s * cart.counts_per_m
    state = np.full(1, np.nan), np.zeros(2)
    return Baseline(Regulator(task.observer(), gains, cart.dead_band, *state, most_step), task)


def regulator_gains(rig: Rig, period_s: float, q: Floats, r: Floats) -> Floats:
    """Duty for each unit of position, velocity, angle and sway."""
    from scipy.linalg import expm, solve_discrete_are

    stepped = expm(_linear_model(rig) * period_s)
    a, b = stepped[:4, :4], stepped[:4, 4:]
    with suppress(np.linalg.LinAlgError, ValueError):
        cost = solve_discrete_are(a, b, q, r)
        gains = -np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)
        if np.abs(np.linalg.eigvals(a + b @ gains)).max() < 1 - 1e-7:
            return np.asarray(gains[0], dtype=np.float64)
    raise BadInput("With these weights no regulator steadies the cart. Give the position a weight.")


def _weights(rig: Rig, state: ArrayLike | None, duty: float | None) -> tuple[Floats, Floats]:
    """Checked, and with the sway in place of the rate."""
    if state is None:
        travel = TOLERATED_SHARE_OF_TRAVEL * 2 * rig.drive.end
        state = [travel**-2, 0, TOLERATED_ANGLE_RAD**-2, 0]
    if duty is None:
        duty = (TOLERATED_SPEED_M_S * rig.drive.settling_per_s / rig.drive.gain_m_s2) ** -2
    if not (isinstance(duty, Real) and 0 < duty < math.inf):
        raise BadInput(f"R should be a number above 0, not {duty!r}.")
    with suppress(TypeError, ValueError):
        q = np.asarray(state, dtype=np.float64)
        q = np.diag(q) if q.ndim == 1 else q
        is_matrix = q.shape == (4, 4) and np.isfinite(q).all() and np.allclose(q, q.T)
        if is_matrix and np.linalg.eigvalsh(q).min() >= -1e-12 * np.abs(q).max():
            from_sway = np.diag([1 / rig.drive.unit_m, 1 / rig.drive.unit_m, 1, 1])
            from_sway[3, 1] = -1 / rig.pole.length_m
            return from_sway.T @ q @ from_sway, np.array([[float(duty)]])
    raise BadInput(
        "Q should be 4 weights of 0 or more, for position, velocity, angle and rate, "
        "or a symmetric, positive semidefinite 4 x 4 matrix."
    )


def _linear_model(rig: Rig) -> Floats:
    """The slope of (position, velocity, angle, sway, duty) near upright, without dry friction."""
    cart, pole, coupling_m = rig.drive, rig.pole, cart_pole_of(rig).coupling_m
    _, velocity, angle, sway, duty = np.eye(5)
    rate = sway - velocity / pole.length_m
    swing = pole.frequency_rad_s**2 * angle - pole.damping_per_s * rate
    force = cart.gain_m_s2 * duty - cart.drag_per_s * velocity - coupling_m * swing
    acceleration = force / (1 - coupling_m / pole.length_m)
    return np.array([velocity, acceleration, rate, swing, np.zeros(5)])
