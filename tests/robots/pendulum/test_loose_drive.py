import math

import pytest

from rlrobot.rig import load_rig
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.emulation.loose_drive import LooseDrive, Play

HANGING = State(0.0, 0.0, math.pi, 0.0)


@pytest.mark.parametrize("rig", ["reference", "ini"])
def test_without_flaws_it_is_the_simulator_s_cart(rig):
    model, drive = cart_pole_of(load_rig(rig)), LooseDrive(0.0, 100.0)
    rigid, loose, play = HANGING, HANGING, Play()
    for duty in (0.5, -0.7, 0.3, 0.0):
        rigid = advance(model, rigid, duty, 0.2)
        loose, play = drive.advance(model, loose, play, duty, 0.2)
    assert loose.position_m == pytest.approx(rigid.position_m, abs=0.0005)
    assert loose.angle_rad == pytest.approx(rigid.angle_rad, abs=0.005)


def test_the_motor_takes_up_the_backlash_before_the_carriage_moves():
    model, drive = cart_pole_of(load_rig()), LooseDrive(0.004, 100.0)
    state, play = drive.advance(model, HANGING, Play(), 0.15, 0.03)
    assert state.position_m == 0 < play.lead_m < 0.002
    state, play = drive.advance(model, state, play, 0.15, 0.5)
    assert play.lead_m == pytest.approx(0.002, abs=0.0001)


@pytest.mark.parametrize(("lean_deg", "falls"), [(0.9, False), (1.1, True)])
def test_a_sticky_pivot_holds_the_pole_up_to_its_angle(lean_deg, falls):
    start, drive = State(0.0, 0.0, math.radians(lean_deg), 0.0), LooseDrive(0, 100)
    state, _ = drive.advance(
        cart_pole_of(load_rig())._replace(friction_deg=1), start, Play(), 0.0, 1.0
    )
    assert (state.angle_rad > start.angle_rad) == falls
