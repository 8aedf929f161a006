import math

import numpy as np
import pytest

from rlrobot import load_rig
from rlrobot.randomness import RandomGenerator
from rlrobot.rig import Link, Uncertainty
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.parts import SENSORS
from rlrobot.robots.pendulum.sensing import GAP, SensorFlaws
from rlrobot.robots.pendulum.simulator import (
    DELAY,
    ZERO_ERROR,
    CartSimulator,
    Randomization,
    Starts,
)

RIG = load_rig()
REST = State(0.0, 0.0, math.pi, 0.0)
HANGING = Starts(State(0.0, 0.0, 0.0, 0.0), REST)


def simulator(rig=RIG, **randomization):
    cart = CartSimulator.create(
        rig, 0.02, Randomization(**randomization), HANGING, RandomGenerator.seeded(0)
    )
    cart.restart()
    return cart


@pytest.mark.parametrize("delay_s", [0.0, 0.006, 0.02, 0.047])
def test_a_command_acts_after_the_delay(delay_s):
    cart = simulator(RIG.model_copy(update={"link": Link(delay_s=delay_s)}))
    for _ in range(5):
        cart.advance(np.array([0.5]))
    expected = advance(cart_pole_of(RIG), REST, 0.5, 0.1 - delay_s)
    assert cart.true_state() == pytest.approx(expected, abs=1e-4)


def test_sensors_read_whole_counts():
    cart = simulator()
    (position_m, angle_rad), _ = cart.advance(np.array([1.0]))
    for counts in (position_m * 15000, angle_rad / math.tau * 2400):
        assert counts == pytest.approx(round(counts), abs=1e-9)
    assert position_m == pytest.approx(cart.true_state().position_m, abs=0.5 / 15000)


def test_load_agrees_with_fine_integration():
    cart = simulator(RIG.model_copy(update={"link": Link(delay_s=0)}))
    state, squares, measures = REST, [], np.zeros(1)
    for duty in [0.3, 0.3, -0.3, 0.3, -0.3, -0.3, -0.3, 0.3] * 3:
        cart.advance(np.array([duty]))
        for _ in range(200):
            state = advance(cart_pole_of(RIG), state, duty, 1e-4)
            squares.append((duty - state.velocity_m_s * 22 / 15.5) ** 2)
    cart.finish(measures)
    assert measures[0] == pytest.approx(math.sqrt(np.mean(squares)), rel=3e-3)


def test_episodes_fill_the_variation_and_the_rigs_uncertainty():
    rig = RIG.model_copy(update={"uncertainty": Uncertainty(drag_per_s=11)})
    cart = simulator(rig, motor=0.15, delay_s=0.004, zero_rad=0.01, covers_uncertainty=True)
    draws = np.array([(cart.restart(), cart.drawn.copy())[1] for _ in range(400)])
    ranges = {0: (11, 33), 1: (13.175, 17.825), DELAY: (0.002, 0.01), ZERO_ERROR: (-0.01, 0.01)}
    for figure, (low, high) in ranges.items():
        found = draws[:, figure].min(), draws[:, figure].max()
        assert found == pytest.approx((low, high), abs=0.02 * (high - low))


def test_a_potentiometer_is_noisy_late_out_of_true_and_blind_in_its_gap():
    flaws, generator = SensorFlaws.of(SENSORS["potentiometer"]), RandomGenerator.seeded(0)

    def errors_deg(angle_rad, rate_rad_s):
        seen = [flaws.seen(angle_rad, rate_rad_s, 0.02, generator) for _ in range(400)]
        return np.degrees(np.array(seen) - angle_rad)

    upright_deg = []
    for _ in range(20):
        flaws.redraw(generator)
        upright_deg.append(abs(errors_deg(0.0, 0.0).mean()))
    assert 0.5 < max(upright_deg) < 1.02
    assert errors_deg(math.pi, 0.0).std() == pytest.approx(0.1, rel=0.15)
    assert errors_deg(math.pi, 10.0).mean() == pytest.approx(-math.degrees(0.015), abs=0.02)
    assert errors_deg(flaws.drawn[GAP], 0.0)[-1] == pytest.approx(7.5)
