"""The force-driven cart-pole of Barto, Sutton and Anderson (1983), as in Gymnasium's CartPole-v1.

Its explicit Euler step gains energy. It is kept for comparison with the literature alone.
"""

from rlrobot.kernels import kernel
from rlrobot.physics.cart_pole import State, sin_cos

PERIOD_S = 0.02
GRAVITY_M_S2 = 9.8
FORCE_N = 10.0
POLE_KG = 0.1
TOTAL_KG = 1.1
HALF_POLE_M = 0.5


@kernel
def advance(state: State, duty: float) -> State:
    """The state one period later."""
    position, velocity, angle, rate = state
    sin, cos = sin_cos(angle)
    moment = POLE_KG * HALF_POLE_M / TOTAL_KG
    push = FORCE_N / TOTAL_KG * duty + moment * rate * rate * sin
    swing = (GRAVITY_M_S2 * sin - cos * push) / (4 / 3 * HALF_POLE_M - moment * cos * cos)
    acceleration = push - moment * cos * swing
    return State(
        position + PERIOD_S * velocity,
        velocity + PERIOD_S * acceleration,
        angle + PERIOD_S * rate,
        rate + PERIOD_S * swing,
    )
