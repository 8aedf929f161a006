import math

import gymnasium
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from rlrobot import load_rig
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of, sin_cos, wrap
from rlrobot.robots.textbook_cart import dynamics as classic

G = 9.81
INI = cart_pole_of(load_rig("ini"))._replace(bumper_m=10.0)


def energy(model, state):
    """Per unit of moving mass."""
    _, v, angle, rate = state
    length = G / model.frequency_rad_s**2
    pole = v * rate * math.cos(angle) + length * rate**2 / 2 + G * math.cos(angle)
    return v**2 / 2 + model.coupling_m * pole


def test_energy_and_momentum_are_conserved_without_losses():
    model = INI._replace(drag_per_s=0.0, friction_m_s2=0.0, damping_per_s=0.0)
    state = start = State(0.0, 0.0, 2.0, 0.0)
    for _ in range(2000):
        state = advance(model, state, 0.0, 0.005)
    assert energy(model, state) == pytest.approx(energy(model, start), rel=1e-5)
    momentum = state.velocity_m_s + model.coupling_m * math.cos(state.angle_rad) * state.rate_rad_s
    assert momentum == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("name", ["reference", "israilov", "ini", "labcontrole"])
@pytest.mark.parametrize("angle", [0.02, 2.5])
@pytest.mark.parametrize("friction_deg", [0, 1.5])
def test_bang_bang_motion_agrees_with_scipy(name, angle, friction_deg):
    m = cart_pole_of(load_rig(name))._replace(friction_deg=friction_deg)

    def slope(_, y, duty):
        _, v, th, w = y
        k, sin, cos = m.frequency_rad_s**2, math.sin(th), math.cos(th)
        force = m.gain_m_s2 * duty - m.drag_per_s * v + m.bias_m_s2
        force += m.coupling_m * sin * w * w - m.friction_m_s2 * math.tanh(v / 1e-6)
        mass = [[1, m.coupling_m * cos], [k * cos / G, 1]]
        rubbing = k * math.sin(math.radians(friction_deg)) * math.tanh(w / 1e-6)
        a, b = np.linalg.solve(mass, [force, k * sin - m.damping_per_s * w - rubbing])
        return v, a, w, b

    state = expected = State(0.0, 0.0, angle, 0.0)
    for duty in [0.6, 0.6, -0.6, -0.6, -0.6, 0.6, -0.6, 0.6, 0.6, -0.6]:
        state = advance(m, state, duty, 0.025)
        expected = solve_ivp(slope, (0, 0.025), expected, args=(duty,), rtol=1e-9, atol=1e-11)
        expected = expected.y[:, -1]
    # Upright, where balancing happens; else within a count of the finest encoders.
    tolerances = [5e-6, 5e-5, 5e-5, 2e-4] if angle < 1 else [5e-5, 1e-3, 2e-4, 3e-3]
    if friction_deg:
        tolerances = [5e-5, 1e-3, 5e-4, 5e-3]
    assert (np.abs(state - expected) < tolerances).all()


@pytest.mark.parametrize(("lean_deg", "falls"), [(0.9, False), (1.1, True)])
def test_the_pivot_holds_the_pole_up_to_its_friction(lean_deg, falls):
    start = State(0.0, 0.0, math.radians(lean_deg), 0.0)
    assert (advance(INI._replace(friction_deg=1.0), start, 0.0, 1.0) != start) == falls


def test_dry_friction_takes_twice_its_angle_from_each_swing_and_then_holds_the_pole():
    model = INI._replace(friction_deg=0.5, damping_per_s=0.0, coupling_m=0.0)
    state = advance(model, State(0.0, 0.0, math.radians(180 + 4.2), 0.0), 0.0, 10.0)
    assert (math.degrees(state.angle_rad), state.rate_rad_s) == (pytest.approx(180.2, abs=0.01), 0)


def test_the_cart_sticks_inside_the_dead_band_and_reaches_top_speed_outside():
    rig = load_rig()
    model, hanging = cart_pole_of(rig)._replace(coupling_m=0.0), State(0.0, 0.0, math.pi, 0.0)
    assert advance(model, hanging, 0.99 * rig.cart.dead_band, 1.0).position_m == 0
    assert advance(model, hanging, 1.0, 0.5).velocity_m_s == pytest.approx(14.1 / 22, rel=1e-4)


def test_braking_from_top_speed_takes_the_known_distance():
    model = cart_pole_of(load_rig())._replace(coupling_m=0.0)
    speed, rest = 14.1 / 22, 1.4 / 22
    state = advance(model, State(0.0, speed, math.pi, 0.0), 0.0, 1.0)
    assert state.velocity_m_s == 0
    assert state.position_m == pytest.approx((speed - rest * math.log(1 + speed / rest)) / 22, 1e-3)


def test_the_rail_ends():
    model = cart_pole_of(load_rig())
    state = advance(model, State(0.0, 0.0, math.pi, 0.0), 1.0, 2.0)
    assert (state.position_m, state.velocity_m_s) == (pytest.approx(0.40), 0)


def test_the_series_is_as_good_as_the_library():
    for angle in np.linspace(-0.3, 0.3, 601):
        assert sin_cos(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=3e-16, rel=0)


def test_wrapping():
    assert [wrap(-math.pi), wrap(math.pi), wrap(0.5)] == [math.pi, math.pi, 0.5]
    assert wrap(0.5 - 3 * math.tau) == pytest.approx(0.5)


def test_classic_agrees_with_gymnasium():
    reference = gymnasium.make("CartPole-v1").unwrapped
    reference.reset(seed=0)
    state = State(*reference.state)
    for _ in range(200):
        action = int(state.angle_rad + 0.3 * state.rate_rad_s > 0)
        reference.step(action)
        state = classic.advance(state, 2.0 * action - 1)
        assert state == pytest.approx(reference.state, abs=1e-8)
