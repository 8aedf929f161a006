"""Playing logged inputs back through the cart-pole's physics."""

import numpy as np

from rlrobot.identification.runs import Batch, Steps
from rlrobot.kernels import Floats, Ints, kernel
from rlrobot.learning.compiler import compiled
from rlrobot.robots.pendulum.dynamics import CartPole, State, advance

POSITION, VELOCITY, ANGLE, RATE = range(4)


def replay(
    model: CartPole, duty: Steps, batch: Batch, starts: Floats, pole: Floats | None = None
) -> Floats:
    """The state at each row, with each window begun at its row of `starts`.

    With `pole`, an angle and a rate for each row, the pole follows those and not the physics.
    """
    time_s, edges = batch.time_s, batch.edges
    states = np.empty((len(time_s), 4))
    acting = np.searchsorted(duty.time_s, time_s[edges[:-1]], side="right") - 1
    guide = np.empty((0, 2)) if pole is None else pole
    model = CartPole(*map(float, model))
    compiled(_replay)(model, duty, acting, time_s, edges, starts, guide, states)
    return states


@kernel
def _replay(
    model: CartPole,
    duty: Steps,
    acting: Ints,
    time_s: Floats,
    edges: Ints,
    starts: Floats,
    pole: Floats,
    states: Floats,
) -> None:
    for window in range(len(acting)):
        state = State(starts[window, 0], starts[window, 1], starts[window, 2], starts[window, 3])
        row, step = edges[window], acting[window]
        now_s = time_s[row]
        while row < edges[window + 1]:
            changes = step + 1 < len(duty.levels) and duty.time_s[step + 1] < time_s[row]
            until_s = duty.time_s[step + 1] if changes else time_s[row]
            state = advance(model, state, duty.levels[step], until_s - now_s)
            now_s = until_s
            if changes:
                step += 1
                continue
            if len(pole):
                state = State(state.position_m, state.velocity_m_s, pole[row, 0], pole[row, 1])
            states[row, 0], states[row, 1], states[row, 2], states[row, 3] = state
            row += 1
