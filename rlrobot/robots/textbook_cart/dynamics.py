"""The force-driven cart-pole of Barto, Sutton and Anderson (1983), as in Gymnasium's CartPole-v1.

Its explicit Euler step gains energy. It is kept for comparison with the literature alone.
"""

from rlrobot.kernels import kernel
from rlrobot.robots.pendulum.dynamics import State, sin_cos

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
    centripetal = moment * rate * rate * sin
    # What the period adds to the rate, for each m/s^2 along the pole's arc.
    response = PERIOD_S / (4 / 3 * HALF_POLE_M - moment * cos * cos)
    # The duty enters last: the processor works out the rest while a learner is still choosing it.
    free_swing = response * (GRAVITY_M_S2 * sin - cos * centripetal)
    swing_per_duty = response * (-FORCE_N / TOTAL_KG * cos)
    free_push = PERIOD_S * centripetal - moment * cos * free_swing
    push_per_duty = PERIOD_S * FORCE_N / TOTAL_KG - moment * cos * swing_per_duty
    return State(
        position + PERIOD_S * velocity,
        velocity + free_push + push_per_duty * duty,
        angle + PERIOD_S * rate,
        rate + free_swing + swing_per_duty * duty,
    )
