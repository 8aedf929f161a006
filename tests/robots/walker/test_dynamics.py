"""The references here are worked out from the three masses' positions, not from the model."""

import math

import numpy as np
import pytest
from scipy.optimize import fsolve

from rlrobot.robots.walker.dynamics import Drive, State, advance, compass_gait_of, rise_m, strike
from rlrobot.robots.walker.parameters import Walker, load_walker

LIMP = Drive(0.0, 0.0, 0.0)
PASSIVE_GAIT = (-0.218775, 0.323775, 1.092867, 0.376135)


def walker_with(base="compass", **changes):
    tables = load_walker(base).model_dump()
    for key, value in changes.items():
        next(table for table in tables.values() if key in table)[key] = value
    return Walker.model_validate(tables)


def masses(walker, state):
    """The mass, position and velocity of the standing leg, the hip and the swinging leg."""
    body, (a, b, a_rate, b_rate) = walker.body, state[:4]
    up_a, up_b = np.array([np.sin(a), np.cos(a)]), np.array([np.sin(b), np.cos(b)])
    turn_a, turn_b = a_rate * up_a[::-1] * (1, -1), b_rate * up_b[::-1] * (1, -1)
    leg, centre = body.leg_m, body.leg_centre_m
    return [
        (body.leg_mass_kg, (leg - centre) * up_a, (leg - centre) * turn_a),
        (body.hip_mass_kg, leg * up_a, leg * turn_a),
        (body.leg_mass_kg, leg * up_a - centre * up_b, leg * turn_a - centre * turn_b),
    ]


def energy(walker, state):
    return sum(m * (v @ v / 2 + 9.81 * at[1]) for m, at, v in masses(walker, state))


def momentum(walker, state):
    return sum(m * v for m, _, v in masses(walker, state))


def spin(parts, about):
    """Angular momentum, positive for tipping forward."""
    return sum(m * ((at - about)[1] * v[0] - (at - about)[0] * v[1]) for m, at, v in parts)


def ground_reaction(walker, state, drive, seconds=1e-6):
    """The force and the moment that the ground must have given, by Newton's laws."""
    after = advance(compass_gait_of(walker), state, drive, seconds)
    force = (momentum(walker, after) - momentum(walker, state)) / seconds
    moment = (spin(masses(walker, after), 0) - spin(masses(walker, state), 0)) / seconds
    weight = sum(m * 9.81 * at[0] for m, at, _ in masses(walker, state))
    return force + np.array([-drive.push_n, 9.81 * walker.body.mass_kg]), moment - weight


def next_strike(model, state):
    """The time to the next strike, and the state just after it."""
    seconds, step_s = 0.0, 0.1
    while step_s > 1e-9:
        after = advance(model, state, LIMP, step_s)
        assert not after.slipped
        if after.steps == state.steps:
            state, seconds = after, seconds + step_s
        else:
            landed, step_s = after, step_s / 2
    return seconds, landed


def passive_gait(slope_rad, guess):
    model = compass_gait_of(walker_with(slope_deg=math.degrees(slope_rad)))

    def stride(free):
        state = next_strike(model, State(free[0], 2 * slope_rad - free[0], free[1], free[2]))[1]
        return np.array(state)[[0, 2, 3]]

    fixed = fsolve(lambda free: stride(free) - free, guess, epsfcn=1e-10, xtol=1e-7)
    slopes = [(stride(fixed + d) - stride(fixed - d)) / 2e-4 for d in 1e-4 * np.eye(3)]
    return model, fixed, np.linalg.eigvals(slopes)


def test_it_reproduces_the_known_passive_gait():
    model, (stance, *rates), multipliers = passive_gait(0.0525, (-0.2, 1.05, 0.4))
    seconds, after = next_strike(model, State(stance, 0.105 - stance, *rates))
    assert after[:4] == pytest.approx(PASSIVE_GAIT, abs=1e-5)
    assert (seconds, after.foot_m) == pytest.approx((0.734461, 0.535919), abs=1e-5)
    assert max(abs(multipliers)) < 1


@pytest.mark.parametrize(("slope_deg", "doubles"), [(4.37, False), (4.41, True)])
def test_the_period_doubles_from_4_39_degrees(slope_deg, doubles):
    _, _, multipliers = passive_gait(math.radians(slope_deg), (-0.23, 1.15, 0.1))
    assert (min(multipliers.real) < -1) == doubles


@pytest.mark.parametrize("base", ["compass", "desktop"])
def test_energy_changes_by_the_motors_work_alone(base):
    walker = load_walker(base)
    scale, model = walker.body.time_scale, compass_gait_of(walker)
    start = State(-0.2, 0.2, 1.0 / scale, 0.0)
    coasted = advance(model, start, LIMP, 0.4 * scale)
    assert coasted.steps == coasted.work_j == 0
    assert energy(walker, coasted) == pytest.approx(energy(walker, start), rel=1e-7)
    drive = Drive(walker.motors.hip_n_m, walker.motors.ankle_n_m, 0.0)
    driven = advance(model, start, drive, 0.3 * scale)
    gained = energy(walker, driven) - energy(walker, start)
    assert gained > 0
    assert driven.work_j == pytest.approx(gained, rel=1e-4)


def test_a_strike_keeps_angular_momentum_and_loses_energy():
    walker = load_walker("desktop")
    before = State(0.25, -0.25, 2.5, 1.0)
    after = strike(compass_gait_of(walker), before)
    old, new = masses(walker, before), masses(walker, after)
    assert after[4:7] == pytest.approx((0.6 * math.sin(0.25), 1, 0))
    assert spin(new, 0) == pytest.approx(spin(old, np.array([after.foot_m, 0])))
    assert spin(new[2:], new[1][1]) == pytest.approx(spin(old[:1], old[1][1]))
    assert energy(walker, after) < energy(walker, before)


def test_a_strike_slips_just_outside_the_friction_cone():
    walker, before = load_walker(), State(0.3, -0.3, 1.4, 0.5)
    after = strike(compass_gait_of(walker), before)
    along, normal = momentum(walker, after) - momentum(walker, before)
    for share, slipped in ((1.001, 0), (0.999, 1)):
        model = compass_gait_of(walker_with(friction=share * abs(along) / normal))
        assert strike(model, before).slipped == slipped


@pytest.mark.parametrize("slope_deg", [0, 10])
def test_it_slips_just_outside_the_friction_cone_and_then_lies_still(slope_deg):
    state, drive = State(-0.3, 0.4, 1.2, -1.0), Drive(4.0, 10.0, 20.0)
    (forward, up), _ = ground_reaction(load_walker(), state, drive)
    needed = abs(math.tan(math.atan2(forward, up) - math.radians(slope_deg)))
    for share, slipped in ((1.001, 0), (0.999, 1)):
        model = compass_gait_of(walker_with(friction=share * needed, slope_deg=slope_deg))
        after = advance(model, state, drive, 1e-6)
        assert after.slipped == slipped
    assert advance(model, after, drive, 1.0) == after


def test_too_fast_a_walker_leaves_the_ground():
    model = compass_gait_of(walker_with(friction=10))
    assert advance(model, State(0.0, 0.1, 4.0, 0.0), LIMP, 0.01).slipped


@pytest.mark.parametrize(("asked", "behind_m"), [(100.0, 0.08), (-100.0, -0.16), (5.0, None)])
def test_the_centre_of_pressure_stays_under_the_foot(asked, behind_m):
    state = State(0.2, -0.1, 1.0, -1.5)
    (_, normal), moment = ground_reaction(load_walker(), state, Drive(4.0, asked, 0.0))
    assert moment == pytest.approx(behind_m * normal if behind_m else asked, rel=1e-4)


@pytest.mark.parametrize("foot_m", [0.4, 0.41, 0.43, 0.44])
def test_on_rough_ground_a_foot_lands_a_step_above_or_below_the_other(foot_m):
    model = compass_gait_of(walker_with(slope_deg=3, roughness_m=0.01))
    after = next_strike(model, State(*PASSIVE_GAIT, foot_m))[1]
    new, old = np.subtract(after[:2], math.radians(3))
    assert math.cos(old) - math.cos(new) == pytest.approx(rise_m(0.01, foot_m), abs=1e-7)
    assert after.foot_m - foot_m == pytest.approx(math.sin(old) - math.sin(new))


def test_steps_go_up_and_down_as_a_coin_falls():
    footfalls = np.cumsum(np.random.default_rng(0).normal(0.5, 0.001, 4000))
    rises = np.array([rise_m(1.0, each) for each in footfalls])
    assert set(rises) == {-1, 1}
    assert (rises.mean(), (rises[1:] * rises[:-1]).mean()) == pytest.approx((0, 0), abs=0.05)


def test_a_foot_that_crosses_the_ground_behind_or_upward_does_not_land():
    model = compass_gait_of(load_walker())
    assert advance(model, State(0.2, -0.21, 1.0, 0.0), LIMP, 0.03).steps == 1
    assert advance(model, State(-0.2, 0.19, 1.0, 0.0), LIMP, 0.03).steps == 0
    assert advance(model, State(0.2, -0.19, 0.5, -2.0), LIMP, 0.03).steps == 0
