"""A linear-quadratic regulator for a rig. If it balances a cart and a policy does not, blame the
policy; if neither does, blame the cart or its rig file.

It is a policy like any other, with the same estimator, period and device, but 201 levels of duty.
"""

import math

import numpy as np

from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.kernels import Floats
from rlrobot.learning.player import Stage
from rlrobot.files.projection import Projection
from rlrobot.policy import Policy, Training
from rlrobot.rig import Rig, RigLike
from rlrobot.robots.pendulum.balance import Balance, BalanceOptions

LEVELS = 201
# Bryson's rule: these cost as much as each other.
TOLERATED_SHARE_OF_TRAVEL = 0.25
TOLERATED_ANGLE_RAD = math.radians(5)
TOLERATED_SPEED_M_S = 0.3  # Of the speed that the duty asks for.


def lqr(rig: RigLike | None = None) -> Policy:
    """The yardstick for `rig`."""
    task = Balance(BalanceOptions.checked({} if rig is None else {"rig": rig}, "this rig"))
    position, velocity, angle, sway = regulator_gains(task.rig, task.period_s)
    # The estimator's filtered, trimmed angle is lean - sway / frequency.
    per_feature = [position, velocity, 0, sway - angle / task.rig.pole.frequency_rad_s, angle, 0]
    gains = np.multiply(per_feature, task.observer().units(task.period_s))

    wanted, dead_band = np.linspace(-1, 1, LEVELS), task.rig.cart.dead_band
    duties = np.clip(wanted + dead_band * np.sign(wanted), -1, 1).round(3)
    stage = Stage.everywhere(Projection(gains, LEVELS), np.eye(LEVELS), duties[:, None])
    return Policy(
        task_name=task.name,
        options=task.options.model_dump(mode="json"),
        sensors=task.sensors,
        period_s=task.period_s,
        observer=task.observer(),
        stages=(stage,),
        training=Training({"algo": "lqr"}),
    )


def policy_or_yardstick(policy: PolicyLike, rig: RigLike | None) -> Policy:
    """The name `lqr` stands for the yardstick, wherever a policy is run."""
    return lqr(rig) if policy == "lqr" else load_policy(policy)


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
